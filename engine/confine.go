package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/proc"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

// placement says where a call runs, and what it needs there.
type placement struct {
	needs []permission.Need
	// plan is nil unless the call is a command that will be confined.
	plan *compartment.Plan
	// question, if set, is what the user must know beyond the command, when asked about it.
	question string
	// failure says why a command that the mode would confine cannot be.
	failure error
}

// place decides where the call runs under a policy. needs that are not the call's own, and calls other than commands, stay
// as they are.
func (v *invocation) place(policy *permission.Policy, needs []permission.Need) (placement, error) {
	if v.call == nil || v.call.Sandbox == nil || v.policy != nil {
		return placement{needs: needs}, nil
	}
	request := v.call.Sandbox
	confinement := policy.Confinement()
	if confinement == permission.Unconfined {
		return v.placeReading(policy, needs), nil
	}
	plan, err := v.s.compartment.Plan(policy, confinement)
	if err != nil {
		return placement{needs: needs, failure: err}, nil
	}
	if request.Unconfined {
		return placement{needs: permission.Outside(needs), question: request.Question("Runs outside the sandbox, with all of your rights.")}, nil
	}
	opened := slices.DeleteFunc(slices.Clone(request.Open), plan.Permits)
	p := placement{needs: append(permission.Behind(plan.Wall, needs), opened...), plan: plan}
	if len(opened) == 0 {
		return p, nil
	}
	p.question = request.Question(tool.Opens(opened))
	p.plan, err = plan.Open(opened)
	if err != nil {
		return p, fmt.Errorf("that cannot be opened, so nothing was run: %w. Ask for a narrower path, or for unconfined", err)
	}
	return p, nil
}

// placeReading confines a command that only reads, in a mode that confines no other.
func (v *invocation) placeReading(policy *permission.Policy, needs []permission.Need) placement {
	if v.call.Sandbox.Unconfined || !policy.OnlyReads(needs) {
		return placement{needs: needs}
	}
	plan, err := v.s.compartment.Plan(policy, permission.Reading)
	if err != nil { // the policy lets it run unconfined only if parsing shows that to be safe
		return placement{needs: needs}
	}
	return placement{needs: permission.Behind(plan.Wall, needs), plan: plan}
}

// StartConfined implements shell.Runtime.
func (v *invocation) StartConfined(spec proc.Spec) (*compartment.Run, error) {
	if v.placed.plan == nil {
		return nil, nil
	}
	return v.placed.plan.Start(spec, v.permitConnection)
}

// permitConnection decides a connection of the command. A job makes them long after its call has ended, so a question is shown
// as a call of its own, in whatever turn is running.
func (v *invocation) permitConnection(ctx context.Context, connection permission.Need) error {
	s := v.s
	s.views.ReloadSettings()
	switch decision := s.views.Current().Policy().Decide(connection); decision.Effect {
	case rule.Allow:
		return nil
	case rule.Deny:
		return errors.New(decision.Reason)
	}
	title := "Connect to " + connection.Resource
	question := &invocation{s: s, turn: s.turn.Load(), shown: ToolCall{Name: "network", Title: title, Kind: string(tool.KindFetch)}}
	question.message = "The sandboxed command " + textfmt.Literal(v.call.Title) + " wants to connect to " + connection.Resource + "."
	if question.turn != nil { // Stop withdraws the question, also that of a job
		var release func()
		ctx, release = question.turn.untilCancelled(ctx)
		defer release()
	}
	_, err := question.permit(ctx, question.shown, []permission.Need{connection})
	if question.unasked {
		err = errs.New(ErrDenied, "no rule allows %s, and nobody can be asked here", connection)
	} else if err != nil {
		err = errs.New(ErrDenied, "the user did not allow it")
	}
	if question.unasked || len(question.ids) > 0 {
		result := tool.Text("Allowed.")
		if err != nil {
			result = tool.Text("Refused: " + err.Error() + ".")
		}
		result.IsError = err != nil
		question.recordResult(ctx, result)
	}
	return err
}

// untilCancelled returns a context that also ends with the turn.
func (t *turn) untilCancelled(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(t.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
