package record

import (
	"context"
	"slices"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
)

// maxSteering is how many messages may wait for a turn's next step.
const maxSteering = 32

// Steering is a message that the user sends into a running turn.
type Steering struct {
	Parts []model.Part
	// Complete is set if Parts only stands in for the message, because its images take long to scale. It returns the whole
	// message, and runs on the turn's goroutine, so that neither the sender nor a Stop behind it waits.
	Complete func() []model.Part
}

// incompleteMessage is a Steering whose stand-in is at index in state.Steering.
type incompleteMessage struct {
	index    int
	complete func() []model.Part
}

// Steer stores a message for the turn's next step, with the event that shows it. It reports false if the turn takes none,
// or if ctx, which is the turn's, has ended: a stopped turn may be past its last CompleteSteering.
func (t *Turn) Steer(ctx context.Context, message Steering, steered Event) (taken bool, err error) {
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if !t.steerable || ctx.Err() != nil {
		return false, nil
	}
	if len(r.state.Steering) >= maxSteering {
		return false, errs.New(errs.ErrBusy, "%d messages already wait for the turn's next step: wait for it, or cancel it", maxSteering)
	}
	if message.Complete != nil {
		t.incomplete = append(t.incomplete, incompleteMessage{len(r.state.Steering), message.Complete})
	}
	r.state.Steering = append(r.state.Steering, message.Parts)
	return true, r.commit(store.Change{}, steered)
}

// CloseSteering stops taking messages, unless one already waits for the model.
func (t *Turn) CloseSteering() (waiting bool) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	t.steerable = len(t.r.state.Steering) > 0
	return t.steerable
}

// CompleteSteering replaces each stand-in with its whole message. The next commit stores them.
func (t *Turn) CompleteSteering() {
	for {
		message, ok := t.nextIncomplete()
		if !ok {
			return
		}
		parts := message.complete()
		t.r.mu.Lock()
		t.r.state.Steering[message.index] = parts
		t.r.mu.Unlock()
	}
}

func (t *Turn) nextIncomplete() (incompleteMessage, bool) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	if len(t.incomplete) == 0 {
		return incompleteMessage{}, false
	}
	message := t.incomplete[0]
	t.incomplete = slices.Delete(t.incomplete, 0, 1)
	return message, true
}

// takeSteering moves the messages that wait into the history. The caller holds r.mu.
func (r *Record) takeSteering() {
	for _, parts := range r.state.Steering {
		r.history.AddSteering(parts)
	}
	r.state.Steering = nil
}
