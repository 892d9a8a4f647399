package acp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

// thread is a session that the editor has open. One follower at a time turns its events into updates, and answers
// each prompt after the last update of its turn. The thread ends when the session closes, whoever closes it.
type thread struct {
	agent   *agent
	session *engine.Session
	ctx     context.Context // ends with the thread
	end     context.CancelFunc

	// mu guards the fields below. It is held across the engine calls that start or steer a turn, so that the turn is
	// recorded here before the follower handles its events. It is taken after the translator's lock.
	mu          sync.Mutex
	follower    *follower
	sent        engine.Cursor     // the follower has queued the events up to here
	sentChanged chan struct{}     // closed when sent changes; nil while nobody waits for that
	turns       []*turn           // oldest first; more than one only while the follower is behind
	steered     int               // steering messages from the editor whose events have not come yet
	asking      map[string]func() // takes back each unanswered question, by the id of its request
	previous    []engine.Block    // the last prompt, if the editor may send it again
}

// turn is a turn that the editor started.
type turn struct {
	request   *rpc.Request  // nil if steering started it
	after     engine.Cursor // the turn's events come after this
	cancelled bool
}

func (a *agent) thread(id string) *thread {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.threads[id]
}

// threadFor returns the session's thread, and makes one if there is none. The caller must call follow on a fresh one.
func (a *agent) threadFor(s *engine.Session) (t *thread, fresh bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.threads[s.ID()]
	if old != nil && old.session == s {
		return old, false
	}
	t = &thread{agent: a, session: s, asking: map[string]func(){}}
	t.ctx, t.end = context.WithCancel(a.conn.Context())
	if old != nil {
		// The session was closed and opened again. The new follower waits until the old thread has sent everything.
		t.follower = &follower{stop: func() {}, done: old.ctx.Done()}
	}
	a.threads[s.ID()] = t
	return t, true
}

// Client implements v1.Thread.
func (t *thread) Client() v1.Client {
	e := t.agent.editor.Load()
	return v1.Client{Capabilities: e.Capabilities, Habits: e.display}
}

// Pickers implements v1.Thread.
func (t *thread) Pickers() v1.Pickers { return t.agent.pickersOf(t.ctx, t.session) }

// Notify implements v1.Thread.
func (t *thread) Notify(method string, params any) { t.agent.conn.Notify(method, params) }

// awaitEnd delays r's answer until a closed session's last updates and answers are queued. A nil thread has none.
func (t *thread) awaitEnd(r *rpc.Request) {
	if t == nil {
		return
	}
	r.LeaveQueue()
	select {
	case <-t.ctx.Done():
	case <-r.Context().Done():
	}
}

// startTurn begins a turn, whose end answers r if there is one.
func (t *thread) startTurn(r *rpc.Request, prompt []engine.Block) error {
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

// cancelTurnOf cancels r's turn, and no later one.
func (t *thread) cancelTurnOf(r *rpc.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.turns, func(turn *turn) bool { return turn.request == r }); i >= 0 {
		t.turns[i].cancelled = true
		if i == len(t.turns)-1 {
			t.session.Cancel()
		}
	}
}

// Prompting implements v1.Thread.
func (t *thread) Prompting() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.turns) > 0 && t.turns[0].request != nil
}

// ClaimMessage implements v1.Thread.
func (t *thread) ClaimMessage(event engine.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.Type == engine.EventTurnStarted {
		return len(t.turns) > 0 && t.turns[0].after < event.Cursor
	}
	own := t.steered > 0
	t.steered = max(t.steered-1, 0)
	return own
}

// AnswerPrompt implements v1.Thread.
func (t *thread) AnswerPrompt(event engine.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.turns) <= 1 && !t.session.Busy() {
		t.steered = 0 // A cancelled turn can end before its steering messages become events.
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
	r := t.request
	switch {
	case r == nil:
	case t.cancelled, end.Reason == engine.StopInterrupted:
		r.Answer(stopped(engine.StopCancelled), nil)
	case end.Reason == engine.StopAuth:
		r.Answer(nil, rpc.Errorf(rpc.CodeAuthRequired, "%s", end.Error))
	case end.Reason == engine.StopError:
		r.Answer(nil, rpc.Errorf(rpc.CodeInternalError, "%s", cmp.Or(end.Error, "The turn failed.")))
	default:
		r.Answer(stopped(end.Reason), nil)
	}
}

func stopped(reason engine.StopReason) sdk.PromptResponse {
	return sdk.PromptResponse{StopReason: sdk.StopReason(reason)}
}
