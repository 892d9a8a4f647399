package engine

import (
	"context"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

// permit decides what a call needs, asking the user if the rules say so. It returns the policy that permits it.
func (v *invocation) permit(ctx context.Context, call ToolCall, needs []permission.Need) (*permission.Policy, error) {
	policy, decision, err := v.decide(needs)
	if err != nil || decision.Effect == rule.Allow {
		return policy, err
	}
	client := v.s.client
	if !client.abilities().Permissions || !client.reachable(v.turn != nil) {
		v.mu.Lock()
		v.unasked = true
		v.mu.Unlock()
		return nil, errs.New(ErrDenied, "this call needs the user's permission (%s), and nobody can be asked here. "+
			"A permission rule that allows it would let it run", decision.Reason)
	}
	// A turn's questions come one at a time, so that an "always" also answers those that wait behind it.
	if v.turn != nil {
		done, err := client.queue(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
		policy, decision, err = v.decide(needs)
		if err != nil || decision.Effect == rule.Allow {
			return policy, err
		}
	}
	confined := v.placed.plan != nil
	allowed, err := v.askPermission(ctx, call, needs, decision)
	if err != nil {
		return nil, err
	}
	if !allowed {
		return nil, errs.New(ErrDenied, "the user rejected this call, and it was not run")
	}
	v.s.views.ReloadSettings()
	policy, decision, err = v.decide(needs) // a rule or the mode may have changed while the user was asked
	if err == nil && confined && v.placed.plan == nil && decision.Effect != rule.Allow {
		return nil, errs.New(ErrDenied, "the user allowed this command in the sandbox, which no longer applies, so it was not run")
	}
	return policy, err
}

// decide judges needs as things are now. Until the call is permitted, it also settles where the call would run.
func (v *invocation) decide(needs []permission.Need) (*permission.Policy, permission.Decision, error) {
	policy := v.s.views.Current().Policy()
	placed, err := v.placeCall(policy, needs)
	if err != nil {
		return nil, permission.Decision{}, err
	}
	if v.policy == nil {
		v.placed = placed
	}
	if placed.failure != nil && policy.Confinement() == permission.Writing {
		v.s.main.notices.warnOnce("sandbox", "Commands cannot be confined here, so they run outside the sandbox, and only if you or a rule allow them: "+placed.failure.Error()+".")
	}
	decision := policy.Decide(placed.needs...)
	if decision.Effect == rule.Deny {
		return nil, decision, errs.New(ErrDenied, "this call is denied, and was not run: %s", decision.Reason)
	}
	return policy, decision, nil
}
