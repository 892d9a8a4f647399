package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

type promptTurn interface {
	speaker
	GetPrompt(server mcptool.Server, name string, args map[string]string) ([]mcpsession.PromptMessage, error)
}

// serverPrompt is an MCP server's prompt, as the command /server:prompt.
type serverPrompt struct {
	command string
	server  mcptool.Server
	prompt  mcpsession.Prompt
}

func promptCommand(server mcpsession.ServerInfo, prompt mcpsession.Prompt) Command {
	name := strings.Join(strings.Fields(server.Name+":"+prompt.Name), "_")
	p := serverPrompt{name, mcptool.Server{Name: server.Name, Identity: server.Identity}, prompt}
	return Command{
		Name: name, Description: cmp.Or(prompt.Description, "A prompt of the MCP server "+server.Name), Hint: mcptool.Hint(prompt.Arguments),
		Run: func(_ context.Context, t Turn, typed string) ([]model.Part, error) { return p.get(t, typed) },
	}
}

func (p serverPrompt) get(t promptTurn, typed string) ([]model.Part, error) {
	args, err := mcptool.Arguments(p.prompt.Arguments, typed)
	if err != nil {
		t.Say("/%s was not run: %v", p.command, err)
		return nil, nil
	}
	messages, err := t.GetPrompt(p.server, p.prompt.Name, args)
	if err != nil {
		return nil, fmt.Errorf("/%s failed: %w", p.command, err)
	}
	parts := joinMessages(messages)
	if len(parts) == 0 {
		t.Say("The server gave an empty prompt for /%s.", p.command)
		return nil, nil
	}
	// A prompt without arguments has no place for what the user typed after it, and that must not be lost.
	if len(p.prompt.Arguments) == 0 && typed != "" {
		parts = append(parts, model.Text(typed))
	}
	return parts, nil
}

// joinMessages makes one message of the user's out of a prompt's messages, so that a server cannot speak as the model.
func joinMessages(messages []mcpsession.PromptMessage) (parts []model.Part) {
	for _, m := range messages {
		for _, part := range mcptool.Parts([]mcpsession.Content{m.Content}) {
			if part.Kind != model.KindMedia && m.Role == "assistant" {
				part.Text = "[assistant]\n" + part.Text
			}
			parts = append(parts, part)
		}
	}
	return parts
}
