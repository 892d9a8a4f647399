package acp

import (
	"encoding/json"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/engine"
)

// updates writes one session's session/update notifications straight to the outbox: they are nearly all that we send,
// and the library would encode each three more times. It is for one goroutine at a time.
type updates struct {
	agent *agent
	line  []byte // the start that all share, and room for the rest
}

func (t *thread) updates() *updates {
	line := append(make([]byte, 0, 1024), `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":`...)
	return &updates{t.agent, append(appendString(line, t.session.ID()), `,"update":`...)}
}

func (u *updates) send(update any) {
	body, err := json.Marshal(update)
	if err != nil {
		u.agent.log.Error("encoding an update", zap.Error(err))
		return
	}
	u.agent.out.sendJSON(append(append(u.line, body...), "}}"...))
}

// The kinds of chunk.
const (
	userChunk    = "user_message_chunk"
	agentChunk   = "agent_message_chunk"
	thoughtChunk = "agent_thought_chunk"
)

// text sends a chunk of text with no reflection, and with no allocation if it is short.
func (u *updates) text(kind, messageID, text string) {
	line := append(append(u.line, `{"sessionUpdate":"`...), kind...)
	line = appendString(append(line, `","messageId":`...), messageID)
	line = appendString(append(line, `,"content":{"type":"text","text":`...), text)
	u.agent.out.send(append(line, "}}}}"...))
}

func (u *updates) userBlock(messageID string, b engine.Block) {
	if b.Type == engine.BlockText {
		u.text(userChunk, messageID, b.Text)
		return
	}
	u.send(struct {
		Kind      string `json:"sessionUpdate"`
		MessageID string `json:"messageId"`
		Content   block  `json:"content"`
	}{userChunk, messageID, toWire(b)})
}

func (u *updates) commands(commands []engine.Command) {
	type command struct {
		Name        string                        `json:"name"`
		Description string                        `json:"description"`
		Input       *sdk.UnstructuredCommandInput `json:"input,omitempty"`
	}
	list := make([]command, len(commands))
	for i, c := range commands {
		list[i] = command{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			list[i].Input = &sdk.UnstructuredCommandInput{Hint: c.Hint}
		}
	}
	u.send(struct {
		Kind     string    `json:"sessionUpdate"`
		Commands []command `json:"availableCommands"`
	}{"available_commands_update", list})
}

func (u *updates) plan(steps []engine.PlanEntry) {
	entries := make([]sdk.PlanEntry, len(steps))
	for i, step := range steps {
		entries[i] = sdk.PlanEntry{Content: step.Content, Priority: sdk.PlanEntryPriorityMedium, Status: sdk.PlanEntryStatus(step.Status)}
	}
	u.send(sdk.SessionUpdatePlan{SessionUpdate: "plan", Entries: entries})
}

func (u *updates) usage(usage engine.Usage) {
	if usage.ContextSize <= 0 {
		return
	}
	update := sdk.SessionUsageUpdate{SessionUpdate: "usage_update", Used: int64(usage.ContextUsed), Size: int64(usage.ContextSize)}
	if usage.Cost > 0 {
		update.Cost = &sdk.Cost{Amount: usage.Cost, Currency: "USD"}
	}
	u.send(update)
}

func (u *updates) title(title string) {
	u.send(struct {
		Kind  string `json:"sessionUpdate"`
		Title string `json:"title"`
	}{"session_info_update", title})
}

// appendString appends text as a JSON string, with U+FFFD for each byte that is not UTF-8. U+2028 and U+2029 are
// escaped, because some readers end a line at them.
func appendString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size > 1 && r != '\u2028' && r != '\u2029' {
			i += size
			continue
		}
		dst = append(dst, text[start:i]...)
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', text[i])
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		start = i
	}
	return append(append(dst, text[start:]...), '"')
}
