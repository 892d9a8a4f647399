// Package plan holds the tool with which a model ends plan mode: it offers its plan, and the user picks the next mode.
package plan

import (
	"context"
	"errors"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
)

// Verdict is the user's answer to a plan.
type Verdict int

// The verdicts.
const (
	Rejected Verdict = iota
	// NobodyToAsk means that the client cannot put the question.
	NobodyToAsk
	// Approved keeps the questions before each edit, and ApprovedWithEdits drops them.
	Approved
	ApprovedWithEdits
)

// Runtime is what the tool needs of the engine.
type Runtime interface {
	Output(text string)
	ReviewPlan(ctx context.Context, plan string) (Verdict, error)
	SetMode(ctx context.Context, mode permission.Mode) error
}

type arguments struct {
	Plan string `json:"plan"`
}

// New returns the exit_plan tool. It is offered in every mode, since a change of tools would void the provider's cache.
func New(mode func() permission.Mode) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("exit_plan", "In plan mode only: offers your plan, in Markdown, for approval.",
			`{"type":"object","properties":{"plan":{"type":"string"}},"required":["plan"]}`),
		Kind:            tool.KindSwitchMode,
		Unavailable:     func(in tool.Situation) string { return tool.Unless(in.Depth == 0, "only the main agent offers plans") },
		WorthDescribing: func(in tool.Situation) bool { return in.Planning },
		Prepare: tool.PrepareWith(func(args arguments) (*tool.Call, error) {
			if mode() != permission.Plan {
				return nil, errors.New("the session is not in plan mode: just do the work")
			}
			if strings.TrimSpace(args.Plan) == "" {
				return nil, errors.New("plan is empty: write it out")
			}
			return &tool.Call{Title: "Carry out this plan?", Needs: tool.Harmless("exit_plan"), Run: tool.RunWith(args.offer)}, nil
		}),
	}
}

func (args arguments) offer(ctx context.Context, r Runtime) (tool.Result, error) {
	verdict, err := r.ReviewPlan(ctx, args.Plan)
	if err != nil {
		return tool.Result{}, err
	}
	if verdict == NobodyToAsk {
		return tool.Text("Nobody can approve a plan here. Give it as your answer, and stop."), nil
	}
	r.Output(args.Plan)
	switch verdict {
	case Approved:
		return tool.Text(prompts.PlanApproved), r.SetMode(ctx, permission.Default)
	case ApprovedWithEdits:
		return tool.Text(prompts.PlanApproved), r.SetMode(ctx, permission.AcceptEdits)
	}
	return tool.Text("The user did not approve this plan. Ask what to change, and stop."), nil
}
