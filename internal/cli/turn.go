package cli

import (
	"context"
	"errors"
	"slices"

	"bulkhead/engine"
)

// turn shows a running turn, and answers what it asks.
type turn struct {
	session  *engine.Session
	console  *console // nil when there is nobody to ask
	out, err *printer
	json     bool

	calls   map[string]*engine.ToolCall // those that have not ended
	spoke   bool                        // some of the answer has been printed
	paused  bool                        // and a call has come since
	refused int
	last    engine.Cursor // of the latest event that was read
}

// sessionLine is the first line of JSON output. Each of the others is an event.
type sessionLine struct {
	Type    string      `json:"type"`
	Session engine.Info `json:"session"`
}

// follow starts from where the session was attached, since a notice about a server may come before the prompt.
func (t *turn) follow(ctx context.Context) error {
	defer context.AfterFunc(ctx, t.session.Cancel)()
	if t.json {
		t.out.json(sessionLine{"session", t.session.Info()})
	}
	t.calls = map[string]*engine.ToolCall{}
	started := false
	for event, err := range t.session.Events(context.WithoutCancel(ctx), t.session.Attached()) {
		if err != nil {
			return err
		}
		t.last = event.Cursor
		// What precedes the start may close an older turn, whose process died.
		started = started || event.Type == engine.EventTurnStarted
		if !started && event.Type != engine.EventNotice {
			continue
		}
		if t.json {
			t.out.json(event)
		} else {
			t.show(event)
		}
		t.track(event)
		switch {
		case t.out.err != nil:
			return t.out.err
		case event.Type == engine.EventRequest:
			if err := t.answer(ctx, *event.Request); err != nil {
				return err
			}
		case event.Type == engine.EventTurnEnded:
			return t.outcome(*event.End)
		}
	}
	return errors.New("the session closed before the turn ended")
}

// closeWorktree closes the session, and tells what became of its worktree even if nobody is watching.
func (t *turn) closeWorktree(ctx context.Context) {
	_ = t.session.Close() // the engine's Close reports the same error
	for event, err := range t.session.Events(context.WithoutCancel(ctx), t.last) {
		switch {
		case err != nil || event.Type != engine.EventNotice:
		case t.json:
			t.out.json(event)
		default:
			t.report(event.Text)
		}
	}
}

func (t *turn) show(event engine.Event) {
	switch event.Type {
	case engine.EventText:
		if t.paused && t.spoke {
			t.out.endLine()
			t.out.write("\n")
		}
		t.spoke, t.paused = true, false
		t.out.write(event.Text)
	case engine.EventToolCall:
		t.paused = true
		t.progress("> " + brief(event.Call.Title))
	case engine.EventToolResult:
		if call := t.calls[event.CallID]; call != nil && event.Result.IsError {
			t.progress("  " + brief(call.Name+" failed: "+blocksText(event.Result.Content)))
		}
	case engine.EventPlan:
		t.progress(planText(event.Plan))
	case engine.EventNotice:
		if event.Level == engine.LevelWarning {
			t.report("warning: " + event.Text)
		} else {
			t.progress(event.Text)
		}
	case engine.EventTurnEnded:
		t.out.endLine()
		t.progress("session " + t.session.ID() + usageText(t.session.Usage()))
	default:
	}
}

// track follows the calls, to tell of those that were refused for want of someone to ask.
func (t *turn) track(event engine.Event) {
	switch event.Type {
	case engine.EventToolCall:
		t.calls[event.CallID] = event.Call
	case engine.EventToolResult:
		if event.Result.Unasked {
			t.refused++
			t.report("refused, with nobody to ask: " + brief(t.calls[event.CallID].Title))
		}
		delete(t.calls, event.CallID)
	default:
	}
}

// progress shows a line only if a person is watching.
func (t *turn) progress(text string) {
	if t.err.terminal && text != "" {
		t.report(text)
	}
}

// report puts lines on stderr, clear of an answer on the same terminal.
func (t *turn) report(text string) {
	if t.out.terminal {
		t.out.endLine()
	}
	t.err.write(indent("", text))
}

func (t *turn) answer(ctx context.Context, request engine.Request) error {
	if !slices.ContainsFunc(t.session.Requests(), func(r engine.Request) bool { return r.ID == request.ID }) {
		return nil
	}
	if t.out.terminal {
		t.out.endLine()
	}
	for {
		answer, err := t.console.askRequest(ctx, request)
		if ctx.Err() != nil {
			return nil // the turn is being cancelled, which withdraws the request
		}
		if err != nil {
			answer = engine.Answer{Choice: engine.Dismiss}
		}
		switch err := t.session.Answer(request.ID, answer); {
		case errors.Is(err, engine.ErrInvalid):
			t.report(err.Error())
		case errors.Is(err, engine.ErrNoRequest):
			t.report("That question was withdrawn before the answer came.")
			return nil
		default:
			return err
		}
	}
}

func (t *turn) outcome(end engine.TurnEnd) error {
	switch end.Reason {
	case engine.StopEndTurn:
		if t.refused > 0 {
			return failWith(exitRefused, "refused %s that needed permission: see --allow and --mode", count(t.refused, "call"))
		}
		return nil
	case engine.StopAuth:
		return failWith(exitNoModel, "%s", endText(end))
	case engine.StopMaxTokens, engine.StopRefusal, engine.StopLoop:
		return failWith(exitIncomplete, "%s", endText(end))
	default:
		return errors.New(endText(end))
	}
}
