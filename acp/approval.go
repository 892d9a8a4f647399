package acp

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// fit makes a permission request show, in this editor, all that it would allow. It reports whether the call's content
// is to be put back afterwards.
func (c *client) fit(p *permissionParams, call *engine.ToolCall) (changed bool) {
	u := &p.ToolCall
	switch c.name {
	case codeCompanion:
		moveIntoTitle(p, call)
	case agentShell:
		// It shows the command of rawInput itself, in a fence of three backticks.
		if inputShowsCommand(call) && !strings.Contains(call.Command, "```") {
			u.Content, changed = []toolContent{}, true
		}
	case avante:
		// After one "always allow" it says yes to every request, and it sends "always reject" as a plain no.
		p.Options = slices.DeleteFunc(p.Options, func(o sdk.PermissionOption) bool {
			choice := engine.Choice(o.OptionId)
			return choice == engine.AllowAlways || choice == engine.RejectAlways
		})
		// It shows nothing of a diff without an old text.
		for i, content := range u.Content {
			if content.Type == "diff" && content.OldText == nil {
				u.Content[i].OldText = new("")
			}
		}
	}
	return changed
}

// inputShowsCommand reports whether the call's own "command" argument is all that would run. It is not when the call names
// a folder, writes to a job, or has the command under another name.
func inputShowsCommand(call *engine.ToolCall) bool {
	var input struct {
		Command string `json:"command"`
	}
	err := json.Unmarshal(call.Input, &input)
	return err == nil && input.Command != "" && input.Command == call.Command
}

// moveIntoTitle is for CodeCompanion, which shows the first content if that is a diff, and otherwise the title alone,
// as Markdown. It puts its own names on the options.
func moveIntoTitle(p *permissionParams, call *engine.ToolCall) {
	u := &p.ToolCall
	// A diff does not say that its file is deleted, or that its path is a link. The title does, the latter with an arrow.
	if len(u.Content) == 1 && len(call.Diffs) == 1 && !call.Diffs[0].Deleted && !strings.Contains(call.Title, "→") {
		return
	}
	parts := []string{u.Title}
	if call.Command != "" {
		parts[0] = ""
	}
	for _, content := range u.Content {
		if content.Content != nil && content.Content.Text != nil {
			parts = append(parts, *content.Content.Text)
		}
	}
	for _, d := range call.Diffs {
		parts = append(parts, textfmt.Fence("diff", textfmt.Diff(d.Path, d.Old, d.New, d.Deleted)))
	}
	for _, o := range p.Options {
		if engine.Choice(o.OptionId) == engine.AllowAlways {
			parts = append(parts, "“Always accept” means: "+o.Name)
		}
	}
	u.Title, u.Content = strings.Join(parts, "\n\n"), []toolContent{}
}
