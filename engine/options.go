package engine

import (
	"context"
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/config"
	"bulkhead/internal/rule"
)

// sandboxOffer is the subject under which the notifier remembers that the sandbox was offered.
const sandboxOffer = "sandbox offer"

// permissionQuestion is a call that the user must be asked about.
type permissionQuestion struct {
	s     *Session
	view  *view.View
	needs []permission.Need
	// place is set for a command, and says where it would run under another policy.
	place    func(*permission.Policy) (placement, error)
	decision permission.Decision
}

// offer is an Option with what choosing it does.
type offer struct {
	Option
	// allows says that the call may run.
	allows bool
	// remember, if set, stores what the answer means for later calls.
	remember func(context.Context) error
}

// offers lists the answers to the question. To add one, write a method that returns nil unless the answer would be
// honoured, and put it last: clients rely on the order of the first four.
func (q permissionQuestion) offers() []*offer {
	all := []*offer{
		{Option: Option{AllowOnce, "Allow"}, allows: true},
		q.allowAlways(),
		{Option: Option{RejectOnce, "Reject"}},
		q.rejectAlways(),
		q.allowInProject(),
		q.acceptEdits(),
		q.useSandbox(),
	}
	return slices.DeleteFunc(all, func(o *offer) bool { return o == nil })
}

// askPermission puts the question to the user, stores what the answer asks for, and reports whether the call may run.
func (v *invocation) askPermission(ctx context.Context, call ToolCall, needs []permission.Need, decision permission.Decision) (bool, error) {
	q := permissionQuestion{s: v.s, view: v.s.views.Current(), needs: needs, decision: decision}
	request := Request{Kind: RequestPermission, Call: &call, Message: v.message}
	if v.policy == nil && v.call != nil && v.call.Sandbox != nil {
		q.needs = v.placed.needs
		q.place = func(policy *permission.Policy) (placement, error) { return v.placeCall(policy, needs) }
		call.Title = v.s.views.Mask(v.placed.lead) + call.Title
		request.Message = v.s.views.Mask(v.placed.question)
	}
	offers := q.offers()
	for _, o := range offers {
		request.Options = append(request.Options, o.Option)
	}
	answer, err := v.ask(ctx, request)
	i := slices.IndexFunc(offers, func(o *offer) bool { return o.ID == answer.Choice })
	if err != nil || i < 0 {
		return false, err
	}
	chosen := offers[i]
	if chosen.remember != nil {
		if err := chosen.remember(ctx); err != nil {
			v.s.main.notices.send(LevelWarning, "Your answer holds for this call alone, because it could not be stored: %v", err)
		}
	}
	return chosen.allows, nil
}

func (q permissionQuestion) allowAlways() *offer {
	if !q.answeredBy(q.decision.Always) {
		return nil
	}
	return &offer{Option{AllowAlways, "Always allow " + q.decision.AlwaysLabel}, true, q.grantInSession(rule.Allow)}
}

func (q permissionQuestion) rejectAlways() *offer {
	if len(q.decision.Always) == 0 {
		return nil
	}
	return &offer{Option{RejectAlways, "Always reject " + q.decision.AlwaysLabel}, false, q.grantInSession(rule.Deny)}
}

func (q permissionQuestion) grantInSession(effect rule.Effect) func(context.Context) error {
	grants := slices.Clone(q.decision.Always)
	for i := range grants {
		grants[i].Effect = effect
	}
	return func(context.Context) error { return q.s.main.record.AddGrants(grants) }
}

// allowInProject needs an attended client. A host may pass questions on to its users, and one of them must not widen
// what the sessions of the others may do.
func (q permissionQuestion) allowInProject() *offer {
	if !q.view.Client.Attended || !q.view.UsesSaved() {
		return nil
	}
	grants := q.view.Policy().Prefixes(q.needs...)
	if !q.answeredBy(grants) {
		grants = q.decision.Always
		if !q.answeredBy(grants) {
			return nil
		}
	}
	save := func(context.Context) error { return q.s.project.Saved.Add(saved.Relative(grants, q.s.place.spec.Root)) }
	return &offer{Option{AllowProject, "Always allow " + permission.Label(grants) + " in this project"}, true, save}
}

func (q permissionQuestion) acceptEdits() *offer {
	edits := slices.ContainsFunc(q.needs, func(n permission.Need) bool { return n.Class == permission.Edit })
	if !edits || q.view.Mode() != permission.Default || !q.allowedBy(q.view.InMode(permission.AcceptEdits).Policy()) {
		return nil
	}
	return &offer{Option{AcceptEdits, "Accept all edits in this session"}, true, q.switchTo(permission.AcceptEdits)}
}

// useSandbox is offered once in a session, and never to a user who has chosen a mode in the settings. It changes their settings
// file, so it needs an attended client.
func (q permissionQuestion) useSandbox() *offer {
	mode := q.view.Mode()
	if q.place == nil || !q.view.Client.Attended || q.view.Settings.Mode != "" || mode != permission.Default && mode != permission.AcceptEdits {
		return nil
	}
	if q.s.main.notices.told(sandboxOffer) {
		return nil
	}
	policy := q.view.InMode(permission.Sandbox).Policy()
	placed, err := q.place(policy)
	if err != nil || placed.plan == nil || policy.Decide(placed.needs...).Effect != rule.Allow {
		return nil
	}
	q.s.main.notices.remember(sandboxOffer, "made")
	use := func(ctx context.Context) error {
		// The answer promises a wall, so it overrides any mode chosen while the question was open, but for the stricter one.
		if q.s.views.Current().Mode() != permission.Plan {
			if err := q.s.main.Configure(ctx, ConfigPatch{Mode: new(string(permission.Sandbox))}); err != nil {
				return err
			}
		}
		if err := config.SetMode(q.view.Paths.ConfigFile, string(permission.Sandbox)); err != nil {
			q.s.main.notices.send(LevelWarning, `New threads will not be in the sandbox mode until your settings have "mode": "sandbox". It could not be saved: %v`, err)
		}
		return nil
	}
	return &offer{Option{UseSandbox, "Run commands in a sandbox, unasked, from now on"}, true, use}
}

// switchTo changes the mode, unless the user has chosen another while the question was open.
func (q permissionQuestion) switchTo(mode permission.Mode) func(context.Context) error {
	return func(ctx context.Context) error {
		if q.s.views.Current().Mode() != q.view.Mode() {
			return nil
		}
		return q.s.main.Configure(ctx, ConfigPatch{Mode: new(string(mode))})
	}
}

// answeredBy reports whether the call would run unasked with those grants.
func (q permissionQuestion) answeredBy(grants []permission.Grant) bool {
	return len(grants) > 0 && q.allowedBy(q.view.Policy(grants...))
}

func (q permissionQuestion) allowedBy(policy *permission.Policy) bool {
	return policy.Decide(q.needs...).Effect == rule.Allow
}
