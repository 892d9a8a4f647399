package record

import (
	"encoding/json"

	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/undo"
)

// Checkpoint is what it takes to undo a turn and to redo it. It is stored: add fields, and rename none.
type Checkpoint struct {
	n int
	// Prompt is the start of what the user wrote.
	Prompt string `json:"prompt"`
	// Before is the history's head as the turn found it, and After as /undo found it. The plans go with them.
	Before     int64        `json:"before"`
	After      int64        `json:"after,omitempty"`
	PlanBefore []PlanEntry  `json:"planBefore,omitempty"`
	PlanAfter  []PlanEntry  `json:"planAfter,omitempty"`
	Changes    undo.Changes `json:"changes"`
}

func (c *Checkpoint) stored() []store.Checkpoint {
	data, _ := json.Marshal(c) // holds nothing that can fail to encode
	return []store.Checkpoint{{N: c.n, Data: data}}
}

// NextUndo returns the checkpoint of the last turn, or nil if there is none.
func (r *Record) NextUndo() (*Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.Turns == 0 {
		return nil, nil
	}
	return r.readCheckpoint(r.state.Turns)
}

// NextRedo returns the checkpoint of the turn last undone, or nil if there is none.
func (r *Record) NextRedo() (*Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.Undone == 0 {
		return nil, nil
	}
	return r.readCheckpoint(r.state.Turns + 1)
}

func (r *Record) readCheckpoint(n int) (*Checkpoint, error) {
	data, err := r.store.Checkpoint(r.key, n)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{n: n}
	return c, json.Unmarshal(data, c)
}

// Undo puts the history and the plan where they were before the turn that NextUndo gave. It adds note, unless that is empty.
func (r *Record) Undo(c *Checkpoint, note string, w Window) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.After, c.PlanAfter = r.history.Head(), r.state.Plan
	events, err := r.moveTo(c.Before, c.PlanBefore, note, w)
	if err != nil {
		return err
	}
	r.state.Turns--
	r.state.Undone++
	return r.commit(store.Change{Checkpoints: c.stored()}, events...)
}

// Redo is the reverse of Undo, for the turn that NextRedo gave.
func (r *Record) Redo(c *Checkpoint, note string, w Window) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	events, err := r.moveTo(c.After, c.PlanAfter, note, w)
	if err != nil {
		return err
	}
	r.state.Turns++
	r.state.Undone--
	return r.commit(store.Change{}, events...)
}

// moveTo sets the history and the plan, and returns the events that report it. The caller holds r.mu.
func (r *Record) moveTo(head int64, plan []PlanEntry, note string, w Window) ([]Event, error) {
	if err := r.setHead(head); err != nil {
		return nil, err
	}
	r.state.Slack = 0
	if note != "" {
		r.history.AddNote(note)
	}
	events := []Event{r.updateUsage(w)}
	if len(plan) > 0 || len(r.state.Plan) > 0 {
		events = append(events, newEvent(typePlan, payload{Plan: plan}))
	}
	r.state.Plan = plan
	return events, nil
}
