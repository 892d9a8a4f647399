package engine

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/proc"
	"bulkhead/internal/textfmt"
)

const (
	outsideLead = "Outside the sandbox, run "
	runsOutside = "Runs outside the sandbox, with all of your rights"
)

// placement says where a call runs, and what it needs there.
type placement struct {
	needs []permission.Need
	// plan is nil unless the call is a command that will be confined.
	plan *compartment.Plan
	// question, if set, is what the user must know beyond the command, when asked about it. lead says it in short before the
	// title, which is all that some editors show.
	lead, question string
	// failure says why a command that the mode would confine cannot be.
	failure error
}

// placeCall decides where the call runs under a policy. needs that are not the call's own, and calls other than commands, stay
// as they are.
func (v *invocation) placeCall(policy *permission.Policy, needs []permission.Need) (placement, error) {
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
		return v.placeWithoutWall(needs, err), nil
	}
	if request.Unconfined {
		return placement{needs: permission.Outside(needs), lead: outsideLead, question: request.Question(runsOutside + ".")}, nil
	}
	opened := slices.DeleteFunc(slices.Clone(request.Open), plan.Permits)
	p := placement{needs: append(permission.Behind(plan.Wall, needs), opened...), plan: plan}
	if len(opened) == 0 {
		return p, nil
	}
	var names []string
	for _, n := range opened {
		names = append(names, n.Action+" "+tool.OneLine(n.Resource))
	}
	p.lead = "With " + strings.Join(names, " and ") + " opened, run "
	p.question = request.Question("Opens in the sandbox, for this command:\n" + textfmt.Fence("", strings.Join(names, "\n")))
	p.plan, err = plan.Open(opened)
	if err != nil {
		return p, fmt.Errorf("that cannot be opened, so nothing was run: %w. Ask for a narrower path, or for unconfined", err)
	}
	return p, nil
}

// placeWithoutWall places a command that the mode would confine, and that cannot be. Once a confined command could have brought
// that about, say by making a file that a rule denies, only what allows "unconfined" lets the next one out.
func (v *invocation) placeWithoutWall(needs []permission.Need, cause error) placement {
	question := v.call.Sandbox.Question(runsOutside + ", since it cannot be confined: " + textfmt.Literal(cause.Error()) + ".")
	if v.s.compartment.HasWritten() {
		return placement{needs: permission.Outside(needs), lead: outsideLead, question: question, failure: cause}
	}
	return placement{needs: permission.WithoutWall(needs), lead: outsideLead, question: question, failure: cause}
}

// placeReading confines a command that only reads, in a mode that confines no other.
func (v *invocation) placeReading(policy *permission.Policy, needs []permission.Need) placement {
	if v.call.Sandbox.Unconfined || len(v.call.Sandbox.Open) > 0 || !policy.OnlyReads(needs) {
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
	return v.placed.plan.Start(spec, connections{v.s, v.call.Title})
}
