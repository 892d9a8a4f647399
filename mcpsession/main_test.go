package mcpsession

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bulkhead/fixtures/identity"
	"bulkhead/internal/proc/proctest"
)

func TestMain(m *testing.M) {
	identity.RunIfAsked()
	runBadServerIfAsked()
	goleak.VerifyTestMain(m)
}

// world is a host with a folder and a journal.
type world struct {
	testing.TB
	*Host
	ctx          context.Context
	dir, journal string
}

func newWorld(t testing.TB, options ...func(*Options)) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// The race detector would otherwise delay each server's exit by a second.
	o := Options{Environ: append(os.Environ(), "GORACE=atexit_sleep_ms=0")}
	for _, set := range options {
		set(&o)
	}
	w := &world{TB: t, Host: NewHost(o), dir: dir, journal: filepath.Join(dir, "journal")}
	t.Cleanup(w.Close)
	w.ctx = t.Context()
	return w
}

func (w *world) scope(parent *Scope, defs ...Definition) *Scope {
	w.Helper()
	return w.open(parent, ScopeOptions{}, defs...)
}

// open returns a scope whose servers have connected or failed.
func (w *world) open(parent *Scope, o ScopeOptions, defs ...Definition) *Scope {
	w.Helper()
	if o.Dir == "" {
		o.Dir = w.dir
	}
	s := w.NewScope(parent, o)
	w.attach(s, defs...)
	return s
}

func (w *world) attach(s *Scope, defs ...Definition) {
	w.Helper()
	w.must(s.Attach(defs))
	for _, def := range defs {
		w.must(s.awaitStart(w.ctx, def.Name))
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// local is a stdio server named "ctx".
func (w *world) local(who string, flags ...string) Definition {
	return Definition{Name: "ctx", Transport: Stdio, Command: identity.Command(who, append(flags, "-journal", w.journal)...)}
}

func (w *world) events(who, event string) []identity.Entry {
	return identity.ReadJournal(w.journal, who, event)
}

func (w *world) awaitEvents(who, event string, n int) []identity.Entry {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, 3*time.Minute)
	defer cancel()
	entries, err := identity.Await(ctx, w.journal, who, event, n)
	w.must(err)
	return entries
}

func (w *world) wantEvents(who, event string, n int) {
	w.Helper()
	if got := len(w.events(who, event)); got != n {
		w.Fatalf("%q has %d %q events, want %d", who, got, event, n)
	}
}

// wantGone does not wait: it is for what promises that processes have ended.
func (w *world) wantGone(who string) {
	w.Helper()
	for _, e := range append(w.events(who, "start"), w.events(who, "child")...) {
		if proctest.Alive(e.PID) {
			w.Fatalf("the %s process of %q is still running", e.Event, e.Identity)
		}
	}
}

func info(s *Scope) ServerInfo {
	server, _ := s.View().Server("ctx")
	return server
}

func (w *world) awaitInfo(s *Scope, done func(ServerInfo) bool) ServerInfo {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, 3*time.Minute)
	defer cancel()
	var seen ServerInfo
	if err := s.await(ctx, func(now *snapshot) bool { seen, _ = now.view.Server("ctx"); return done(seen) }); err != nil {
		w.Fatalf("%v while the server is %s: %s", err, seen.Status, seen.Error)
	}
	return seen
}

func (w *world) awaitStatus(s *Scope, status Status) ServerInfo {
	w.Helper()
	return w.awaitInfo(s, func(i ServerInfo) bool { return i.Status == status })
}

func (w *world) wantStatus(s *Scope, status Status, words ...string) ServerInfo {
	w.Helper()
	got := info(s)
	if got.Status != status {
		w.Fatalf("the server is %q (%s), want %s", got.Status, got.Error, status)
	}
	wantWords(w, got.Error, words...)
	return got
}

func wantWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q lacks %q", text, word)
		}
	}
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	wantWords(t, err.Error(), words...)
}

func (w *world) try(s *Scope, tool, args string, c Caller) (string, error) {
	result, err := s.CallTool(w.ctx, "ctx", tool, json.RawMessage(args), c)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, content := range result.Content {
		texts = append(texts, content.Text)
	}
	return strings.Join(texts, "\n"), nil
}

func (w *world) call(s *Scope, tool, args string, c Caller) string {
	w.Helper()
	text, err := w.try(s, tool, args, c)
	w.must(err)
	return text
}

func (w *world) wantWho(s *Scope, who string) {
	w.Helper()
	if got := w.call(s, "whoami", "", Caller{}); got != "answered-by-"+who {
		w.Fatalf("got %q, want the answer of %s", got, who)
	}
}

// start makes a call in the background. The function cancels it if asked, and
// returns its error.
func (w *world) start(s *Scope, tool string, c Caller) (finish func(cancel bool) error) {
	ctx, stop := context.WithCancel(w.ctx)
	done := make(chan error, 1)
	go func() {
		_, err := s.CallTool(ctx, "ctx", tool, nil, c)
		done <- err
	}()
	return func(cancel bool) error {
		defer stop()
		if cancel {
			stop()
		}
		return <-done
	}
}

func toolNames(i ServerInfo) (names []string) {
	for _, tool := range i.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func hasTool(name string) func(ServerInfo) bool {
	return func(i ServerInfo) bool { return slices.Contains(toolNames(i), name) }
}

// recorder collects values from any goroutine.
type recorder[T any] struct {
	mu     sync.Mutex
	values []T
}

func (r *recorder[T]) add(v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = append(r.values, v)
}

func (r *recorder[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.values)
}

func answering(action, content string, asked *recorder[Elicitation]) Caller {
	return Caller{Elicit: func(_ context.Context, e Elicitation) (ElicitResult, error) {
		asked.add(e)
		return ElicitResult{Action: action, Content: json.RawMessage(content)}, nil
	}}
}
