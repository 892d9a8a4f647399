package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"weak"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/proc/proctest"
	"bulkhead/mcpsession"
)

func pidOf(l *lab, s *Session, server string) int {
	l.t.Helper()
	s.Tools(l.ctx)
	for _, candidate := range s.Servers() {
		if candidate.Name == server && candidate.PID != 0 {
			return candidate.PID
		}
	}
	l.t.Fatalf("%s is not running: %v", server, s.Servers())
	return 0
}

func TestDeleteReleasesTheWholeFamily(t *testing.T) {
	l := newLab(t)
	parent, other := l.session(l.server("ctx", "parent")), l.session(l.server("ctx", "other"))
	child, err := l.Create(l.ctx, CreateOptions{ParentID: parent.ID(), Attachment: Attachment{Servers: []mcpsession.Definition{l.server("own", "child")}}})
	l.must(err)
	if got := pidOf(l, child, "ctx"); got != pidOf(l, parent, "ctx") || child.Servers()[0].Owner != "parent" || len(parent.Servers()) != 1 {
		t.Errorf("the child sees %v, and its parent %v", child.Servers(), parent.Servers())
	}
	family := []int{pidOf(l, parent, "ctx"), pidOf(l, child, "own")}
	from, script := l.start(child, scripted.Call("ctx_big", ""), scripted.Hang(""))
	_, err = script.Await(l.ctx, 2)
	l.must(err)

	l.must(l.Delete(l.ctx, parent.ID()))
	for _, pid := range family {
		if proctest.Alive(pid) {
			t.Errorf("process %d outlived Delete", pid)
		}
	}
	if events := l.until(child, from, EventTurnEnded); events[len(events)-1].End.Reason != StopCancelled {
		t.Errorf("the child's turn ended with %v", events[len(events)-1].End)
	}
	for _, id := range []string{parent.ID(), child.ID()} {
		if _, err := l.Info(l.ctx, id); !errors.Is(err, ErrNoSession) {
			t.Errorf("Info after Delete: %v", err)
		}
		if _, err := os.Stat(l.store.Folder(id)); err == nil {
			t.Errorf("the folder of %s is left", id)
		}
	}
	if !proctest.Alive(pidOf(l, other, "ctx")) {
		t.Error("another session's server ended")
	}
}

func TestMoveReleasesServers(t *testing.T) {
	l := newLab(t)
	s, elsewhere := l.session(l.server("ctx", "alpha")), t.TempDir()
	pid := pidOf(l, s, "ctx")
	l.turn(s)
	l.must(l.Move(l.ctx, s.ID(), elsewhere))
	if proctest.Alive(pid) {
		t.Error("the server outlived Move")
	}
	s, err := l.Open(l.ctx, s.ID(), Attachment{})
	l.must(err)
	if _, requests := l.turn(s); !strings.Contains(requests[0].Last().Text, elsewhere) {
		t.Errorf("the model was not told of the new folder: %s", requests[0].Last().Text)
	}
}

func TestAChildHasNoMoreRightsThanItsParentHasNow(t *testing.T) {
	l := newLab(t)
	parent := l.session()
	child, err := l.Create(l.ctx, CreateOptions{ParentID: parent.ID(), Config: ConfigPatch{Mode: new("full-access"), Tools: map[string]bool{"glob": true}}})
	l.must(err)
	l.must(parent.Configure(l.ctx, ConfigPatch{Tools: map[string]bool{"glob": false}}))
	_, requests := l.turn(child, scripted.Call("glob", `{"pattern":"*"}`), scripted.Call("write", `{"path":"a","content":"a"}`))
	for i, want := range []string{"in the parent session", "nobody can be asked"} {
		if got := requests[i+1].Results()[0].Text; !strings.Contains(got, want) {
			t.Errorf("result %d is %q, want %q in it", i, got, want)
		}
	}
	l.must(parent.Close())
	if _, err := l.Open(l.ctx, child.ID(), Attachment{}); !errors.Is(err, ErrClosed) {
		t.Errorf("opening a child without its parent: %v", err)
	}
}

