package v1

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// Habits is how an editor shows what it is sent, where no capability says so. Each field describes the editor, and its
// comment says what we do about it. The zero value suits an editor that we do not know.
type Habits struct {
	// RendersMarkdown in messages and in titles: we escape plain text. Another editor would show the escapes.
	RendersMarkdown bool
	// ShowsIdleMessages, those that come between turns: we do not repeat a notice in the next turn.
	ShowsIdleMessages bool
	// HidesAuthErrors behind words of its own: we also send the error as a message.
	HidesAuthErrors bool
	// MissesEarlyCommands, if their list comes right after the answer to an attach: we send the list again.
	MissesEarlyCommands bool
	// CutsTitleAtColon, unless the title is code: we put titles in backticks.
	CutsTitleAtColon bool
	// HidesThinkCalls, by showing a call of the kind "think" as an empty thought: we send the kind "other".
	HidesThinkCalls bool

	// AsksWithTitleOnly, unless a permission request's first content is a diff: we move the content into the title.
	AsksWithTitleOnly bool
	// AsksWithRawCommand, the one in rawInput: we leave out our copy of it.
	AsksWithRawCommand bool
	// NamesOptionsByKind, so that two of one kind look the same: we offer only the four that are named after their kind.
	NamesOptionsByKind bool
	// MisreadsAlways, by approving everything after one "always allow": we offer no "always".
	MisreadsAlways bool
	// HidesNewFileDiffs, those without an old text: we give them an empty one in a permission request.
	HidesNewFileDiffs bool
}

// adaptCall changes a new call so that the editor shows its whole title.
func (h Habits) adaptCall(u *sdk.SessionUpdateToolCall) {
	if h.CutsTitleAtColon {
		u.Title = "`" + strings.ReplaceAll(u.Title, "`", "'") + "`"
	}
	if h.HidesThinkCalls && u.Kind == sdk.ToolKindThink {
		u.Kind = sdk.ToolKindOther
	}
}

// adaptPermission makes a permission request show, in this editor, all that it would allow. It reports whether the
// call's content must be restored when the call starts.
func (h Habits) adaptPermission(p *permission, call *engine.ToolCall) (restore bool) {
	if h.AsksWithTitleOnly {
		moveIntoTitle(p, call)
	}
	// The editor puts the command in a fence of three backticks, which three more would break.
	if h.AsksWithRawCommand && inputShowsCommand(call) && !strings.Contains(call.Command, "```") {
		p.subject.Content, restore = nil, true
	}
	if h.NamesOptionsByKind {
		p.options = slices.DeleteFunc(p.options, func(o sdk.PermissionOption) bool { return string(o.OptionId) != string(o.Kind) })
	}
	if h.MisreadsAlways {
		p.options = slices.DeleteFunc(p.options, func(o sdk.PermissionOption) bool {
			return o.Kind == sdk.PermissionOptionKindAllowAlways || o.Kind == sdk.PermissionOptionKindRejectAlways
		})
	}
	if h.HidesNewFileDiffs {
		for _, content := range p.subject.Content {
			if content.Diff != nil && content.Diff.OldText == nil {
				content.Diff.OldText = new("")
			}
		}
	}
	return restore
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

// moveIntoTitle puts a request's content into its title, as Markdown. It also spells out the "always" option, because
// the editor gives the options names of its own.
func moveIntoTitle(p *permission, call *engine.ToolCall) {
	u := &p.subject
	// A single diff is shown as it is. But only the title says that a file is deleted, or (with an arrow) that it is a link.
	if len(u.Content) == 1 && len(call.Diffs) == 1 && !call.Diffs[0].Deleted && !strings.Contains(call.Title, "→") {
		return
	}
	parts := []string{u.Title}
	if call.Command != "" {
		parts[0] = ""
	}
	for _, content := range u.Content {
		if content.Content != nil && content.Content.Content.Text != nil {
			parts = append(parts, content.Content.Content.Text.Text)
		}
	}
	for _, d := range call.Diffs {
		parts = append(parts, textfmt.Fence("diff", textfmt.Diff(d.Path, d.Old, d.New, d.Deleted)))
	}
	for _, o := range p.options {
		if engine.Choice(o.OptionId) == engine.AllowAlways {
			parts = append(parts, "“Always accept” means: "+o.Name)
		}
	}
	u.Title, u.Content = strings.Join(parts, "\n\n"), nil
}
