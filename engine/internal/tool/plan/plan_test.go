package plan

import (
	"context"
	"strings"
	"testing"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

type runtime struct {
	tool.Runtime
	verdict Verdict
	mode    permission.Mode
}

func (*runtime) Output(string) {}

func (r *runtime) ReviewPlan(context.Context, string) (Verdict, error) { return r.verdict, nil }

func (r *runtime) SetMode(_ context.Context, mode permission.Mode) error {
	r.mode = mode
	return nil
}

func TestOnlyApprovalEndsPlanMode(t *testing.T) {
	for verdict, want := range map[Verdict]permission.Mode{
		Approved: permission.Default, ApprovedWithEdits: permission.AcceptEdits, Rejected: permission.Plan, NobodyToAsk: permission.Plan,
	} {
		r := &runtime{verdict: verdict, mode: permission.Plan}
		text, err := tooltest.Call(t, New(func() permission.Mode { return r.mode }), r, `{"plan":"Do it."}`)
		if err != nil || r.mode != want || (text == prompts.PlanApproved) != (want != permission.Plan) {
			t.Errorf("verdict %d: mode %s, %q, %v", verdict, r.mode, text, err)
		}
	}
}

func TestThereIsNoPlanOutsidePlanMode(t *testing.T) {
	_, err := tooltest.Call(t, New(func() permission.Mode { return permission.Default }), nil, `{"plan":"Do it."}`)
	if err == nil || !strings.Contains(err.Error(), "not in plan mode") {
		t.Errorf("got %v", err)
	}
}