// addTool gives a session one more built-in tool, whose calls run in parallel.
func addTool(s *Session, name string, run func(context.Context, tool.Runtime) (tool.Result, error)) {
	added := &tool.Tool{
		Tool: tool.Spec(name, "A test's tool.", `{"type":"object","properties":{}}`), Kind: tool.KindOther, Parallel: true,
		Prepare: tool.PrepareWith(func(struct{}) (*tool.Call, error) { return &tool.Call{Needs: tool.Harmless(name), Run: run}, nil }),
	}
	s.tools = toolset.NewCache(s.views, append(builtinTools(s), added))
}

func TestAPanicInAToolCostsOnlyItsCall(t *testing.T) {
	l := newLab(t)
	s := l.session()
	addTool(s, "broken", func(context.Context, tool.Runtime) (tool.Result, error) { panic("boom") })
	end, requests := l.turn(s, scripted.Reply{Calls: []scripted.ToolCall{{Name: "broken"}, {Name: "broken"}}})
	if got := requests[1].Results(); end.Reason != StopEndTurn || len(got) != 2 || !strings.Contains(got[1].Text, "boom") {
		t.Errorf("the turn ended with %v after %v", end, got)
	}
}

func TestRefusedArguments(t *testing.T) {
	l := newLab(t)
	s, file := l.session(), filepath.Join(l.dir, "file")
	l.must(os.WriteFile(file, nil, 0o600))
	create := func(a Attachment) error {
		_, err := l.Create(l.ctx, CreateOptions{Attachment: a})
		return err
	}
	prompt := func(blocks ...Block) error {
		_, err := s.Prompt(l.ctx, blocks...)
		return err
	}
	_, _, cursorErr := l.List(l.ctx, ListOptions{Cursor: "12.34x"})
	for want, err := range map[string]error{
		"absolute":        create(Attachment{Cwd: "here"}),
		"does not exist":  create(Attachment{Cwd: filepath.Join(l.dir, "gone")}),
		"not a folder":    create(Attachment{Cwd: l.dir, AdditionalDirs: []string{file}}),
		"no mode":         s.Configure(l.ctx, ConfigPatch{Mode: new("yolo")}),
		"nobody":          s.Configure(l.ctx, ConfigPatch{Model: new("nobody/m")}),
		"levels":          s.Configure(l.ctx, ConfigPatch{Effort: new("high")}),
		`"allow", "ask"`:  s.Configure(l.ctx, ConfigPatch{Permissions: []Rule{{Action: "bash", Effect: "permit"}}}),
		"at most 2000":    s.Configure(l.ctx, ConfigPatch{Permissions: make([]Rule, maxChoices+1)}),
		"is empty":        prompt(Text(" \n")),
		"cannot hold":     prompt(Block{Type: "video"}),
		"did not come fr": cursorErr,
	} {
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrInvalid that says %q", err, want)
		}
	}
	if got := jsonOf(s.Config()); got != `{"mode":"default"}` {
		t.Errorf("refused changes left %s", got)
	}
}

func TestRequestsAndSteeringLimits(t *testing.T) {
	l := newLab(t)
	s := l.session()
	if err := s.Steer(Text("early")); !errors.Is(err, ErrIdle) {
		t.Errorf("Steer with no turn: %v", err)
	}
	from, _ := l.start(s, scripted.Call("write", `{"path":"a","content":"a"}`))
	events := l.until(s, from, EventRequest)
	id := events[len(events)-1].Request.ID
	if _, err := s.Prompt(l.ctx, Text("again")); !errors.Is(err, ErrBusy) {
		t.Errorf("a second prompt: %v", err)
	}
	if err := s.Answer(id, Answer{Choice: Accept}); !errors.Is(err, ErrInvalid) || len(s.Requests()) != 1 {
		t.Errorf("a choice not on offer: %v", err)
	}
	for range 32 {
		l.must(s.Steer(Text("kept")))
	}
	if err := s.Steer(Text("too many")); !errors.Is(err, ErrBusy) {
		t.Errorf("Steer past the limit: %v", err)
	}
	s.Cancel()
	l.until(s, from, EventTurnEnded)
	if err := s.Answer(id, Answer{Choice: AllowOnce}); !errors.Is(err, ErrNoRequest) {
		t.Errorf("a late answer: %v", err)
	}
	if _, requests := l.turn(s); strings.Count(requests[0].Text(), "kept") != 32 {
		t.Errorf("messages that a cancelled turn had taken were lost: %s", requests[0].Text())
	}
}

