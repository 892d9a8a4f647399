package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

const permissionsUsage = "forget | remove NUMBER | remove all"

type permissionsTurn interface {
	speaker
	View() *view.View
	ForgetGrants() error
	// RemoveSaved drops answers that are saved for the project.
	RemoveSaved([]permission.Grant) error
}

func permissionsCommand() Command {
	return Command{
		Name: "permissions", Description: "Show the rules and the \"always\" answers, or drop answers", Hint: permissionsUsage,
		Run: func(_ context.Context, t Turn, args string) ([]model.Part, error) { return nil, permissions(t, args) },
	}
}

func permissions(t permissionsTurn, args string) error {
	words := strings.Fields(strings.ToLower(args))
	var err error
	switch {
	case len(words) == 0:
	case !t.View().Client.Attended:
		// When a host drives the session, the prompt comes from the host's user, who may not change what others have allowed.
		err = errors.New("here /permissions can only list")
	case len(words) == 1 && words[0] == "forget":
		t.Say("This session's \"always\" answers are forgotten.")
		if len(t.View().Saved.Grants) > 0 {
			t.Say(" Those saved for the project stay until `/permissions remove all`.")
		}
		return t.ForgetGrants()
	case len(words) > 1 && words[0] == "remove":
		err = removeSaved(t, words[1:])
	default:
		err = errors.New("after /permissions, write " + permissionsUsage)
	}
	if err != nil {
		t.Say("That did not work: %v.\n\n", err)
	}
	listPermissions(t)
	return nil
}

// removeSaved drops the project's answers with those numbers, or all of them.
func removeSaved(t permissionsTurn, which []string) error {
	saved := t.View().Saved.Grants
	if len(saved) == 0 {
		return errors.New("no answer is saved for this project")
	}
	unwanted := saved
	if len(which) > 1 || which[0] != "all" {
		unwanted = nil
		for _, word := range which {
			number, err := strconv.Atoi(word)
			if err != nil || number < 1 || number > len(saved) {
				return fmt.Errorf("there is no saved answer %.40q: write a number from the list, or \"all\"", word)
			}
			unwanted = append(unwanted, saved[number-1])
		}
	}
	if err := t.RemoveSaved(unwanted); err != nil {
		return err
	}
	t.Say("Removed from this project:\n%s\n\n", textfmt.Fence("", textfmt.List(unwanted, describeGrant)))
	return nil
}

func listPermissions(t permissionsTurn) {
	v := t.View()
	policy := v.Policy()
	t.Say("Mode: %s.\n", policy.Mode)
	if len(policy.Rules) > 0 {
		t.Say("\nRules, of which the last match wins:\n%s\n", textfmt.Fence("", textfmt.List(policy.Rules, rule.Rule.String)))
	}
	if grants := v.Choices.Grants; len(grants) > 0 {
		t.Say("\n\"Always\" answers, which `/permissions forget` drops:\n%s\n", textfmt.Fence("", textfmt.List(grants, describeGrant)))
	}
	if len(v.Saved.Grants) > 0 {
		var lines []string
		for i, g := range v.Saved.Grants {
			lines = append(lines, fmt.Sprintf("%d. %s", i+1, describeGrant(g)))
		}
		t.Say("\nSaved for this project, until `/permissions remove NUMBER` or `/permissions remove all`:\n%s\n", textfmt.Fence("", strings.Join(lines, "\n")))
	}
	if v.Saved.Problem != "" {
		t.Say("\n%s\n", v.Saved.Problem)
	}
}

func describeGrant(g permission.Grant) string { return g.Rule().String() }
