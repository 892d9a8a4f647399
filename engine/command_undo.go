package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"bulkhead/engine/internal/snapshot"
	"bulkhead/engine/internal/store"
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
	prompt, _ = oneLine(prompt, autoTitle)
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

func undoCommand(t *turn, args string) ([]Block, error) { return nil, t.travel(true, args) }
func redoCommand(t *turn, args string) ([]Block, error) { return nil, t.travel(false, args) }

// travel undoes the last turn, or redoes the one last undone.
func (t *turn) travel(back bool, args string) error {
	s := t.s
	s.mu.Lock()
	c, possible := &checkpoint{n: s.state.Turns}, s.state.Turns > 0
	verb, restore := "undo", s.snapshots.Undo
	if !back {
		c.n, possible, verb, restore = c.n+1, s.state.Undone > 0, "redo", s.snapshots.Redo
	}
	s.mu.Unlock()
	if args != "" {
		t.say("Nothing was done: /%s takes no arguments, and acts on a whole turn. For a part, ask in your own words.", verb)
		return nil
	}
	if !possible {
		t.say("There is nothing to %s.", verb)
		return nil
	}
	data, err := s.engine.store.Checkpoint(s.key, c.n)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	var report snapshot.Report
	if err == nil {
		// Stop does not cut this short: half a turn's files would be worse than either state.
		report, err = restore(context.WithoutCancel(t.ctx), c.Changes)
	}
	if err == nil {
		err = t.rewind(c, back, report.Skipped)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", verb, err)
	}
	t.sayReport(c, back, report)
	return nil
}

// rewind puts the conversation where it was before a turn, or after it.
func (t *turn) rewind(c *checkpoint, back bool, skipped []string) error {
	s, overhead := t.s, t.overhead()
	s.mu.Lock()
	defer s.mu.Unlock()
	head, plan, step := c.After, c.PlanAfter, 1
	if back {
		c.After, c.PlanAfter = s.history.Head(), s.state.Plan
		head, plan, step = c.Before, c.PlanBefore, -1
	}
	if err := s.setHead(head); err != nil {
		return err
	}
	s.state.Slack = 0
	if len(skipped) > 0 {
		s.history.AddNote("These files are not as this history left them: " + strings.Join(skipped[:min(len(skipped), maxListed)], ", "))
	}
	events := []Event{t.usage(overhead)}
	if len(plan)+len(s.state.Plan) > 0 {
		events = append(events, Event{Type: EventPlan, Plan: plan})
	}
	s.state.Plan, s.state.Turns, s.state.Undone = plan, s.state.Turns+step, s.state.Undone-step
	return s.commit(store.Change{Checkpoints: c.stored()}, events...)
}

func (t *turn) sayReport(c *checkpoint, back bool, report snapshot.Report) {
	if back {
		t.say("Took back “%s”. The model no longer sees that turn; /redo brings it back.\n", c.Prompt)
	} else {
		t.say("Brought back “%s”.\n", c.Prompt)
	}
	paths := func(heading string, paths []string) {
		if len(paths) > 0 {
			shown := paths[:min(len(paths), maxListed)]
			t.say("\n%s (%d):\n%s\n", heading, len(paths), list(shown, t.s.workspace.Shorten))
		}
	}
	paths("Files restored", report.Restored)
	paths("Files left alone, since they have changed since", report.Skipped)
	for _, note := range report.Notes {
		t.say("\n%s\n", note)
	}
}