func TestOutputLimits(t *testing.T) {
	l := newLab(t)
	s := l.session()
	addTool(s, "loud", func(_ context.Context, r tool.Runtime) (tool.Result, error) {
		for range 3000 {
			r.Output(strings.Repeat("é", 500))
		}
		return tool.Text(""), nil
	})
	from, _ := l.start(s, scripted.Call("loud", ""))
	live := 0
	for _, e := range l.until(s, from, EventTurnEnded) {
		if e.Type == EventToolOutput {
			live += len(e.Text)
		}
	}
	if live < maxLiveOutput || live > maxLiveOutput+100 {
		t.Errorf("%d bytes of live output, want %d and a note", live, maxLiveOutput)
	}
}

func TestARequestHasAtMost128Tools(t *testing.T) {
	l := newLab(t)
	s := l.session(l.server("ctx", "alpha", "-tools", "200"))
	l.must(s.Configure(l.ctx, ConfigPatch{Tools: map[string]bool{"execute": false}}))
	_, requests := l.turn(s)
	tools := s.Tools(l.ctx)
	if last := tools[len(tools)-1]; len(requests[0].Tools) != 128 || !strings.Contains(last.Reason, "128") {
		t.Errorf("%d tools offered, and the last listed is %+v", len(requests[0].Tools), last)
	}
}

func TestAClosedSessionKeepsNoMemory(t *testing.T) {
	l := newLab(t)
	var session weak.Pointer[Session]
	var messages weak.Pointer[history.Entry]
	func() {
		s := l.session(l.server("ctx", "alpha"))
		l.turn(s, scripted.Call("ctx_whoami", ""))
		session, messages = weak.Make(s), weak.Make(s.record.Entries()[0])
		l.must(s.Close())
	}()
	for session.Value() != nil || messages.Value() != nil { // its goroutines have only to return
		l.must(l.ctx.Err())
		runtime.GC()
	}
}

func TestAChildCannotSwitchOnItsParentsServer(t *testing.T) {
	l := newLab(t)
	l.must(os.WriteFile(filepath.Join(l.dir, ".mcp.json"), []byte(`{"mcpServers":{"ctx":{"command":`+jsonOf(l.server("", "project").Command)+`}}}`), 0o600))
	l.must(l.settings.Trust(l.dir, l.settings.Load(l.dir).Untrusted.Digest))
	parent := l.session()
	child, err := l.Create(l.ctx, CreateOptions{ParentID: parent.ID(), Config: ConfigPatch{Servers: map[string]bool{"ctx": true}}})
	l.must(err)
	_, err = child.CallTool(l.ctx, "ctx", "whoami", nil)
	l.must(err)
	l.must(parent.Configure(l.ctx, ConfigPatch{Servers: map[string]bool{"ctx": false}}))
	if _, err := child.CallTool(l.ctx, "ctx", "whoami", nil); !errors.Is(err, ErrNotConnected) {
		t.Errorf("got %v", err)
	}
}

func TestALargeResultOfAServerIsNotJournalledWhole(t *testing.T) {
	l := newLab(t)
	s := l.session(l.server("ctx", "alpha"))
	for size, whole := range map[int]bool{maxRawResult / 2: true, maxRawResult: false} {
		from, _ := l.start(s, scripted.Call("ctx_big", fmt.Sprintf(`{"bytes":%d}`, size)))
		events := l.until(s, from, EventToolResult)
		result := events[len(events)-1].Result
		if len(result.MCP) > 0 != whole || !strings.Contains(result.Content[0].Text, "the whole in") {
			t.Errorf("of %d bytes, the event has %d, and says %.100q", size, len(result.MCP), result.Content[0].Text)
		}
		l.until(s, from, EventTurnEnded)
	}
}
