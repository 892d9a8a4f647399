package engine

import (
	"context"
	"slices"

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
	answer, err := v.ask(ctx, Request{Kind: RequestPermission, Call: &call, Options: v.options(decision, needs)})
	if err != nil {
		return nil, err
	}
	// If storing an answer fails, so does the call's own commit, which stops the call.
	switch answer.Choice {
	case AllowAlways:
		_ = v.s.main.record.AddGrants(withEffect(decision.Always, rule.Allow))
	case RejectAlways:
		_ = v.s.main.record.AddGrants(withEffect(decision.Always, rule.Deny))
	}
	if answer.Choice != AllowOnce && answer.Choice != AllowAlways {
		return nil, errs.New(ErrDenied, "the user rejected this call, and it was not run")
	}
	v.s.views.ReloadSettings()
	policy, _, err = v.decide(needs) // a rule or the mode may have changed while the user was asked
	return policy, err
}

func (v *invocation) decide(needs []permission.Need) (*permission.Policy, permission.Decision, error) {
	policy := v.s.views.Current().Policy()
	decision := policy.Decide(needs...)
	if decision.Effect == rule.Deny {
		return nil, decision, errs.New(ErrDenied, "this call is denied, and was not run: %s", decision.Reason)
	}
	return policy, decision, nil
}

// options lists the answers to a permission request. "Always allow" is there only if it would be honoured.
func (v *invocation) options(decision permission.Decision, needs []permission.Need) []Option {
	options := []Option{{AllowOnce, "Allow"}}
	reject := Option{RejectOnce, "Reject"}
	if len(decision.Always) == 0 {
		return append(options, reject)
	}
	granted := v.s.views.Current().Policy(withEffect(decision.Always, rule.Allow)...)
	if granted.Decide(needs...).Effect == rule.Allow {
		options = append(options, Option{AllowAlways, "Always allow " + decision.AlwaysLabel})
	}
	return append(options, reject, Option{RejectAlways, "Always reject " + decision.AlwaysLabel})
}

func withEffect(grants []permission.Grant, effect rule.Effect) []permission.Grant {
	grants = slices.Clone(grants)
	for i := range grants {
		grants[i].Effect = effect
	}
	return grants
}
