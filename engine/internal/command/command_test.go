package command

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/undo"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/view/viewtest"
	"bulkhead/mcpsession"
)

// answer collects what a command says.
type answer struct{ strings.Builder }

func (a *answer) Say(format string, args ...any) { fmt.Fprintf(a, format, args...) }

func (a *answer) want(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(a.String(), part) {
			t.Errorf("%q is missing from:\n%.2000s", part, a)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]*Line{
		"/undo":                {Name: "undo"},
		" /compact\n the API ": {"compact", "the API"},
		"see /undo":            nil,
	} {
		if got := Parse(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAFileCannotReplaceABuiltinCommand(t *testing.T) {
	server := viewtest.Server("my db")
	server.Prompts = []mcpsession.Prompt{{Name: "report"}}
	v := viewtest.New(t, server)
	v.Library.Commands = []knowledge.Command{{Name: "review"}, {Name: "undo", Description: "a file's"}}
	if got := len(List(v)); got != len(builtins())+2 {
		t.Errorf("%d commands", got)
	}
	for _, name := range []string{"UNDO", "review", "my_db:report"} {
		if c, found := Find(v, name); !found || c.Description == "a file's" {
			t.Errorf("%s: found %+v", name, c)
		}
	}
}

type fakeToolsTurn struct {
	answer
	tools *toolset.Set
}

func (f *fakeToolsTurn) Tools() *toolset.Set { return f.tools }

func TestToolsListsALimitedNumberOfEachServer(t *testing.T) {
	var names []string
	for i := range maxListed + 5 {
		names = append(names, fmt.Sprint("t", i))
	}
	v := viewtest.New(t, viewtest.Server("empty"), viewtest.Server("large", names...))
	v.Settings.Tools = map[string]bool{"large_t0": false}
	turn := &fakeToolsTurn{tools: toolset.Build(v, nil)}
	showTools(turn)
	turn.want(t, "| `large_t0` | large | not available: switched off", "| none | empty |", "| … | large | more are not shown |")
	if rows := strings.Count(turn.String(), "| large |"); rows != maxListed+1 {
		t.Errorf("%d rows", rows)
	}
}

type fakePermissionsTurn struct {
	answer
	view   *view.View
	forgot bool
}

func (f *fakePermissionsTurn) View() *view.View { return f.view }

func (f *fakePermissionsTurn) ForgetGrants() error {
	f.forgot = true
	return nil
}

func (f *fakePermissionsTurn) RemoveSaved([]permission.Grant) error { return f.ForgetGrants() }

func TestOnlyAPersonForgetsAnswers(t *testing.T) {
	for _, attended := range []bool{false, true} {
		for _, args := range []string{"Forget", "remove 1", "remove all"} {
			turn := &fakePermissionsTurn{view: viewtest.New(t)}
			turn.view.Client.Attended = attended
			turn.view.Saved.Grants = []permission.Grant{{Action: "bash"}}
			if err := permissions(turn, args); err != nil || turn.forgot != attended {
				t.Errorf("%s, attended %v: forgot %v, %v", args, attended, turn.forgot, err)
			}
		}
	}
}

type fakePromptTurn struct{ answer }

func (*fakePromptTurn) GetPrompt(mcptool.Server, string, map[string]string) ([]mcpsession.PromptMessage, error) {
	return []mcpsession.PromptMessage{{Role: "assistant", Content: mcpsession.Content{Type: "text", Text: "I agree."}}}, nil
}

func TestAServersPromptIsTheUsersAndKeepsWhatWasTyped(t *testing.T) {
	parts, err := serverPrompt{}.get(&fakePromptTurn{}, "and be brief")
	if err != nil || len(parts) != 2 || parts[0].Text != "[assistant]\nI agree." || parts[1].Text != "and be brief" {
		t.Errorf("got %+v, %v", parts, err)
	}
}

type fakeUndoTurn struct {
	undoTurn
	answer
	report      undo.Report
	note        string
	historyBack bool
}

func (f *fakeUndoTurn) Say(format string, args ...any) { f.answer.Say(format, args...) }
func (*fakeUndoTurn) Shorten(path string) string       { return path }

func (f *fakeUndoTurn) Note(text string) error {
	f.note = text
	return nil
}

func (f *fakeUndoTurn) run(t *testing.T) {
	direction := Direction{
		Next:         func() (*record.Checkpoint, error) { return &record.Checkpoint{Prompt: "fix it"}, nil },
		RestoreFiles: func(context.Context, undo.Changes) (undo.Report, error) { return f.report, nil },
		RestoreHistory: func(_ *record.Checkpoint, note string) error {
			f.historyBack = true
			return f.Note(note)
		},
	}
	if err := (restorer{f, direction, "undo", "Took back %s."}).run(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
}

func TestUndoTellsTheModelOfFilesThatItsHistoryDoesNotExplain(t *testing.T) {
	report := undo.Report{Restored: []string{"restored.go"}, Left: []undo.Left{{Path: "left.go", Reason: "you changed it"}}}
	whole := &fakeUndoTurn{report: report}
	whole.run(t)
	whole.want(t, "Took back fix it.", "- restored.go", "- left.go: you changed it")
	if !whole.historyBack || !strings.HasSuffix(whole.note, ": left.go") {
		t.Errorf("after a whole undo: history back %v, note %q", whole.historyBack, whole.note)
	}

	report.Stopped = true
	stopped := &fakeUndoTurn{report: report}
	stopped.run(t)
	stopped.want(t, "Type /undo again")
	if stopped.historyBack || !strings.HasSuffix(stopped.note, ": restored.go") {
		t.Errorf("after a stopped undo: history back %v, note %q", stopped.historyBack, stopped.note)
	}
}
