package todo

import (
	"strings"
	"testing"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

type store struct{ plan []record.PlanEntry }

func (s *store) SetPlan(plan []record.PlanEntry) error {
	s.plan = plan
	return nil
}

func TestEntriesAreNormalized(t *testing.T) {
	s := &store{}
	w := &tool.Workspace{Secrets: func() []string { return []string{"hunter2"} }}
	_, err := tooltest.Call(t, New(w, s), nil, `{"todos":[{"content":"use\nhunter2","status":"In-Progress"},{"content":"test"}]}`)
	if got := Text(s.plan); err != nil || got != "- [in_progress] use [hidden]\n- [pending] test" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusedLists(t *testing.T) {
	for args, want := range map[string]string{
		`{}`: "must be a list",
		`{"todos":[` + strings.Repeat(`{"content":"a"},`, maxEntries) + `{"content":"a"}]}`: "at most 100",
		`{"todos":[{"content":"a"},{"content":"b","status":"maybe"}]}`:                      "entry 2",
	} {
		s := &store{}
		if _, err := tooltest.Call(t, New(&tool.Workspace{}, s), nil, args); err == nil || !strings.Contains(err.Error(), want) || s.plan != nil {
			t.Errorf("%.60s: got %v, want %q", args, err, want)
		}
	}
}
