package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/worktree"
	"bulkhead/internal/rule"
)

// disk is a store with one session in it.
type disk struct {
	t     *testing.T
	store *store.Store
}

func newDisk(t *testing.T) disk {
	d := disk{t, store.New(t.TempDir())}
	t.Cleanup(func() { d.must(d.store.Close()) })
	_, err := d.store.Create(store.Session{ID: "ses", Cwd: "/project", State: NewState(Config{Mode: "default"}, Agent{}, worktree.Spec{})})
	d.must(err)
	return d
}

func (d disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d disk) open(project string) *Record {
	row, err := Find(d.store, "ses")
	d.must(err)
	r, err := Open(d.store, row, Options{Dir: project, Project: project, Log: zap.NewNop()})
	d.must(err)
	d.t.Cleanup(func() { d.must(r.Close()) })
	return r
}

func (d disk) acquire(project string) *Record {
	r := d.open(project)
	d.must(r.Acquire())
	d.must(r.LoadHistory())
	return r
}

func (d disk) begin(r *Record, text string) *Turn {
	turn := r.NewTurn()
	prompt := Prompt{Summary: text, Parts: []model.Part{model.Text(text)}, Facts: noFacts()}
	_, err := turn.Begin(Event{Type: typeTurnStarted}, &prompt, true)
	d.must(err)
	return turn
}

func (d disk) play(r *Record, prompt, reply string) {
	turn := d.begin(r, prompt)
	_, err := r.AddReply(model.Message{Parts: []model.Part{model.Text(reply)}}, 0, Window{})
	d.must(err)
	turn.End("end_turn", Event{Type: typeTurnEnded}, func() {})
}

func (d disk) wantHistory(r *Record, want ...string) {
	d.t.Helper()
	var got []string
	for _, m := range r.Messages() {
		got = append(got, m.Text())
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		d.t.Errorf("the history is %q, want %q", got, want)
	}
}

func (d disk) eventTypes(r *Record) (types []string) {
	for e, err := range r.Read(d.t.Context(), 0) {
		d.must(err)
		types = append(types, e.Type)
	}
	return types
}

func noFacts() Facts { return Facts{Withdrawn: func(string) bool { return true }} }

func TestOnlyOneRecordWrites(t *testing.T) {
	d := newDisk(t)
	first, second := d.acquire("/project"), d.open("/project")
	if err := second.Acquire(); !errors.Is(err, errs.ErrLocked) {
		t.Fatalf("a second Acquire gave %v", err)
	}
	d.must(second.Emit(Event{Type: "notice"}))
	d.must(first.Configure(func(Config) Config { return Config{Mode: "plan"} }))
	d.must(first.Close())

	d.must(second.Acquire())
	if got := d.eventTypes(second); !slices.Equal(got, []string{typeConfig}) || second.Choices().Config.Mode != "plan" {
		t.Errorf("after taking over, the events are %q and the choices %+v", got, second.Choices())
	}
}

func TestAcquireClosesWhatWasLeftOpen(t *testing.T) {
	d := newDisk(t)
	crashed := d.acquire("/project")
	d.begin(crashed, "go")
	d.must(crashed.Emit(
		Event{Type: typeToolCall, CallID: "done"}, Event{Type: typeToolResult, CallID: "done"},
		Event{Type: typeToolCall, CallID: "open"}, Event{Type: typeRequest, RequestID: "question"},
	))
	d.must(crashed.Close())

	r := d.acquire("/project")
	if got := d.eventTypes(r)[5:]; !slices.Equal(got, []string{typeRequestEnded, typeToolResult, typeTurnEnded}) {
		t.Errorf("the journal goes on with %q", got)
	}
	d.wantHistory(r, "go", "interrupted")
	d.must(r.Close())
	if got := d.eventTypes(d.acquire("/project")); len(got) != 8 {
		t.Errorf("a second Acquire closed things again: %q", got)
	}
}

