package cli

import (
	"context"
	"strings"

	"bulkhead/engine"
)

// askRequest shows a request and returns the person's answer.
func (c *console) askRequest(ctx context.Context, r engine.Request) (engine.Answer, error) {
	c.dropTypeAhead()
	c.out.write("\n")
	if r.Server != "" {
		c.out.printf("The MCP server %q asks:\n", r.Server)
	}
	if r.Call != nil {
		c.out.printf("Permission needed: %s\n", brief(r.Call.Title))
	}
	// A plan is the message, and its call's input would only repeat it.
	if r.Call != nil && (r.Message == "" || r.Call.Kind != "switch_mode") {
		c.quote(callDetail(r.Call))
	}
	c.quote(r.Message)

	switch r.Kind {
	case engine.RequestPermission:
		return c.choose(ctx, r.Options)
	case engine.RequestForm:
		return c.fill(ctx, r.Schema)
	case engine.RequestURL:
		c.quote(r.URL)
		return c.consent(ctx, "Will you open that address in your browser?")
	}
	return engine.Answer{Choice: engine.Dismiss}, nil
}

// quote marks off text that is not ours, so that it cannot pass for a question of ours.
func (c *console) quote(text string) {
	if text != "" {
		c.out.write(indent("  | ", text))
	}
}

func (c *console) consent(ctx context.Context, question string) (engine.Answer, error) {
	if yes, err := c.confirm(ctx, question); !yes {
		return engine.Answer{Choice: engine.Decline}, err
	}
	return engine.Answer{Choice: engine.Accept}, nil
}

// choose has no default, so that a stray Enter decides nothing.
func (c *console) choose(ctx context.Context, options []engine.Option) (engine.Answer, error) {
	words := map[engine.Choice]string{
		engine.AllowOnce: "yes", engine.AllowAlways: "always", engine.RejectOnce: "no", engine.RejectAlways: "deny",
		engine.AllowProject: "project", engine.AcceptEdits: "edits", engine.UseSandbox: "sandbox",
	}
	var keys []string
	for _, option := range options {
		key := words[option.ID][:1]
		keys = append(keys, key)
		c.out.printf("  %s  %s\n", key, oneLine(option.Label))
	}
	for {
		line, err := c.ask(ctx, "Your choice ["+strings.Join(keys, "/")+"]: ")
		if err != nil {
			return engine.Answer{}, err
		}
		for i, option := range options {
			if strings.EqualFold(line, keys[i]) || strings.EqualFold(line, words[option.ID]) {
				return engine.Answer{Choice: option.ID}, nil
			}
		}
	}
}
