package engine

import (
	"strings"

	"bulkhead/engine/internal/retry"
	"bulkhead/engine/internal/window"
)

// rescueAttempts is for a server error that has already outlasted retry.Attempts, so that remedies follow each other soon.
const rescueAttempts = 2

// withRetries makes attempts until one succeeds, or fails in a way that waiting cannot fix. The user hears of each wait.
func (t *turn) withRetries(attempt func() error) error {
	serverErrorAttempts := retry.Attempts
	if t.rescue != nil && t.rescue.ExpectsServerErrors() {
		serverErrorAttempts = rescueAttempts
	}
	return retry.Do(t.ctx, serverErrorAttempts, attempt, turnWindow{t}.Warn)
}

// withRescue is withRetries, and then tries the remedies of package window, which each give up a part of the history.
// If none helps, the history is put back.
func (t *turn) withRescue(attempt func() error) error {
	err := t.withRetries(attempt)
	if err == nil {
		return nil
	}
	t.rescue = window.NewRescue(turnWindow{t}, t.replied)
	defer func() { t.rescue = nil }()
	before := t.s.record.Head()
	verdict, err := t.rescue.After(err)
	for verdict == window.Retry {
		err = t.withRetries(attempt)
		if err == nil {
			return nil
		}
		verdict, err = t.rescue.After(err)
	}
	switch {
	case verdict == window.DropTurn && t.ctx.Err() == nil:
		t.drop("The provider refused this turn.")
	case t.rescue.Tried():
		_ = t.s.record.Restore(before) // it fails only if the store does, which the next turn reports
	}
	return err
}

// drop takes the turn out of the history, and tells the user why.
func (t *turn) drop(why string) {
	var notes []string
	if t.ranCalls {
		notes = append(notes, "A turn was removed from this history here. Its calls had run, so files may have changed.")
	}
	if len(t.endedJobs) > 0 {
		notes = append(notes, strings.Join(t.endedJobs, "\n"))
	}
	notice := Event{
		Type: EventNotice, Level: LevelWarning,
		Text: why + " Your last message, and what followed it, will not be sent again. All before it is kept.",
	}
	_ = t.record.Drop(notes, encodeEvent(notice)) // it fails only if the store does, which the next turn reports
}
