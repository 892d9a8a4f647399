package httpapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"bulkhead/engine"
	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/proc/proctest"
)

// Each session has its own server named db: one in ten a process, and the others one URL with a token each.
func TestLoad(t *testing.T) {
	sessions, turns := 200, 10
	// The race detector makes each session ten times the work, so it gets a tenth of them.
	if info, _ := debug.ReadBuildInfo(); testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		sessions = 20
	}
	journal := filepath.Join(t.TempDir(), "journal")
	inner := identity.Handler(identity.Options{Journal: journal})
	// The server answers with the name of the token's owner. The token itself would be masked, and all look the same.
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), "token-of-", "", 1))
		inner.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	h := newHost(t, setup{})
	h.model.Handle(func(r *scripted.Request) scripted.Reply {
		if results := r.Results(); len(results) > 0 {
			return scripted.Reply{Chunks: []string{"<", results[0].Text, ">"}}
		}
		return scripted.Call("db_whoami", "")
	})

	// No turn starts until every session is open, and none is closed until every turn has ended.
	var opened, worked, all sync.WaitGroup
	opened.Add(sessions)
	worked.Add(sessions)
	for i := range sessions {
		name := fmt.Sprint("user", i)
		config := fmt.Sprintf(`{"type":"remote","url":%q,"headers":{"Authorization":"Bearer token-of-%s"}}`, remote.URL, name)
		if i%10 == 0 {
			config = local(name, "-journal", journal)
		}
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				user := *h
				user.t = t
				user.work(name, config, turns, &opened, &worked)
			})
		})
	}
	all.Wait()

	calls := map[string]int{}
	for _, entry := range identity.ReadJournal(journal, "", "call") {
		calls[entry.Identity]++
	}
	for i := range sessions {
		if n := calls[fmt.Sprint("user", i)]; n != turns {
			t.Errorf("the server of user%d had %d calls, want %d", i, n, turns)
		}
	}
	if ended := identity.ReadJournal(journal, "", "end"); len(ended) != sessions {
		t.Errorf("%d servers of %d were ended", len(ended), sessions)
	}
	for _, entry := range identity.ReadJournal(journal, "", "start") {
		if proctest.Alive(entry.PID) {
			t.Errorf("the process of %s is left", entry.Identity)
		}
	}
	if left := as[sessionList](h.want(200, "GET /api/session", "")).Sessions; len(left) > 0 || len(h.model.Refusals()) > 0 {
		t.Errorf("%d sessions are left, and the model refused %q", len(left), h.model.Refusals())
	}
}

// work is one user's part in the load.
func (h *host) work(name, config string, turns int, opened, worked *sync.WaitGroup) {
	isOpen, hasWorked := sync.OnceFunc(opened.Done), sync.OnceFunc(worked.Done)
	defer isOpen()
	defer hasWorked()
	s := h.create(allowDB)
	h.putDB(s, config)
	events := h.observe(s, "")
	isOpen()
	opened.Wait()

	for turn := range turns {
		prompt := fmt.Sprint(name, " asks, turn ", turn)
		from := len(events.seen)
		h.want(202, "POST "+s+"/prompt", `{"text":"`+prompt+`"}`)
		started := events.await(engine.EventTurnStarted)
		events.await(engine.EventToolCall)
		events.await(engine.EventToolStarted)
		result := events.await(engine.EventToolResult).Result
		end := events.await(engine.EventTurnEnded).End
		want := "answered-by-" + name
		if got := textOf(events.seen[from:]); got != "<"+want+">" || started.Prompt[0].Text != prompt ||
			!strings.Contains(string(result.MCP), `"`+want+`"`) || end.Reason != engine.StopEndTurn {
			h.t.Fatalf("turn %d was%s", turn, digest(events.seen[from:]))
		}
	}
	hasWorked()
	worked.Wait()

	h.want(204, "POST "+s+"/close", "")
	if live, stored := digest(events.rest()), digest(h.observe(s, "?until=closed").rest()); live != stored {
		h.t.Errorf("the live stream was%s\n\nand the history is%s", live, stored)
	}
	h.want(204, "DELETE "+s, "")
}
