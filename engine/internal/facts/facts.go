// Package facts lists what a model must know about its session: its folders, the date, the mode, the instructions and so
// on. These can change, so they are not in the system prompt. The history appends each one when it differs from what it
// last said, which keeps the start of every request the same.
package facts

import (
	"fmt"
	"strings"
	"time"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/overview"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/textfmt"
)

// Keys, and prefixes of keys, by which facts are told apart. They are stored.
const (
	serverPrefix = "Instructions of the MCP server "
	nestedPrefix = "Instructions for the files under "
	changesKey   = "Uncommitted as this turn began"
)

// maxInstructions bounds, in bytes, what one server may tell the model.
const maxInstructions = 8 << 10

// Input is what the facts are made from.
type Input struct {
	Tools    *toolset.Set
	Overview *overview.Overview
	Mask     func(string) string
}

// BeforePrompt returns the facts that go before a turn's prompt. Servers may still be starting then, so it leaves what
// the history has of their instructions as it is.
func BeforePrompt(in Input) record.Facts {
	return record.Facts{List: in.ofSession(), Withdrawn: func(key string) bool {
		return withdrawn(key) && !strings.HasPrefix(key, serverPrefix)
	}}
}

// BeforeStep returns all facts.
func BeforeStep(in Input) record.Facts {
	return record.Facts{List: append(in.ofSession(), in.ofServers()...), Withdrawn: withdrawn}
}

// withdrawn reports whether a fact that is missing from the list no longer holds. The uncommitted changes are missing
// while git runs, and a folder's instructions until a call of this turn touches it.
func withdrawn(key string) bool { return key != changesKey && !strings.HasPrefix(key, nestedPrefix) }

// Nested returns the fact for the instructions of a folder below the session's.
func Nested(folder knowledge.Folder) history.Fact {
	return history.Fact{Key: nestedPrefix + tool.OneLine(folder.Dir), Text: folder.Text, Quoted: true}
}

// IsInstructions reports whether a fact is the instructions of a file or a server.
func IsInstructions(fact history.Fact) bool { return strings.HasPrefix(fact.Key, "Instructions ") }

func (in Input) ofSession() []history.Fact {
	v := in.Tools.View
	facts := []history.Fact{
		{Key: "Working folder", Text: v.Dir},
		{Key: "Worktree", Text: worktree(v)},
		{Key: "In that folder as this turn began", Text: in.Overview.Tree},
		{Key: "Further folders", Text: strings.Join(v.Choices.AdditionalDirs, "\n")},
		{Key: "Git branch", Text: in.Overview.Branch},
		{Key: changesKey, Text: in.Overview.Changes()},
		{Key: "Date", Text: time.Now().Format(time.DateOnly)},
		{Key: "Mode", Text: mode(v)},
		{Key: "User", Text: user(v)},
	}
	if in.Tools.Available("skill") {
		skills := textfmt.List(v.Library.Skills, func(s knowledge.Skill) string { return s.Name + ": " + s.Description })
		facts = append(facts, quoted("Skills, to load with skill when one fits the task", skills))
	}
	if in.Tools.Available("task") {
		// The tool's own description has the built-in agents. Listed here too, a small model would take them for its task.
		agents := textfmt.List(v.Library.DefinedAgents(), func(a knowledge.Agent) string { return a.Name + ": " + a.Description })
		facts = append(facts, quoted("Kinds of subagent that the task tool can start", agents))
	}
	for _, doc := range v.Library.Instructions {
		facts = append(facts, quoted("Instructions from "+tool.OneLine(doc.Path), doc.Text))
	}
	return in.clean(facts)
}

func (in Input) ofServers() (facts []history.Fact) {
	for _, server := range in.Tools.View.Servers.Servers {
		if in.Tools.Uses(server.Name) {
			facts = append(facts, quoted(fmt.Sprintf("%s%q", serverPrefix, server.Name), textfmt.Clip(in.Mask(server.Instructions), maxInstructions)))
		}
	}
	return in.clean(facts)
}

// quoted returns a fact whose text comes from a file or a server.
func quoted(key, text string) history.Fact { return history.Fact{Key: key, Text: text, Quoted: true} }

// clean drops the empty facts and masks the others, in place.
func (in Input) clean(facts []history.Fact) []history.Fact {
	kept := facts[:0]
	for _, fact := range facts {
		if strings.TrimSpace(fact.Text) != "" {
			fact.Text = in.Mask(fact.Text)
			kept = append(kept, fact)
		}
	}
	return kept
}

// worktree says that the working folder is a copy, since a prompt may name the files of the original.
func worktree(v *view.View) string {
	if v.Checkouts == nil {
		return ""
	}
	return fmt.Sprintf(prompts.Worktree, v.Checkouts[0], strings.Join(v.Checkouts[1:], " or "))
}

// mode says what the mode allows.
func mode(v *view.View) string {
	if v.ReadOnly() {
		return prompts.ReadOnly
	}
	switch v.Mode() {
	case permission.Plan:
		return prompts.Plan
	case permission.AcceptEdits:
		return prompts.AcceptEdits
	case permission.Sandbox:
		return prompts.Sandbox
	case permission.FullAccess:
		return prompts.FullAccess
	default:
		return prompts.Default
	}
}

// user says whether anyone can answer a question.
func user(v *view.View) string {
	switch {
	case !v.Client.Permissions:
		return prompts.Unattended
	case v.Kind == view.Subagent:
		return prompts.AttendedSubagent
	}
	return prompts.Attended
}
