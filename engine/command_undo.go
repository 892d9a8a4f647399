package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"bulkhead/engine/internal/snapshot"
	"bulkhead/engine/internal/store"
)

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
