package command

import (
	"context"
	"errors"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/window"
)

type compactTurn interface {
	speaker
	// OpenWindow opens the model and waits for starting servers, so that a request has the tools of the last one.
	OpenWindow() (window.Session, error)
}

func compactCommand() Command {
	return Command{
		Name: "compact", Description: "Summarize the conversation to free context", Hint: "what to stress",
		Run: func(_ context.Context, t Turn, focus string) ([]model.Part, error) { return nil, compact(t, focus) },
	}
}

func compact(t compactTurn, focus string) error {
	w, err := t.OpenWindow()
	if err != nil {
		return err
	}
	before := w.Used()
	compacted, err := window.Compact(w, focus)
	switch {
	case errors.As(err, new(window.NoSummary)):
		t.Say("Nothing was compacted, since %v. Try again, or choose another model.", err)
	case err != nil:
		return err
	case compacted:
		t.Say("Compacted: the context went from about %d to %d tokens.", before, w.Used())
	default:
		t.Say("There is nothing to compact yet.")
	}
	return nil
}
