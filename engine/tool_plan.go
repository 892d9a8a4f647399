package engine

import (
	"context"
	"errors"
	"strings"

	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
)

type exitPlanArgs struct {
	Plan string `json:"plan"`
}

// exitPlanTool is available in every mode, since a change of tools would void the provider's cache.
func (s *Session) exitPlanTool() builtin {
	t := sessionTool("exit_plan", "In plan mode only: offers your plan, in Markdown, for approval.",
		`{"type":"object","properties":{"plan":{"type":"string"}},"required":["plan"]}`, tool.KindSwitchMode,
		func(args exitPlanArgs) (sessionCall, error) {
			if s.mode() != modePlan {
				return sessionCall{}, errors.New("the session is not in plan mode: just do the work")
			}
			if strings.TrimSpace(args.Plan) == "" {
				return sessionCall{}, errors.New("plan is empty: write it out")
			}
			return sessionCall{title: "Carry out this plan?", run: func(ctx context.Context, v *invocation) (tool.Result, error) {
				return s.offerPlan(ctx, v, args.Plan)
			}}, nil
		})
	return builtin{t, func(*toolset) string { return unless(s.origin == nil, "only the main agent offers plans") }}
}

func (s *Session) offerPlan(ctx context.Context, v *invocation, plan string) (tool.Result, error) {
	if !s.abilities().Permissions {
		return tool.Text("Nobody can approve a plan here. Give it as your answer, and stop."), nil
	}
	answer, err := v.ask(ctx, Request{Kind: RequestPermission, Message: plan, Call: &v.shown, Options: []Option{
		{AllowOnce, "Yes, and ask before each edit"},
		{AllowAlways, "Yes, and accept edits"},
		{RejectOnce, "No, keep planning"},
	}})
	if err != nil {
		return tool.Result{}, err
	}
	v.Output(plan)
	mode, approved := map[Choice]string{AllowOnce: modeDefault, AllowAlways: modeAcceptEdits}[answer.Choice]
	if !approved {
		return tool.Text("The user did not approve this plan. Ask what to change, and stop."), nil
	}
	return tool.Text(prompts.PlanApproved), s.Configure(ctx, ConfigPatch{Mode: &mode})
}
