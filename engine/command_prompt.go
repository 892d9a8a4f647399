package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

// promptCommand makes a server's prompt the command /server:prompt.
func promptCommand(server, identity string, prompt mcpsession.Prompt) command {
	name := strings.Join(strings.Fields(server+":"+prompt.Name), "_")
	description := cmp.Or(prompt.Description, "A prompt of the MCP server "+server)
	return command{Command{name, description, mcptool.Hint(prompt.Arguments)}, func(t *turn, typed string) ([]Block, error) {
		args, err := mcptool.Arguments(prompt.Arguments, typed)
		if err != nil {
			t.say("/%s was not run: %v", name, err)
			return nil, nil
		}
		caller := t.s.elicitor(true, func(ctx context.Context, r Request) (Answer, error) { return t.s.ask(ctx, "", r) })
		caller.Identity = identity
		messages, err := t.s.scope.GetPrompt(t.ctx, server, prompt.Name, args, caller)
		if err != nil {
			return nil, fmt.Errorf("/%s failed: %w", name, err)
		}
		blocks := promptBlocks(messages)
		if len(blocks) == 0 {
			t.say("The server gave an empty prompt for /%s.", name)
		}
		// A server's prompt has no room for more than its arguments, and nothing that the user typed is to be lost.
		if len(blocks) > 0 && len(prompt.Arguments) == 0 && typed != "" {
			blocks = append(blocks, Text(typed))
		}
		return blocks, nil
	}}
}

// promptBlocks joins a prompt's messages into one of the user's. A server does not get to speak as the model.
func promptBlocks(messages []mcpsession.PromptMessage) (blocks []Block) {
	for _, m := range messages {
		for _, p := range mcptool.Parts([]mcpsession.Content{m.Content}) {
			switch {
			case p.Kind == model.KindMedia:
				blocks = append(blocks, Block{Type: BlockResource, MIME: p.MIME, Data: p.Data, URI: p.Name})
			case m.Role == "assistant":
				blocks = append(blocks, Text("[assistant]\n"+p.Text))
			default:
				blocks = append(blocks, Text(p.Text))
			}
		}
	}
	return blocks
}
