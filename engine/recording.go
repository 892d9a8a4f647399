package engine

import (
	"context"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/undo"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/rule"
)

func readNeed(path string) permission.Need {
	return permission.Need{Action: "read", Class: permission.Read, Resource: path}
}

// mainTurn returns the turn that the user started: t itself, or the one that a subagent works for.
func (t *turn) mainTurn() *turn {
	for t.s.kind == view.Subagent {
		t = t.s.task.turn
	}
	return t
}

// undoScope says which files are watched for the changes that the turn's commands make.
func (t *turn) undoScope() undo.Scope {
	v := t.s.views.Current()
	policy := v.Policy()
	return undo.Scope{
		Folders: v.Folders(),
		MayRead: func(path string) bool { return policy.Within(readNeed(path)) },
		Rules:   policy.ReadFingerprint(),
		Git:     gitRunner(t.s),
	}
}

// prepareUndo has the folders scanned while the model thinks, if the turn can run a command that writes.
func (t *turn) prepareUndo() {
	s := t.s
	if s.kind != view.Subagent && s.views.Current().Mode() != permission.Plan && s.tools.Current().Available("bash") {
		s.undo.Prepare(t.undoScope())
	}
}

// runRecorded runs the permitted call, and keeps what it takes to undo it.
func (v *invocation) runRecorded(ctx context.Context) (result tool.Result, err error) {
	if hasClass(v.call.Needs, permission.MCP) {
		end := v.s.main.undo.ServerCall(v.s.views.Current().Folders())
		defer end()
	}
	call := v.undoCall()
	if v.turn == nil || !call.Anywhere && len(call.Files) == 0 {
		return v.call.Run(ctx, v)
	}
	t := v.turn.mainTurn()
	if call.Anywhere || hasClass(v.call.Needs, permission.Command) {
		call.Command = new(t.undoScope())
	}
	call.Failed = func(err error) { t.s.notices.warnOnce("undo", err.Error()) }
	recording, err := t.changes.Begin(ctx, call)
	if err != nil {
		return result, err
	}
	defer func() { recording.End(ctx, undo.Outcome{Unsaved: result.Unsaved, Running: result.Running}) }()
	_ = t.record.LinkChanges(t.changes.Changes()) // the next step stops if the store fails
	return v.call.Run(ctx, v)
}

func hasClass(needs []permission.Need, class permission.Class) bool {
	return slices.ContainsFunc(needs, func(need permission.Need) bool { return need.Class == class })
}

// undoCall says what the call may change.
func (v *invocation) undoCall() undo.Call {
	// The user has let this call change the file, so only a denial keeps it from being copied.
	call := undo.Call{MayCopy: func(path string) bool { return v.policy.Decide(readNeed(path)).Effect != rule.Deny }}
	for _, need := range v.placed.needs {
		// A path that is opened for a command may be a whole folder, and is no change by itself.
		if need.IsOpening() || need.Class == permission.Edit && v.inTaskWorktree(need.Resource) {
			continue
		}
		if need.Class == permission.Edit && filepath.IsAbs(need.Resource) {
			call.Files = append(call.Files, need.Resource)
		} else if need.Class == permission.Edit || need.MayWrite() {
			call.Anywhere = true
		}
	}
	return call
}
