package engine

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"bulkhead/engine/internal/command"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/provider"
	"bulkhead/engine/internal/overview"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/undo"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
)

// turn is the work on one prompt. Its fields belong to its own goroutine, except where they say otherwise.
type turn struct {
	s       *Session
	record  *record.Turn
	ctx     context.Context
	cancel  context.CancelFunc
	from    Cursor
	prompt  []Block
	command *command.Line // set if the prompt looks like a slash command
	model   *provider.Model

	changes   *undo.Recorder     // nil for a subagent, whose changes belong to the user's turn
	overview  *overview.Overview // nil until the turn needs it
	rescue    *window.Rescue     // set while a request is being rescued
	nested    nestedFacts        // added to by parallel calls
	endedJobs []string           // as the model was told them in this turn
	draft     string             // the session's title, if the model is to improve on it
	replied   bool               // the model has answered a request
	ranCalls  bool

	// outcome and answer may be read once done is closed.
	done    chan struct{}
	outcome TurnEnd
	answer  string // the text of the last reply, with those that it continues
}

// newTurn returns a turn that keeps its session open until release.
func newTurn(s *Session) (*turn, error) {
	if err := s.life.enter(); err != nil {
		return nil, err
	}
	t := &turn{s: s, record: s.record.NewTurn(), done: make(chan struct{})}
	if s.kind != view.Subagent {
		t.changes = s.undo.NewRecorder()
	}
	t.ctx, t.cancel = context.WithCancel(s.life.ctx)
	return t, nil
}

func (t *turn) release() {
	t.cancel()
	if t.overview != nil {
		t.overview.Close()
	}
	t.s.life.leave()
}

// run plays the turn to its end.
func (t *turn) run() {
	defer t.release()
	end := t.describeEnd(t.play())
	if t.s.kind != view.Subagent {
		_ = t.s.undo.Wait(t.ctx) // after Stop, the recording goes on without the turn
	}
	t.end(end)
	if t.draft != "" && end.Reason == StopEndTurn {
		t.improveTitle(t.draft)
	}
}

// play does the turn's work. A panic in it costs this turn and no other.
func (t *turn) play() (reason StopReason, err error) {
	defer t.s.engine.recoverPanic(&err)
	defer t.record.CompleteSteering() // the messages that still wait enter the history as the turn ends
	if err := t.addSlowPrompt(); err != nil {
		return "", err
	}
	t.askTrust()
	if t.command != nil {
		answered, err := t.runCommand()
		if answered || err != nil {
			return StopEndTurn, err
		}
	}
	t.draft = t.draftTitle()
	t.s.servers.awaitStart(t.ctx)
	t.prepareUndo()
	return t.loop()
}

// loop asks the model and runs its calls until it has no more.
func (t *turn) loop() (StopReason, error) {
	recovery := recovery{t: t}
	for {
		if err := t.prepare(); err != nil {
			return "", err
		}
		r, err := t.ask(recovery.unfinished)
		if err != nil {
			return "", err
		}
		t.answer = r.text
		if r.stop == model.StopRefusal {
			t.drop("The model refused to go on.")
			return StopRefusal, nil
		}
		results := t.runCalls(r.calls)
		end, err := recovery.after(r, results)
		if err != nil {
			return "", err
		}
		if end == goOn {
			continue
		}
		if end == StopLoop {
			return end, nil
		}
		messageWaits := t.record.CloseSteering()
		if !messageWaits {
			return end, nil
		}
	}
}

func (t *turn) describeEnd(reason StopReason, err error) TurnEnd {
	failure, _ := errors.AsType[*model.Error](err)
	switch {
	case t.ctx.Err() != nil:
		return TurnEnd{Reason: StopCancelled}
	case errors.Is(err, ErrNoModel) || failure != nil && failure.Kind == model.Unauthorized:
		return TurnEnd{Reason: StopAuth, Error: err.Error()}
	case err != nil:
		t.s.engine.log.Warn("a turn failed", zap.String("session", t.s.id), zap.Error(err))
		return TurnEnd{Reason: StopError, Error: err.Error()}
	}
	return TurnEnd{Reason: reason}
}

// end stores the end of the turn, and frees the session for the next.
func (t *turn) end(end TurnEnd) {
	t.outcome = end
	t.record.End(string(end.Reason), encodeEvent(Event{Type: EventTurnEnded, End: &end}), t.freeSession)
	close(t.done)
}

func (t *turn) freeSession() { t.s.turn.CompareAndSwap(t, nil) }
