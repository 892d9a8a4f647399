package toolset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/view/viewtest"
	"bulkhead/internal/rule"
)

func builtin(name string, kind tool.Kind) *tool.Tool {
	return &tool.Tool{Tool: tool.Spec(name, "", `{"type":"object"}`), Kind: kind}
}

func offered(s *Set) (names []string) {
	for _, t := range s.Offered {
		names = append(names, t.Name)
	}
	return names
}

func wantOffered(t *testing.T, s *Set, want ...string) {
	t.Helper()
	if got := offered(s); !slices.Equal(got, want) {
		t.Errorf("offered %q, want %q", got, want)
	}
}

func TestEachMissingToolHasItsReason(t *testing.T) {
	useless := builtin("useless", tool.KindOther)
	useless.Unavailable = func(in tool.Situation) string { return tool.Unless(in.Available("edit"), "edit is not available") }
	server := viewtest.Server("db", "query", "drop", "widget")
	server.Tools[0].ReadOnly = true
	server.Tools[2].ReadOnly, server.Tools[2].AppOnly = true, true
	parent := viewtest.New(t, server)
	parent.Settings.Permissions = []rule.Rule{{Action: "fetch", Effect: rule.Deny}}
	v := viewtest.Under(t, parent, view.Subagent)
	v.Choices.Agent = record.Agent{ReadOnly: true, Tools: map[string]bool{"bash": false}}

	s := Build(v, []*tool.Tool{
		builtin("read", tool.KindRead), builtin("edit", tool.KindEdit), builtin("bash", tool.KindExecute), builtin("fetch", tool.KindFetch), useless,
	})
	wantOffered(t, s, "read", "db_query")
	for name, reason := range map[string]string{
		"edit": "read-only", "db_drop": "read-only", "bash": "the agent's definition", "fetch": "denies it",
		"useless": "edit is not available", "db_widget": "MCP App",
	} {
		if _, err := s.ForModel(name); !errors.Is(err, errs.ErrDenied) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", name, err, reason)
		}
		if _, err := s.ForHost(name); (err == nil) != (name == "db_widget") {
			t.Errorf("%s, for a host: %v", name, err)
		}
	}
	if _, err := s.ForModel("db_querry"); !errors.Is(err, errs.ErrNoTool) || !strings.Contains(err.Error(), "Did you mean db_query?") {
		t.Errorf("a misspelled name: %v", err)
	}
}

func TestARenamedToolKeepsTheSwitchOfItsPlainName(t *testing.T) {
	v := viewtest.New(t, viewtest.Server("my db", "run.sql"))
	v.Settings.Tools = map[string]bool{"my db_run.sql": false}
	if entry := Build(v, nil).OfServer("my db", "run.sql"); entry.Available || entry.Name == "my db_run.sql" {
		t.Errorf("got %+v", entry.Info)
	}
}

func manyTools(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("tool", i))
	}
	return names
}

func TestTheLargestServerGoesBehindScripts(t *testing.T) {
	v := viewtest.New(t, viewtest.Server("large", manyTools(directTools)...), viewtest.Server("small", "ping"))
	s := Build(v, []*tool.Tool{builtin("execute", tool.KindOther)})
	wantOffered(t, s, "execute", "small_ping")
	if !s.Named("large_tool0").CodeMode || !strings.Contains(s.Offered[0].Description, "large") {
		t.Errorf("execute is described as %q", s.Offered[0].Description)
	}
}

func TestARequestHasALimitOfTools(t *testing.T) {
	s := Build(viewtest.New(t, viewtest.Server("large", manyTools(maxOffered+1)...)), nil)
	if last := s.Entries[maxOffered]; len(s.Offered) != maxOffered || last.Available {
		t.Errorf("%d are offered, and the last is %+v", len(s.Offered), last.Info)
	}
}

func TestASmallWindowDescribesOnlyWhatIsOfUse(t *testing.T) {
	job := builtin("job", tool.KindOther)
	job.WorthDescribing = func(in tool.Situation) bool { return in.Jobs }
	builtins := []*tool.Tool{builtin("read", tool.KindRead), job}
	v := viewtest.New(t)
	wantOffered(t, Build(v, builtins), "read", "job")

	v.Model.Small = true
	s := Build(v, builtins)
	wantOffered(t, s, "read")
	if _, err := s.ForModel("job"); err != nil {
		t.Errorf("a tool that is not described cannot be called: %v", err)
	}
	v.Jobs = true
	wantOffered(t, Build(v, builtins), "read", "job")
}
