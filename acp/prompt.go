package acp

import (
	"errors"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

// promptedThread returns the thread that a prompt or a steering request is for.
func (a *agent) promptedThread(r *rpc.Request, p v1.Prompt) (*thread, error) {
	if len(p.Blocks) == 0 {
		return nil, invalid(`The "prompt" is empty. Send at least one content block.`)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	if t := a.thread(r.Session); t != nil && t.session == s {
		return t, nil
	}
	return nil, rpc.Errorf(rpc.CodeNotFound, "Session %s is not open in this editor. Load or resume it first.", r.Session)
}

// prompt starts a turn. The thread's follower answers r when the turn ends.
func (a *agent) prompt(r *rpc.Request, p v1.Prompt) (any, error) {
	t, err := a.promptedThread(r, p)
	if err != nil {
		return nil, err
	}
	if err := t.startTurn(r, t.unwrap(p.Blocks)); err != nil {
		t.awaitRefusalUpdates(r, err)
		return nil, err
	}
	t.rememberPrompt(p.Blocks)
	r.LeaveQueue()
	select {
	case <-r.Answered():
		return nil, nil
	case <-r.Context().Done():
	case <-a.conn.InputEnded():
	}
	t.cancelTurnOf(r)
	select {
	case <-r.Answered():
	case <-a.conn.Context().Done():
	}
	return stopped(engine.StopCancelled), nil
}

// cancelTurn ignores a session that is not open, since nothing runs in it.
func (a *agent) cancelTurn(r *rpc.Request) (any, error) {
	if t := a.thread(r.Session); t != nil {
		t.markCancelled()
		t.session.Cancel()
	}
	return empty{}, nil
}

func (a *agent) cancelRequest(_ *rpc.Request, p sdk.CancelRequestNotification) (any, error) {
	a.conn.Cancel(p.RequestId)
	return empty{}, nil
}

type steerResult struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

// steer serves the steering extension that claude-agent-acp and codex-acp share.
func (a *agent) steer(r *rpc.Request, p v1.Prompt) (any, error) {
	const promptRequired = "promptRequired"
	var options struct {
		IdleBehavior string `json:"idleBehavior"`
	}
	if err := p.Meta.Get("steering", &options); err != nil && !errors.Is(err, sdk.ErrMetaKeyNotFound) {
		return nil, invalid(`_meta.steering must be an object, and its "idleBehavior" a string.`)
	}
	if options.IdleBehavior != "" && options.IdleBehavior != promptRequired {
		return nil, invalid("The idleBehavior %.100q is not supported. Use %q, or leave it out.", options.IdleBehavior, promptRequired)
	}
	t, err := a.promptedThread(r, p)
	if err != nil {
		return nil, err
	}
	if err := t.steer(p.Blocks); !errors.Is(err, engine.ErrIdle) {
		return steerResult{Outcome: "injected"}, err
	}
	if options.IdleBehavior == promptRequired {
		return steerResult{promptRequired, "noRunningTurn"}, nil
	}
	if err := t.startTurn(nil, p.Blocks); err != nil {
		t.awaitRefusalUpdates(r, err)
		return nil, err
	}
	return steerResult{Outcome: "startedNewTurn"}, nil
}
