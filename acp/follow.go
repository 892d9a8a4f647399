package acp

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

// maxRefusalDelay is how long a refused prompt's error waits for the updates that come before it.
const maxRefusalDelay = 2 * time.Second

// follower is the goroutine that sends a thread's events to the editor.
type follower struct {
	stop context.CancelFunc
	done <-chan struct{}
}

// attachStep is what a follower does first: it answers the attach, after a replay if there is one. It returns the cursor
// to follow from, or false to end the thread.
type attachStep func(context.Context, *v1.Translator) (from engine.Cursor, ok bool)

// follow starts a follower, in place of any that the thread has.
func (t *thread) follow(shown v1.Pickers, attach attachStep) {
	ctx, stop := context.WithCancel(t.ctx)
	done := make(chan struct{})
	f := &follower{stop, done}
	t.mu.Lock()
	previous := t.follower
	t.follower = f
	t.mu.Unlock()
	t.agent.background.Go(func() {
		defer close(done)
		defer stop()
		if previous != nil {
			previous.stop()
			<-previous.done
		}
		tr := v1.NewTranslator(t.ctx, t.session, t, shown)
		var err error
		if from, ok := attach(ctx, tr); ok {
			err = t.sendLive(ctx, tr, from)
		}
		tr.Close()
		t.followerEnded(f, err)
	})
}

// replay sends the history up to end, and returns how far it got.
func (t *thread) replay(ctx context.Context, tr *v1.Translator, end engine.Cursor) (reached engine.Cursor, _ error) {
	for event, err := range t.agent.engine.History(ctx, t.session.ID(), 0) {
		if err != nil {
			return reached, err
		}
		if event.Cursor > end {
			break
		}
		if !t.agent.conn.AwaitRoom(ctx) {
			return reached, context.Canceled
		}
		t.translate(tr.Replay, event)
		reached = event.Cursor
	}
	return reached, nil
}

// sendLive sends events as they happen. While the editor is behind it takes none, and the engine merges the text.
func (t *thread) sendLive(ctx context.Context, tr *v1.Translator, from engine.Cursor) error {
	tr.ShowState()
	t.markSent(from)
	for event, err := range t.session.Events(ctx, from) {
		if err != nil {
			return err
		}
		t.translate(tr.Live, event)
		t.markSent(event.Cursor)
		if !t.agent.conn.AwaitRoom(ctx) {
			break
		}
	}
	return nil
}

// translate calls send. If that panics, the session goes on without the event.
func (t *thread) translate(send func(engine.Event), event engine.Event) {
	defer func() {
		if cause := recover(); cause != nil {
			t.agent.log.Error("panic", zap.String("during", "an update"), zap.Any("cause", cause), zap.Stack("stack"))
		}
	}()
	send(event)
}

// followerEnded ends the thread, unless another follower has taken f's place.
func (t *thread) followerEnded(f *follower, err error) {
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

// markSent records that the events up to a cursor are queued for the editor.
func (t *thread) markSent(cursor engine.Cursor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent = cursor
	if t.sentChanged != nil {
		close(t.sentChanged)
		t.sentChanged = nil
	}
}

// watchSent returns the cursor of markSent, and a channel that its next call closes.
func (t *thread) watchSent() (engine.Cursor, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sentChanged == nil {
		t.sentChanged = make(chan struct{})
	}
	return t.sent, t.sentChanged
}

// awaitRefusalUpdates waits until the follower has sent the events that a refused prompt left, such as a warning about
// the settings, so that they reach the editor before r's error.
//
// The wait has a limit, because the history may end in another process's events, which the follower does not get.
func (t *thread) awaitRefusalUpdates(r *rpc.Request, refusal error) {
	if errors.Is(refusal, engine.ErrBusy) || errors.Is(refusal, engine.ErrLocked) {
		return // The prompt left no events, and those of the turn that is running need not come first.
	}
	r.LeaveQueue()
	ctx, cancel := context.WithTimeout(t.ctx, maxRefusalDelay)
	defer cancel()
	sent, changed := t.watchSent()
	last := sent
	for event, err := range t.agent.engine.History(ctx, t.session.ID(), sent) {
		if err == nil {
			last = event.Cursor
		}
	}
	for sent < last {
		select {
		case <-changed:
			sent, changed = t.watchSent()
		case <-ctx.Done():
			return
		}
	}
}
