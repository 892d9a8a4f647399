package engine

import (
	"errors"

	"bulkhead/engine/internal/window"
)

func compactCommand(t *turn, focus string) ([]Block, error) {
	if err := t.openModel(); err != nil {
		return nil, err
	}
	t.s.settle(t.ctx) // the request has the tools of the last, which the provider has cached
	before := t.used()
	compacted, err := window.Compact(windowSession{t}, focus)
	switch {
	case errors.As(err, new(window.NoSummary)):
		t.say("Nothing was compacted, since %v. Try again, or choose another model.", err)
	case err != nil:
		return nil, err
	case compacted:
		t.say("Compacted: the context went from about %d to %d tokens.", before, t.used())
	default:
		t.say("There is nothing to compact yet.")
	}
	return nil, nil
}