func TestGrantsStayInTheirProject(t *testing.T) {
	d := newDisk(t)
	r := d.acquire("/project")
	before := r.Choices()
	d.must(r.AddGrants([]permission.Grant{{Effect: rule.Allow, Action: "bash", Resource: "make"}}))
	d.must(r.Close())
	if len(before.Grants) != 0 {
		t.Error("earlier choices were changed in place")
	}
	for project, want := range map[string]int{"/project": 1, "/other": 0} {
		if got := len(d.open(project).Choices().Grants); got != want {
			t.Errorf("%d grants in %s, want %d", got, project, want)
		}
	}
}

func TestUndoAndRedo(t *testing.T) {
	d := newDisk(t)
	r := d.acquire("/project")
	d.play(r, "one", "first")
	d.play(r, "two", "second")
	d.must(r.SetPlan([]PlanEntry{{"a step", "pending"}}))

	c, err := r.NextUndo()
	d.must(err)
	d.must(r.Undo(c, "", Window{}))
	d.wantHistory(r, "one", "first")
	if c.Prompt != "two" || len(r.Plan()) != 0 {
		t.Errorf("undid %q, which left the plan %v", c.Prompt, r.Plan())
	}
	d.must(r.Close())

	r = d.acquire("/project")
	c, err = r.NextRedo()
	d.must(err)
	d.must(r.Redo(c, "", Window{}))
	d.wantHistory(r, "one", "first", "two", "second")
	c, err = r.NextRedo()
	if c != nil || err != nil || len(r.Plan()) != 1 {
		t.Errorf("after the redo: %v, %v, and the plan %v", c, err, r.Plan())
	}
}

func TestSteering(t *testing.T) {
	d := newDisk(t)
	r := d.acquire("/project")
	turn := d.begin(r, "go")
	steer := func(text string, complete func() []model.Part) (bool, error) {
		return turn.Steer(t.Context(), Steering{Parts: []model.Part{model.Text(text)}, Complete: complete}, Event{Type: "steered"})
	}
	_, err := steer("a stand-in", func() []model.Part { return []model.Part{model.Text("the picture")} })
	d.must(err)
	if waiting := turn.CloseSteering(); !waiting {
		t.Error("the turn may end though a message waits")
	}
	d.must(turn.PrepareStep(noFacts(), ""))
	d.wantHistory(r, "go", "the picture")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	if taken, err := turn.Steer(stopped, Steering{}, Event{Type: "steered"}); taken || err != nil {
		t.Errorf("after Stop: %v, %v", taken, err)
	}
	for range maxSteering {
		_, err := steer("more", nil)
		d.must(err)
	}
	if _, err := steer("too many", nil); !errors.Is(err, errs.ErrBusy) {
		t.Errorf("past the limit: %v", err)
	}
	d.must(turn.PrepareStep(noFacts(), ""))
	turn.CloseSteering()
	if taken, err := steer("too late", nil); taken || err != nil {
		t.Errorf("after CloseSteering: %v, %v", taken, err)
	}
}

func TestDropKeepsEarlierTurns(t *testing.T) {
	d := newDisk(t)
	r := d.acquire("/project")
	d.play(r, "one", "first")
	d.must(d.begin(r, "refused").Drop([]string{"files may have changed"}, Event{Type: "notice"}))
	d.wantHistory(r, "one", "first", "files may have changed")
}

func TestAForkNamesItsLatestOriginals(t *testing.T) {
	row := store.Session{State: NewState(Config{}, Agent{}, worktree.Spec{})}
	for i := range keptOriginals + 2 {
		row.ID = fmt.Sprint(i)
		state, err := ForkState(row)
		if err != nil {
			t.Fatal(err)
		}
		row.State = state
	}
	st, err := decodeState(row.State)
	if got := strings.Join(st.ForkedFrom, ""); err != nil || got != "23456789" {
		t.Errorf("got %q, %v", got, err)
	}
}
