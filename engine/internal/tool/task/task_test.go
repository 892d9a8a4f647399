package task

import (
	"context"
	"strings"
	"testing"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

type runtime struct{ tool.Runtime }

func (runtime) RunSubagent(_ context.Context, task Task) (string, error) {
	return task.Agent.Name + "|" + task.Title + "|" + task.Prompt, nil
}

func newTool() *tool.Tool {
	library := &knowledge.Library{Agents: []knowledge.Agent{{Name: "explore"}, {Name: "general"}}}
	return New(&tool.Workspace{}, func() *knowledge.Library { return library })
}

func TestWhichAgentGetsTheTask(t *testing.T) {
	for args, want := range map[string]string{
		`{"prompt":"Find it."}`: "general|Find it.|Find it.",
		`{"prompt":"Find it.","description":"Search","agent":"Explore"}`: "explore|Search|Find it.",
	} {
		if got, err := tooltest.Call(t, newTool(), runtime{}, args); err != nil || got != want {
			t.Errorf("%s: got %q, %v", args, got, err)
		}
	}
	if _, err := tooltest.Call(t, newTool(), runtime{}, `{"prompt":"x","agent":"wizard"}`); err == nil || !strings.Contains(err.Error(), "- explore\n- general") {
		t.Errorf("an unknown agent: %v", err)
	}
}

func TestSubagentsHaveALimitOfDepth(t *testing.T) {
	unavailable := newTool().Unavailable
	if unavailable(tool.Situation{Depth: maxDepth - 1}) != "" || unavailable(tool.Situation{Depth: maxDepth}) == "" {
		t.Error("the limit is not at maxDepth")
	}
}
