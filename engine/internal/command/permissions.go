package command

import (
	"context"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

type permissionsTurn interface {
	speaker
	View() *view.View
	ForgetGrants() error
}

func permissionsCommand() Command {
	return Command{
		Name: "permissions", Description: "Show the rules and the \"always\" answers, or forget those", Hint: "forget",
		Run: func(_ context.Context, t Turn, args string) ([]model.Part, error) { return nil, permissions(t, args) },
	}
}

func permissions(t permissionsTurn, args string) error {
	v := t.View()
	if strings.EqualFold(args, "forget") && v.Client.Attended {
		t.Say("This session's \"always\" answers are forgotten.")
		return t.ForgetGrants()
	}
	policy := v.Policy()
	t.Say("Mode: %s.\n", policy.Mode)
	if len(policy.Rules) > 0 {
		t.Say("\nRules, of which the last match wins:\n%s\n", textfmt.Fence("", textfmt.List(policy.Rules, rule.Rule.String)))
	}
	if len(policy.Grants) > 0 {
		answers := textfmt.List(policy.Grants, func(g permission.Grant) string {
			return rule.Rule{Action: g.Action, Resource: g.Resource, Effect: g.Effect}.String()
		})
		t.Say("\n\"Always\" answers, which `/permissions forget` drops:\n%s\n", textfmt.Fence("", answers))
	}
	return nil
}
