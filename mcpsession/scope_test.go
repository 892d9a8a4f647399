package mcpsession

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/internal/proc/proctest"
)

func TestNearestOwnerAnswers(t *testing.T) {
	w := newWorld(t)
	project := w.open(nil, ScopeOptions{Project: true}, w.local("project"))
	a, b, bare := w.scope(project, w.local("alpha")), w.scope(project, w.local("beta")), w.scope(project)
	for _, want := range []struct {
		scope *Scope
		who   string
		owner Owner
	}{{a, "alpha", OwnerSession}, {b, "beta", OwnerSession}, {bare, "project", OwnerProject}, {w.scope(a), "alpha", OwnerParent}} {
		w.wantWho(want.scope, want.who)
		if got := info(want.scope); got.Owner != want.owner || !hasTool("only_"+want.who)(got) {
			t.Errorf("%s shows as %s with %v", want.who, got.Owner, toolNames(got))
		}
	}
	w.attach(a)
	w.wantWho(a, "project")
	w.wantEvents("project", "start", 1)
	if _, err := w.try(w.scope(nil), "whoami", "", Caller{}); !errors.Is(err, ErrNoServer) {
		t.Errorf("an unrelated scope got %v", err)
	}
}

func TestFailedServerStillHidesTheProjects(t *testing.T) {
	w := newWorld(t)
	fixed := filepath.Join(w.dir, "fixed")
	def := w.local("alpha", "-needs", fixed)
	s := w.scope(w.open(nil, ScopeOptions{Project: true}, w.local("project")), def)
	if got := w.wantStatus(s, Failed, "exit status 1", "cannot start without"); len(got.Tools) > 0 {
		t.Errorf("it lists %v", toolNames(got))
	}
	if _, err := w.try(s, "whoami", "", Caller{}); !errors.Is(err, ErrNotConnected) {
		t.Fatalf("got %v", err)
	}
	w.wantEvents("project", "call", 0)
	w.must(os.WriteFile(fixed, nil, 0o600))
	w.attach(s, def)
	w.wantWho(s, "alpha")
}

func TestAttachAppliesTheDifference(t *testing.T) {
	w := newWorld(t)
	s := w.scope(nil, w.local("alpha"))
	view, same := s.View(), w.local("alpha")
	same.Env = map[string]string{}
	w.attach(s, same)
	w.wantWho(s, "alpha")
	if s.View() != view {
		t.Error("an identical list and a call changed the view")
	}
	w.attach(s, w.local("beta"))
	w.wantGone("alpha") // before its successor started
	w.wantWho(s, "beta")
	_, err := w.try(s, "whoami", "", Caller{Identity: view.Servers[0].Identity})
	wantError(t, err, "replaced")
	w.attach(s, w.local("alpha"), w.local("beta"))
	wantWords(t, strings.Join(info(s).Warnings, " "), "more than once")
	w.wantEvents("beta", "start", 1)
	pid := info(s).PID
	w.attach(s)
	proctest.WaitGone(t, pid)
}

func TestAddedServerSurvivesAttach(t *testing.T) {
	w := newWorld(t)
	s := w.scope(nil)
	for range 2 {
		w.must(s.Add(w.ctx, w.local("alpha")))
		w.wantStatus(s, Connected)
		w.attach(s)
	}
	w.attach(s, w.local("beta"))
	w.wantWho(s, "alpha")
	w.wantEvents("", "start", 1)
	if err := w.scope(s).Remove("ctx"); !errors.Is(err, ErrNoServer) {
		t.Errorf("a child removing its parent's server got %v", err)
	}
	w.must(s.Remove("ctx"))
	w.wantGone("alpha")
	w.wantWho(s, "beta")
}

func TestCloseEndsEverythingBelow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	project := w.open(nil, ScopeOptions{Project: true}, w.local("project"))
	s := w.scope(project, w.local("alpha", "-stubborn", "-child"))
	child, starting := w.scope(s, w.local("beta")), w.scope(s)
	w.must(starting.Attach([]Definition{w.local("gamma", "-mute", "-stubborn")}))
	inherited := w.scope(project)
	own, borrowed := w.start(s, "hang", Caller{}), w.start(inherited, "hang", Caller{})
	w.awaitEvents("", "call", 2)
	w.awaitEvents("gamma", "start", 1)

	s.Close()
	inherited.Close()
	for _, who := range []string{"alpha", "beta", "gamma"} {
		w.wantGone(who)
	}
	for i, err := range []error{own(false), borrowed(false), child.Attach(nil), s.Add(w.ctx, w.local("late")), w.NewScope(s, ScopeOptions{}).Attach(nil)} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("use %d of a closed scope got %v", i, err)
		}
	}
	w.awaitEvents("project", "cancelled", 1)
	w.wantWho(project, "project")
	w.Close()
	w.wantGone("")
}

