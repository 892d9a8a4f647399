package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"go.uber.org/zap"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/provider"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/repeat"
	"bulkhead/engine/internal/snapshot"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool"
)

// maxParallel is how many calls of one step run at once.
const maxParallel = 8

// turn is the work on one prompt. Its fields belong to its own goroutine, except where they say otherwise.
type turn struct {
	s      *Session
	ctx    context.Context
	cancel context.CancelFunc
	from   Cursor
	prompt []Block
	slash  *slash // set if the prompt looks like a command
	model  *provider.Model

	checkpoint *checkpoint // set once the turn has entered the history
	changes    *snapshot.Recorder
	saving     sync.Mutex // keeps the checkpoints of parallel subagents in order; taken before s.mu
	worked     bool       // some call has run
	loop       repeat.Loop
	seed       maphash.Seed

	// Guarded by s.mu.
	steerable bool
	nested    []history.Fact // instructions for the folders that calls have touched

	done    chan struct{}
	outcome TurnEnd // set before done is closed
	answer  string  // the text of the last reply; likewise
}

// newTurn takes over the caller's s.enter.
func (s *Session) newTurn() *turn {
	t := &turn{s: s, changes: s.snapshots.Begin(s.dir), seed: maphash.MakeSeed(), done: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancel(s.ctx)
	return t
}

func (t *turn) release() {
	t.cancel()
	t.s.work.Done()
}

// open adds the turn's prompt to the history, and returns the checkpoint to store with it. The caller holds s.mu.
func (t *turn) open(prompt []model.Part, facts []history.Fact) []store.Checkpoint {
	s := t.s
	t.checkpoint, t.steerable = s.newCheckpoint(promptText(t.prompt)), true
	s.history.Tell(facts, withdrawn(nil))
	s.history.AddPrompt(prompt)
	return t.checkpoint.stored()
}

// run plays the turn to its end.
func (t *turn) run() {
	defer t.release()
	s := t.s
	var draft string
	end := t.guard(func() (StopReason, error) {
		s.askTrust(t.ctx)
		if t.slash != nil {
			if finished, err := t.runSlash(); finished || err != nil {
				return StopEndTurn, err
			}
		}
		draft = s.draftTitle(promptText(t.prompt))
		s.settle(t.ctx)
		return t.converse()
	})
	s.mu.Lock()
	t.end(end)
	s.mu.Unlock()
	if draft != "" && end.Reason == StopEndTurn {
		s.improveTitle(t.model, draft, promptText(t.prompt))
	}
}

// converse asks the model and runs its calls until it has no more.
func (t *turn) converse() (StopReason, error) {
	for {
		if err := t.prepare(); err != nil {
			return "", err
		}
		calls, stop, err := t.reply()
		switch {
		case err != nil:
			return "", err
		case stop == model.StopRefusal:
			t.drop("The model refused to go on.")
			return StopRefusal, nil
		case len(calls) > 0 && t.loop.Step(t.runCalls(calls)) && !t.mayRepeat():
			return StopLoop, nil
		}
		reason := StopEndTurn
		if stop == model.StopLength {
			t.s.notice(LevelWarning, "The reply was cut off at the model's limit on output.")
			reason, err = StopMaxTokens, t.note(prompts.TooLong)
		}
		if err != nil || len(calls) == 0 && !t.steered() {
			return reason, err
		}
	}
}

// steered reports whether a message waits for the model. If none does, none is taken any more.
func (t *turn) steered() bool {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.steerable = len(t.s.state.Steering) > 0
	return t.steerable
}

func (t *turn) note(text string) error {
	return t.s.update(func() []Event {
		t.s.history.AddNote(text)
		return nil
	})
}

// runCalls runs a reply's calls in order, and those that only read beside their like. It returns a hash of the calls and
// one of their results.
func (t *turn) runCalls(calls []model.Part) (callSum, resultSum uint64) {
	tools := t.s.tools()
	results := make([]tool.Result, len(calls))
	room := newAllowance(t.model.Info.ContextWindow, len(calls))
	var running sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i, call := range calls {
		if entry := tools.byName[call.Name]; len(calls) == 1 || entry == nil || !entry.tool.Parallel {
			running.Wait()
			results[i] = t.call(call, room, nil)
			continue
		}
		slots <- struct{}{}
		shown := make(chan struct{})
		running.Go(func() {
			defer func() { <-slots }()
			announced := sync.OnceFunc(func() { close(shown) })
			defer announced()
			results[i] = t.call(call, room, announced)
		})
		<-shown // so that the user sees the calls in the model's order
	}
	running.Wait()
	t.worked = true
	for i, call := range calls {
		callSum = callSum*31 + maphash.String(t.seed, call.Name+call.BadArgs) + maphash.Bytes(t.seed, call.Args)
		resultSum = resultSum*31 + maphash.String(t.seed, model.JoinText(results[i].Content))
	}
	return callSum, resultSum
}

// call runs one of the model's calls, unless the turn was cancelled first.
func (t *turn) call(call model.Part, room *allowance, announced func()) tool.Result {
	if t.ctx.Err() != nil {
		return tool.Result{} // the turn's end answers it
	}
	v := &invocation{s: t.s, turn: t, source: &call, room: room, announced: announced}
	result, _ := v.invoke(t.ctx, call.Name, call.Args) // a failure is in the result too
	return result
}

// mayRepeat asks whether a model that goes round in a circle may go on.
func (t *turn) mayRepeat() bool {
	goOn := t.s.confirm(t.ctx, "loop", "The model keeps repeating the same calls",
		"It has made the same calls several times over, and seems to be stuck.",
		Option{AllowOnce, "Let it go on"}, Option{RejectOnce, "Stop it"}) == AllowOnce
	if !goOn && t.ctx.Err() == nil {
		t.s.notice(LevelWarning, "The model was stopped, since it kept repeating the same calls.")
	}
	return t.note(prompts.Repeating) == nil && goOn
}

// guard runs a turn's work, and says how the turn ends. A panic costs this turn and no other.
func (t *turn) guard(work func() (StopReason, error)) (end TurnEnd) {
	var err error
	func() {
		defer t.s.engine.recovered(&err)
		end.Reason, err = work()
	}()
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
	return end
}

// end closes the turn. The caller holds s.mu.
func (t *turn) end(end TurnEnd) {
	s := t.s
	if t.checkpoint != nil {
		s.closeHistory("Not run: the turn was stopped first.", "stopped: "+string(end.Reason))
	}
	// A client that sees the end may prompt at once, so the session is free first. That prompt then waits for s.mu.
	t.steerable, t.outcome = false, end
	s.turn.CompareAndSwap(t, nil)
	if err := s.commit(store.Change{Touch: true, Sync: true}, Event{Type: EventTurnEnded, End: &end}); err != nil && end.Reason != StopError {
		_ = s.commit(store.Change{}, Event{Type: EventNotice, Level: LevelWarning, Text: "The end of the turn is not saved yet: " + err.Error()})
	}
	close(t.done)
}
