package command

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

type sandboxTurn interface {
	speaker
	View() *view.View
	Compartment() *compartment.Compartment
}

func sandboxCommand() Command {
	return Command{
		Name: "sandbox", Description: "Show what confines commands, and what it has refused",
		Run: func(_ context.Context, t Turn, _ string) ([]model.Part, error) {
			sandbox(t)
			return nil, nil
		},
	}
}

func sandbox(t sandboxTurn) {
	status := t.Compartment().Status()
	if status.Unavailable != nil {
		t.Say("Commands cannot be confined on this machine, so in the sandbox mode they ask: %v.\n", status.Unavailable)
		return
	}
	t.Say("Tier: **%s**. %s\n", status.Tier.Kind, sandboxUse(t))
	if status.Tier.Demoted != "" {
		t.Say("\nA better tier cannot be had (%s).\n", status.Tier.Demoted)
	}
	t.Say("\nEnforced:\n%s\n\nNot enforced:\n%s\n", textfmt.List(status.Tier.Enforces(), textfmt.Literal), textfmt.List(status.Tier.Lacks(), textfmt.Literal))
	if len(status.Forwards) > 0 {
		t.Say("\nForwarded ports:\n%s\n", textfmt.List(status.Forwards, func(f compartment.Forward) string {
			return fmt.Sprintf("%d is at http://127.0.0.1:%d", f.Inside, f.Outside)
		}))
	}
	if len(status.Refused) == 0 {
		t.Say("\nNothing has been refused in this thread.\n")
		return
	}
	t.Say("\nRefused lately. To allow one, add its rule to `permissions` in your settings:\n%s\n", textfmt.Fence("json", rulesAsJSON(status.Refused, "")))
}

// sandboxUse says which of the session's commands are confined.
func sandboxUse(t sandboxTurn) string {
	policy := t.View().Policy()
	confinement := policy.Confinement()
	if confinement == permission.Unconfined {
		return fmt.Sprintf("In the mode %s, it holds only the commands that run unasked because they just read.", policy.Mode)
	}
	if _, err := t.Compartment().Plan(policy, confinement); err != nil {
		return fmt.Sprintf("This thread's commands cannot be confined, so they ask: %v.", err)
	}
	if confinement == permission.Reading {
		return "This thread's commands run in it, read-only."
	}
	return "This thread's commands run in it."
}

// rulesAsJSON returns rules as the items of a list in the settings, one to a line.
func rulesAsJSON(rules []rule.Rule, indent string) string {
	lines := make([]string, len(rules))
	for i, r := range rules {
		text, _ := json.Marshal(r) // strings always encode
		lines[i] = indent + string(text)
	}
	return strings.Join(lines, ",\n")
}