func TestServerGetsItsFolderAndVariables(t *testing.T) {
	w := newWorld(t)
	dir := filepath.Join(w.dir, "other project")
	w.must(os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	def := w.local("alpha", "-banner")
	def.Dir, def.Env = "sub", map[string]string{"OWN": "a b=$HOME"}
	parent := w.open(nil, ScopeOptions{Environ: func() []string { return append(os.Environ(), "OWN=base", "BASE=kept") }})
	s := w.open(parent, ScopeOptions{Dir: dir}, def)
	got := []string{w.call(s, "env", `{"name":"OWN"}`, Caller{}), w.call(s, "env", `{"name":"BASE"}`, Caller{}), w.events("alpha", "start")[0].Dir}
	if want := []string{"a b=$HOME", "kept", filepath.Join(dir, "sub")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	s.SetRoots([]string{filepath.Join(w.dir, "more")})
	wantWords(t, w.call(s, "roots", "", Caller{}), "/other%20project\nfile:///", "/more")
	w.wantEvents("alpha", "start", 1)
}

func TestSwitchesApplyToOneScopeAndBelow(t *testing.T) {
	w := newWorld(t)
	def := w.local("project")
	def.Disabled = true
	project := w.open(nil, ScopeOptions{Project: true}, def)
	a, b, c := w.scope(project), w.scope(project), w.scope(project)
	below := w.scope(a)
	a.SetEnabled(map[string]bool{"ctx": true})
	b.SetEnabled(map[string]bool{"ctx": true})
	w.wantWho(below, "project")
	w.wantWho(b, "project")
	w.wantEvents("project", "start", 1)
	w.wantStatus(c, Disabled)
	wantError(t, c.Reconnect("ctx"), "switched off")

	w.must(a.Disconnect("ctx"))
	w.wantStatus(below, Disabled)
	w.wantWho(b, "project")
	w.must(b.Disconnect("ctx"))
	w.wantGone("project")
	w.must(a.Reconnect("ctx"))
	w.wantWho(below, "project")
	w.must(a.Reconnect("ctx"))
	w.wantWho(a, "project")
	w.wantEvents("project", "start", 3)
}

func TestChangesReachOnlyThoseWhoSeeTheServer(t *testing.T) {
	bubble(t, func(w *world) {
		ordinary := scripted(func(*peer, message) bool { return false })
		watch := func(parent *Scope) (*Scope, *recorder[string]) {
			var seen recorder[string]
			return w.open(parent, ScopeOptions{OnChange: func(c Change) {
				seen.add(fmt.Sprint(c.Server.Owner, " ", c.Server.Status, " ", c.Catalog, " ", c.Removed))
			}}), &seen
		}
		top, above := watch(nil)
		s, own := watch(top)
		_, beside := watch(top)
		w.attach(s, ordinary)
		_, below := watch(s)
		w.must(s.Remove("ctx"))
		top.Close()
		for seen, want := range map[*recorder[string]][]string{
			above: nil, beside: nil,
			own:   {"session pending false false", "session connected true false", "session connected true true"},
			below: {"parent connected true false", "parent connected true true"},
		} {
			if !slices.Equal(seen.all(), want) {
				w.Errorf("got %q, want %q", seen.all(), want)
			}
		}
	})
}

func TestSlowObserverGetsBoundedChangesAndTheLast(t *testing.T) {
	bubble(t, func(w *world) {
		var seen recorder[Change]
		s := w.open(nil, ScopeOptions{OnChange: func(c Change) { time.Sleep(time.Second); seen.add(c) }})
		for i := range 4 * maxChanges {
			w.must(s.Attach([]Definition{{Name: "ctx", Disabled: true, ID: fmt.Sprint(i)}}))
			synctest.Wait()
		}
		last := info(s)
		s.Close()
		if all := seen.all(); len(all) != maxChanges+1 || all[maxChanges].Server.Identity != last.Identity {
			w.Errorf("got %d changes, or lost the last", len(all))
		}
	})
}

func TestBadDefinitionsFailPlainly(t *testing.T) {
	w := newWorld(t)
	const address = "http://127.0.0.1:1"
	for words, def := range map[string]Definition{
		"no command":      {},
		"no-such-program": {Command: []string{"no-such-program"}},
		"no-such-folder":  {Command: w.local("alpha").Command, Dir: "no-such-folder"},
		`"A" is not`:      {Command: []string{"x"}, Env: map[string]string{"A=hunter2": ""}},
		"https://":        {URL: "example/mcp?key=hunter2"},
		`"X-Key" is not`:  {URL: address, Headers: map[string]string{"X-Key": "hunter2\r\nOther: x"}},
		"legacy, auto":    {URL: address, Protocol: "new"},
		"negative":        {URL: address, IdleTimeout: -1},
		`"pigeon"`:        {Transport: "pigeon"},
		"dial":            {Transport: Custom},
	} {
		def.Name = "ctx"
		if got := w.wantStatus(w.scope(nil, def), Failed, words); strings.Contains(got.Error, "hunter2") {
			t.Errorf("%q shows a secret", got.Error)
		}
	}
}
