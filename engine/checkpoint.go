package engine

import (
	"context"
	"encoding/json"

	"bulkhead/engine/internal/snapshot"
	"bulkhead/engine/internal/store"
	"bulkhead/internal/textfmt"
)

// checkpoint is what it takes to undo a turn and to redo it. It is stored: add fields, and rename none.
type checkpoint struct {
	n int
	// Prompt is the start of what the user wrote.
	Prompt string `json:"prompt"`
	// Before is the history's head as the turn found it, and After as /undo found it. The plans go with them.
	Before     int64            `json:"before"`
	After      int64            `json:"after,omitempty"`
	PlanBefore []PlanEntry      `json:"planBefore,omitempty"`
	PlanAfter  []PlanEntry      `json:"planAfter,omitempty"`
	Changes    snapshot.Changes `json:"changes"`
}

// newCheckpoint marks the start of a turn, after which nothing can be redone. The caller holds s.mu.
func (s *Session) newCheckpoint(prompt string) *checkpoint {
	s.state.Turns, s.state.Undone = s.state.Turns+1, 0
	prompt, _ = textfmt.Line(prompt, autoTitle)
	return &checkpoint{n: s.state.Turns, Prompt: prompt, Before: s.history.Head(), PlanBefore: s.state.Plan}
}

func (c *checkpoint) stored() []store.Checkpoint {
	data, _ := json.Marshal(c) // holds nothing that can fail to encode
	return []store.Checkpoint{{N: c.n, Data: data}}
}

// undoable runs a call that may change files, and adds its changes to the checkpoint of the turn that the user started.
// They are stored at once, so that a turn that a crash cuts short can be undone too.
func (t *turn) undoable(ctx context.Context, paths []string, command bool, run func()) {
	for t.s.origin != nil {
		t = t.s.origin.turn
	}
	t.changes.Around(ctx, paths, command, run)
	t.saving.Lock()
	defer t.saving.Unlock()
	changes := t.changes.Changes()
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.checkpoint.Changes = changes
	_ = t.s.commit(store.Change{Checkpoints: t.checkpoint.stored()}) // the next step stops if the store fails
}
