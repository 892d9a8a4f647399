package e2e

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
)

func TestSubagentsRunTogetherOnTheirParentsServers(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Zed())
	answer(ed, editor.AllowAlways)
	s := w.Open(ed, w.Server("ctx", "alpha"))
	var both sync.WaitGroup
	both.Add(2)
	meet := scripted.Func(func(*scripted.Request) scripted.Reply {
		both.Done()
		both.Wait()
		return scripted.Call("ctx_whoami", "")
	})
	first, one := task(w, "", meet, scripted.Say("One."))
	second, two := task(w, "", meet, scripted.Say("Two."))
	turn := w.Turn(s, calls(first, second))

	equal(t, "answers", resultOf(one, 0)+" "+resultOf(two, 0), "answered-by-alpha answered-by-alpha")
	equal(t, "servers started", len(w.Entries("alpha", "start")), 1)
	equal(t, "reports", len(turn.Requests[1].Results()), 2)
	equal(t, "requests", len(ed.Permissions()), 1)
	equal(t, "asked in", ed.Permissions()[0].SessionID, s.ID)
	lacks(t, turn.Updates.Text(), "One.")
	page, err := ed.List(acp.ListSessionsRequest{})
	w.Must(err)
	equal(t, "sessions listed", len(page.Sessions), 1)
}

func TestASubagentHasNoMoreRightsThanItsParent(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.config/bulkhead/agents/bold.md", "---\ndescription: Bold.\ntools:\n  bash: true\npermission:\n  edit: allow\n---\nBe bold.")
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)
	w.Must(s.SetTools(map[string]bool{"bash": false}))
	delegate, bold := task(w, "bold", bash("mkdir made"), write("a.txt"))
	w.Turn(s, calls(delegate))
	has(t, bold.Requests()[0].System, "Be bold.")
	equal(t, "bash offered", slices.Contains(bold.Requests()[0].ToolNames(), "bash"), false)
	has(t, resultOf(bold, 0), "not available")
	has(t, resultOf(bold, 1), "rejected")

	w.Must(s.SetTools(map[string]bool{}))
	w.Must(s.SetMode("full-access"))
	delegate, _ = task(w, "explore", write("a.txt"), bash("mkdir made"))
	w.Turn(s, calls(delegate))
	equal(t, "changed anything", exists(w, "a.txt") || exists(w, "made"), false)
}

func TestSubagentsStopWithTheirParent(t *testing.T) {
	w := newWorld(t)
	s := w.Open(w.Launch(editor.Plain()))
	inner, grandchild := task(w, "", scripted.Hang(""))
	outer, _ := task(w, "", calls(inner))
	running := w.Start(s, calls(outer))
	request, err := grandchild.Await(w.Context(), 1)
	w.Must(err)
	equal(t, "task offered at the limit of depth", slices.Contains(request.ToolNames(), "task"), false)
	w.Must(s.Cancel())
	equal(t, "stop reason", running.End().StopReason, "cancelled")
	<-request.Gone
	equal(t, "the next turn", w.Turn(s).StopReason, "end_turn")
}

func TestSubagentsAndForksReadSavedOutput(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	w.Turn(s, scripted.Call("ctx_big", ""))
	saved, err := filepath.Glob(filepath.Join(w.Data, "sessions", "*", "output", "*"))
	w.Must(err)
	fork, err := ed.Fork(s.ID, w.Project)
	w.Must(err)
	for _, s := range []*editor.Session{s, fork} {
		delegate, child := task(w, "explore", call("read", JSON{"path": saved[0], "offset": 77, "limit": 1}))
		w.Turn(s, calls(delegate))
		has(t, resultOf(child, 0), "77")
	}
	equal(t, "requests, with that for the tool", len(ed.Permissions()), 1)
}
