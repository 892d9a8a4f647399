package acp

import (
	"errors"

	"bulkhead/engine"
)

type promptParams struct {
	Prompt []block `json:"prompt"`
	Meta   struct {
		Steering struct {
			IdleBehavior string `json:"idleBehavior"`
		} `json:"steering"`
	} `json:"_meta"`
}

// message returns what a prompt or a steering request says, and the thread that it is for.
func (a *agent) message(r *request, p promptParams) (*thread, []engine.Block, error) {
	blocks, err := fromWire(p.Prompt)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.session(r)
	if err != nil {
		return nil, nil, err
	}
	if t := a.thread(r.session); t != nil && t.session == s {
		return t, blocks, nil
	}
	return nil, nil, refusal(codeNotFound, "Session %s is not open in this editor. Load or resume it first.", r.session)
}

func (a *agent) prompt(r *request, p promptParams) (any, error) {
	t, blocks, err := a.message(r, p)
	if err != nil {
		return nil, err
	}
	if err := t.start(r, t.unpack(blocks)); err != nil {
		return nil, err
	}
	t.accepted(blocks)
	r.stepAside()
	select {
	case <-r.answered:
		return nil, nil
	case <-r.ctx.Done():
	case <-a.listening.Done():
	}
	t.withdraw(r)
	select {
	case <-r.answered:
	case <-a.ctx.Done():
	}
	return stopped(engine.StopCancelled), nil
}

// cancelTurn ignores a session that is not open, since nothing runs in it.
func (a *agent) cancelTurn(r *request) (any, error) {
	if t := a.thread(r.session); t != nil {
		t.markCancelled()
		t.session.Cancel()
	}
	return empty{}, nil
}

type steerResult struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

// steer serves the steering extension that claude-agent-acp and codex-acp share.
func (a *agent) steer(r *request, p promptParams) (any, error) {
	const promptRequired = "promptRequired"
	idle := p.Meta.Steering.IdleBehavior
	if idle != "" && idle != promptRequired {
		return nil, invalid("The idleBehavior %.100q is not supported. Use %q, or leave it out.", idle, promptRequired)
	}
	t, blocks, err := a.message(r, p)
	if err != nil {
		return nil, err
	}
	if err := t.steer(blocks); !errors.Is(err, engine.ErrIdle) {
		return steerResult{Outcome: "injected"}, err
	}
	if idle == promptRequired {
		return steerResult{promptRequired, "noRunningTurn"}, nil
	}
	return steerResult{Outcome: "startedNewTurn"}, t.start(nil, blocks)
}
