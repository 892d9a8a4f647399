package record

import (
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/undo"
)

// Turn is the record's side of one turn. A record has at most one between Begin and End.
type Turn struct {
	r *Record

	// Guarded by r.mu.
	checkpoint *Checkpoint // nil until the prompt is in the history
	steerable  bool
	incomplete []incompleteMessage
}

// Prompt is what opens a turn in the history.
type Prompt struct {
	// Summary is the line that /undo names the turn by.
	Summary string
	Parts   []model.Part
	// Facts go before the prompt.
	Facts Facts
}

// NewTurn returns a turn that has not begun.
func (r *Record) NewTurn() *Turn { return &Turn{r: r} }

// Begin commits the event that starts the turn, and returns the cursor before it. If prompt is nil, AddPrompt may follow.
// steerable says that the turn is sure to reach the model.
func (t *Turn) Begin(started Event, prompt *Prompt, steerable bool) (from int64, err error) {
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	from = r.journal.End()
	t.steerable = steerable
	change := store.Change{Touch: true}
	if prompt != nil {
		change.Checkpoints = t.addPrompt(*prompt)
	}
	return from, r.commit(change, started)
}

// AddPrompt adds a prompt that was not ready at Begin.
func (t *Turn) AddPrompt(prompt Prompt) error {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	return t.r.commit(store.Change{Checkpoints: t.addPrompt(prompt)})
}

// addPrompt returns the checkpoint to store with the prompt. The caller holds r.mu.
func (t *Turn) addPrompt(prompt Prompt) []store.Checkpoint {
	r := t.r
	r.state.Turns++
	r.state.Undone = 0
	t.checkpoint = &Checkpoint{n: r.state.Turns, Prompt: prompt.Summary, Before: r.history.Head(), PlanBefore: r.state.Plan}
	t.steerable = true
	r.history.AddFacts(prompt.Facts.List, prompt.Facts.Withdrawn)
	r.history.AddPrompt(prompt.Parts)
	return t.checkpoint.stored()
}

// HasPrompt reports whether the turn's prompt is in the history.
func (t *Turn) HasPrompt() bool {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	return t.checkpoint != nil
}

// PrepareStep adds what the model must learn before its next step: the facts that have changed, note unless it is empty,
// and the steering messages.
func (t *Turn) PrepareStep(facts Facts, note string) error {
	t.CompleteSteering()
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.AddFacts(facts.List, facts.Withdrawn)
	if note != "" {
		r.history.AddNote(note)
	}
	// If a message with attachments has come since CompleteSteering, all wait for the next step, to keep their order.
	if len(t.incomplete) == 0 {
		r.takeSteering()
	}
	return r.commit(store.Change{})
}

// LinkChanges stores in the turn's checkpoint where its changes to files are logged. Calling it before the first change
// lets a turn that a crash cuts short be undone too. Later calls do nothing.
func (t *Turn) LinkChanges(changes undo.Changes) error {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	if t.checkpoint.Changes.Log != "" {
		return nil
	}
	t.checkpoint.Changes = changes
	return t.r.commit(store.Change{Checkpoints: t.checkpoint.stored()})
}

// Drop makes the history as it was before the turn's prompt. It then adds notes, and commits notice.
func (t *Turn) Drop(notes []string, notice Event) error {
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.restore(t.checkpoint.Before); err != nil {
		return err
	}
	for _, note := range notes {
		r.history.AddNote(note)
	}
	return r.commit(store.Change{}, notice)
}

// End commits the event that ends the turn, and syncs the store. It calls free just before, with the record locked:
// a client that sees the event may prompt at once, so the session must be free by then, yet the next turn must not begin
// before the event is in the journal.
func (t *Turn) End(reason string, ended Event, free func()) {
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.checkpoint != nil {
		r.closeHistory("Not run: the turn was stopped first.", "stopped: "+reason)
	}
	t.steerable = false
	free()
	err := r.commit(store.Change{Touch: true, Sync: true}, ended)
	if err != nil && reason != "error" { // a turn that failed has most likely reported the store's error already
		warning := payload{Level: "warning", Text: "The end of the turn is not saved yet: " + err.Error()}
		_ = r.commit(store.Change{}, newEvent(typeNotice, warning)) // readers get it even if the store fails again
	}
}
