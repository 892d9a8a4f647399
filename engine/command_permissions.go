package engine

import (
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/textfmt"
)

func permissionsCommand(t *turn, args string) ([]Block, error) {
	s := t.s
	if strings.EqualFold(args, "forget") && s.Attended() {
		t.say("This session's \"always\" answers are forgotten.")
		return nil, s.update(func() []Event {
			s.state.Grants = nil
			return nil
		})
	}
	policy := s.policy()
	t.say("Mode: %s.\n", policy.Mode)
	if len(policy.Rules) > 0 {
		t.say("\nRules, of which the last match wins:\n%s\n", textfmt.Fence("", list(policy.Rules, Rule.String)))
	}
	if len(policy.Grants) > 0 {
		answers := list(policy.Grants, func(g permission.Grant) string {
			return Rule{Action: g.Action, Resource: g.Resource, Effect: g.Effect}.String()
		})
		t.say("\n\"Always\" answers, which `/permissions forget` drops:\n%s\n", textfmt.Fence("", answers))
	}
	return nil, nil
}
