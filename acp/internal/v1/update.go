package v1

import (
	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

// chunkKind is whose words a message holds.
type chunkKind int

const (
	noChunk chunkKind = iota
	userChunk
	agentChunk
	thoughtChunk
)

func chunkUpdate(kind chunkKind, id sdk.MessageId, content sdk.ContentBlock) sdk.SessionUpdate {
	switch kind {
	case userChunk:
		return sdk.SessionUpdate{UserMessageChunk: &sdk.SessionUpdateUserMessageChunk{MessageId: &id, Content: content}}
	case thoughtChunk:
		return sdk.SessionUpdate{AgentThoughtChunk: &sdk.SessionUpdateAgentThoughtChunk{MessageId: &id, Content: content}}
	default:
		return sdk.SessionUpdate{AgentMessageChunk: &sdk.SessionUpdateAgentMessageChunk{MessageId: &id, Content: content}}
	}
}

// CommandsUpdate lists a session's slash commands.
func CommandsUpdate(commands []engine.Command) sdk.SessionUpdate {
	list := make([]sdk.AvailableCommand, len(commands))
	for i, c := range commands {
		list[i] = sdk.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			list[i].Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Hint}}
		}
	}
	return sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: list}}
}

func planUpdate(steps []engine.PlanEntry) sdk.SessionUpdate {
	entries := make([]sdk.PlanEntry, len(steps))
	for i, step := range steps {
		entries[i] = sdk.PlanEntry{Content: step.Content, Priority: sdk.PlanEntryPriorityMedium, Status: sdk.PlanEntryStatus(step.Status)}
	}
	return sdk.UpdatePlan(entries...)
}

func usageUpdate(usage engine.Usage) sdk.SessionUpdate {
	update := &sdk.SessionUsageUpdate{Used: int64(usage.ContextUsed), Size: int64(usage.ContextSize)}
	if usage.Cost > 0 {
		update.Cost = &sdk.Cost{Amount: usage.Cost, Currency: "USD"}
	}
	return sdk.SessionUpdate{UsageUpdate: update}
}

func titleUpdate(title string) sdk.SessionUpdate {
	return sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Title: sdk.PatchSet(title)}}
}

// serverChange is the parameters of our extension _bulkhead/mcp/changed.
type serverChange struct {
	SessionID string         `json:"sessionId"`
	Server    *engine.Server `json:"server"`
	Catalog   bool           `json:"catalog"`
}
