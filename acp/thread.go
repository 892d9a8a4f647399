package acp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"bulkhead/engine"
)

// thread is a session that the editor has open. One follower at a time turns its events into updates, and answers
// each prompt after the last update of its turn. The thread ends when the session closes, whoever closes it.
type thread struct {
	agent   *agent
	session *engine.Session
	ctx     context.Context // ends with the thread
	end     context.CancelFunc

	// mu guards the fields below. It is held across the engine calls that start or steer a turn, so that the follower
	// cannot meet their events before it can tell that they are the editor's own. It is taken after translator.mu.
	mu       sync.Mutex
	follower *follower
	turns    []*turn // oldest first; more than one only while the follower is behind
	steered  int     // messages of the editor's own that have yet to join the turn
	asking   map[string]context.CancelFunc
	previous []engine.Block // the last prompt, of an editor that may send it again
}

// turn is a turn that the editor started.
type turn struct {
	request   *request // nil if steering started it
	after     engine.Cursor
	cancelled bool
}

type follower struct {
	stop context.CancelFunc
	done <-chan struct{}
}

func (a *agent) thread(id string) *thread {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.threads[id]
}

// threadFor returns the session's thread. A fresh one needs follow.
func (a *agent) threadFor(s *engine.Session) (t *thread, fresh bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.threads[s.ID()]
	if old != nil && old.session == s {
		return old, false
	}
	t = &thread{agent: a, session: s, asking: map[string]context.CancelFunc{}}
	t.ctx, t.end = context.WithCancel(a.ctx)
	if old != nil {
		// The session was closed and opened again. What it said before goes out first, and whole.
		t.follower = &follower{stop: func() {}, done: old.ctx.Done()}
	}
	a.threads[s.ID()] = t
	return t, true
}

// opening is what a follower does first. It answers the attach, and says where to follow from, if at all.
type opening func(context.Context, *translator) (engine.Cursor, bool)

// follow starts a follower, in place of any that the thread has.
func (t *thread) follow(shown attachResult, open opening) {
	ctx, stop := context.WithCancel(t.ctx)
	done := make(chan struct{})
	f := &follower{stop, done}
	tr := newTranslator(t, shown)
	t.mu.Lock()
	previous := t.follower
	t.follower = f
	t.mu.Unlock()
	t.agent.followers.Go(func() {
		defer close(done)
		defer stop()
		if previous != nil {
			previous.stop()
			<-previous.done
		}
		var err error
		if from, ok := open(ctx, tr); ok {
			err = t.relay(ctx, tr, from)
		}
		tr.close()
		t.finish(f, err)
	})
}

// replay sends the history up to end, and returns how far it got.
func (t *thread) replay(ctx context.Context, tr *translator, end engine.Cursor) (reached engine.Cursor, _ error) {
	for event, err := range t.agent.engine.History(ctx, t.session.ID(), 0) {
		if err != nil {
			return reached, err
		}
		if event.Cursor > end {
			break
		}
		if !t.agent.out.awaitRoom(ctx) {
			return reached, context.Canceled
		}
		tr.translate(event, false)
		reached = event.Cursor
	}
	return reached, nil
}

// relay sends events as they happen. While the editor is behind it takes none, and the engine merges the text.
func (t *thread) relay(ctx context.Context, tr *translator, from engine.Cursor) error {
	tr.greet()
	for event, err := range t.session.Events(ctx, from) {
		if err != nil {
			return err
		}
		tr.translate(event, true)
		if !t.agent.out.awaitRoom(ctx) {
			break
		}
	}
	return nil
}

// finish ends the thread, unless another follower has taken f's place.
func (t *thread) finish(f *follower, err error) {
	a := t.agent
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.follower != f {
		return
	}
	end := engine.TurnEnd{Reason: engine.StopCancelled}
	if err != nil && t.ctx.Err() == nil {
		a.log.Error("following a session", zap.String("session", t.session.ID()), zap.Error(err))
		end = engine.TurnEnd{Reason: engine.StopError, Error: "Reading the session failed: " + err.Error() + ". Reopen it."}
		t.session.Cancel() // Nobody would see what it does.
	}
	for _, turn := range t.turns {
		turn.answer(end)
	}
	t.turns = nil
	t.end()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.threads[t.session.ID()] == t {
		delete(a.threads, t.session.ID())
	}
}

// await holds r's answer until a closed session's last updates and answers are queued. A nil thread has none.
func (t *thread) await(r *request) {
	if t == nil {
		return
	}
	r.stepAside()
	select {
	case <-t.ctx.Done():
	case <-r.ctx.Done():
	}
}

// start begins a turn, whose end answers r if there is one.
func (t *thread) start(r *request, prompt []engine.Block) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	after, err := t.session.Prompt(t.ctx, prompt...)
	if err == nil {
		t.turns = append(t.turns, &turn{request: r, after: after})
	}
	return err
}

func (t *thread) steer(prompt []engine.Block) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.session.Steer(prompt...)
	if err == nil {
		t.steered++
	}
	return err
}

// markCancelled makes the waiting prompts answer "cancelled", however their turns end. A nil thread has none.
func (t *thread) markCancelled() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, turn := range t.turns {
		turn.cancelled = true
	}
}

// withdraw cancels r's turn, and no later one.
func (t *thread) withdraw(r *request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.turns, func(turn *turn) bool { return turn.request == r }); i >= 0 {
		t.turns[i].cancelled = true
		if i == len(t.turns)-1 {
			t.session.Cancel()
		}
	}
}

// prompting reports whether the editor is waiting for the answer to a prompt.
func (t *thread) prompting() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.turns) > 0 && t.turns[0].request != nil
}

// sentByEditor reports whether the editor wrote the message in a live event, and so shows it already.
func (t *thread) sentByEditor(event engine.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.Type == engine.EventTurnStarted {
		return len(t.turns) > 0 && t.turns[0].after < event.Cursor
	}
	own := t.steered > 0
	t.steered = max(t.steered-1, 0)
	return own
}

// settle answers the prompt whose turn the event ends, and reports whether there was one.
func (t *thread) settle(event engine.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.turns) <= 1 && !t.session.Busy() {
		t.steered = 0 // A cancelled turn may have taken none of them.
	}
	if len(t.turns) == 0 || t.turns[0].after >= event.Cursor {
		return false
	}
	ended := t.turns[0]
	t.turns = slices.Delete(t.turns, 0, 1)
	ended.answer(*event.End)
	return ended.request != nil
}

func (t *turn) answer(end engine.TurnEnd) {
	switch r := t.request; {
	case r == nil:
	case t.cancelled, end.Reason == engine.StopInterrupted:
		r.answer(stopped(engine.StopCancelled), nil)
	case end.Reason == engine.StopAuth:
		r.answer(nil, refusal(codeAuthRequired, "%s", end.Error))
	case end.Reason == engine.StopError:
		r.answer(nil, refusal(jsonrpc2.CodeInternalError, "%s", cmp.Or(end.Error, "The turn failed.")))
	default:
		r.answer(stopped(end.Reason), nil)
	}
}

func stopped(reason engine.StopReason) sdk.PromptResponse {
	return sdk.PromptResponse{StopReason: sdk.StopReason(reason)}
}
