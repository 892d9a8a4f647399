package facts

import (
	"strings"
	"testing"

	"bulkhead/engine/internal/overview"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/view/viewtest"
)

func inputOf(t *testing.T, v *view.View) Input {
	place := overview.Start(t.Context(), overview.Options{Dir: v.Dir, Visible: func(string) bool { return true }})
	t.Cleanup(place.Close)
	return Input{Tools: toolset.Build(v, nil), Overview: place, Mask: strings.NewReplacer("hunter2", "[hidden]").Replace}
}

func textOf(facts record.Facts, key string) string {
	for _, fact := range facts.List {
		if fact.Key == key {
			return fact.Text
		}
	}
	return ""
}

func TestOnlyAServerInUseGivesInstructions(t *testing.T) {
	used, unused := viewtest.Server("a", "query"), viewtest.Server("b", "query")
	used.Instructions = "hunter2 " + strings.Repeat("x", 2*maxInstructions)
	unused.Instructions = "Use me."
	v := viewtest.New(t, used, unused)
	v.Settings.Tools = map[string]bool{"b_*": false}
	in := inputOf(t, v)
	keyA, keyB := serverPrefix+`"a"`, serverPrefix+`"b"`

	step := BeforeStep(in)
	if got := textOf(step, keyA); !strings.HasPrefix(got, "[hidden] x") || len(got) > maxInstructions+100 {
		t.Errorf("%d bytes of instructions begin with %.20q", len(got), got)
	}
	if textOf(step, keyB) != "" || !step.Withdrawn(keyB) {
		t.Error("the instructions of a server that is switched off still hold")
	}
	if prompt := BeforePrompt(in); textOf(prompt, keyA) != "" || prompt.Withdrawn(keyA) {
		t.Error("a server's instructions are judged before it has started")
	}
}

func TestModeAndUser(t *testing.T) {
	parent := viewtest.New(t)
	parent.Choices.Config.Mode = string(permission.Plan)
	subagent := viewtest.Under(t, parent, view.Subagent)
	subagent.Client.Permissions = true
	for v, want := range map[*view.View]string{parent: prompts.Plan + prompts.Unattended, subagent: prompts.ReadOnly + prompts.AttendedSubagent} {
		facts := BeforePrompt(inputOf(t, v))
		if got := textOf(facts, "Mode") + textOf(facts, "User"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
