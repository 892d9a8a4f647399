// Package view gives one immutable value of all that governs a session: its settings, its choices, its knowledge, its
// servers and its parent's view. Its permission policy, its tools and the facts that its model is told are computed from
// that value.
//
// A [Source] gathers the present View from the owners of its parts. It returns the same pointer until one of them has
// changed, so whatever is computed from a View can be cached by that pointer and cannot go stale. Secrets are masked by
// the Source and not by a View, because a server's token can be renewed while a call holds one.
package view

import (
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/saved"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// Kind says how a session came to be.
type Kind int

// The kinds of session.
const (
	// Top is a session with no parent.
	Top Kind = iota
	// Child is a session that a host opened under another. It has a client of its own, and never more rights than its parent.
	Child
	// Subagent serves one call of the task tool. It has its parent's client, mode, "always" answers and undo.
	Subagent
	// Ambient serves a host's calls that name no session. It is not stored, and has no client.
	Ambient
)

// Place is the part of a view that is fixed while a session is open.
type Place struct {
	Kind Kind
	// Dir is the working folder.
	Dir string
	// Checkouts is nil unless Dir lies in a worktree that bulkhead made.
	Checkouts permission.Checkouts
	Paths     config.Paths
	Env       config.Env
	// Outputs is the folder where the session saves what is too long for the model. OutputsOf gives another session's.
	Outputs   string
	OutputsOf func(sessionID string) string
	// Confined returns the folders where the session's confined commands keep temporary files and dependencies.
	Confined func() []string
}

// Abilities is what the client can do. See engine.Client.
type Abilities struct{ Permissions, Forms, URLs, Attended bool }

// Model is what a session's tools depend on of its model.
type Model struct {
	// Patches says that it is trained on apply_patch, and Small that its context window is small.
	Patches, Small bool
}

// View is all that governs a session at one moment. Two views are the same if they are ==.
type View struct {
	*Place
	Settings *config.Settings
	Saved    *saved.Answers
	Choices  *record.Choices
	Library  *knowledge.Library
	Servers  *mcpsession.View
	Client   Abilities
	Model    Model
	// Jobs says that the session has a background job. It is kept only for a small model, the only case where it matters.
	Jobs bool
	// Parent is nil unless Kind is Child or Subagent.
	Parent *View
}

// Folders returns the working folder, and then the additional ones.
func (v *View) Folders() []string { return append([]string{v.Dir}, v.Choices.AdditionalDirs...) }

// main returns the view of the session that the user talks to: v, or the one that a subagent works for.
func (v *View) main() *View {
	for v.Kind == Subagent {
		v = v.Parent
	}
	return v
}

// Depth is 0 for the user's own session, and one more for each level of subagents.
func (v *View) Depth() int {
	if v.Kind != Subagent {
		return 0
	}
	return v.Parent.Depth() + 1
}

// Mode returns the mode in force.
func (v *View) Mode() permission.Mode { return permission.Mode(v.main().Choices.Config.Mode) }

// InMode returns the view that the session would have after a switch to that mode.
func (v *View) InMode(mode permission.Mode) *View {
	changed := *v
	if v.Kind == Subagent {
		changed.Parent = v.Parent.InMode(mode)
		return &changed
	}
	choices := *v.Choices
	choices.Config.Mode = string(mode)
	changed.Choices = &choices
	return &changed
}

// ReadOnly reports whether the session is a subagent that may change nothing: by its own definition, by that of a subagent
// above it, or because of plan mode.
func (v *View) ReadOnly() bool {
	if v.Kind != Subagent {
		return false
	}
	return v.Choices.Agent.ReadOnly || v.Mode() == permission.Plan || v.Parent.ReadOnly()
}

// ReadyServer returns the server of that name if it can take a call, even if it must first wake or restart.
func (v *View) ReadyServer(name string) (mcpsession.ServerInfo, error) {
	server, ok := v.Servers.Server(name)
	restarting := server.Status == mcpsession.Pending && len(server.Tools) > 0
	switch {
	case !ok && v.Settings.Untrusted != nil:
		return server, errs.New(errs.ErrNoServer,
			"there is no MCP server %.100q here, and the project's settings start none until you run `bulkhead trust` in %s", name, v.Dir)
	case !ok:
		return server, errs.New(errs.ErrNoServer, "there is no MCP server %.100q here", name)
	case server.Status != mcpsession.Connected && server.Status != mcpsession.Idle && !restarting:
		return server, errs.New(errs.ErrNotConnected, "%s", strings.TrimSpace("the MCP server "+name+" is "+string(server.Status)+". "+server.Error))
	}
	return server, nil
}
