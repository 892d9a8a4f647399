package mcpsession

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bulkhead/internal/proc/proctest"
)

func TestCrashedServerComesBackWithoutRepeatingItsCall(t *testing.T) {
	w := newWorld(t)
	var changes recorder[Change]
	s := w.open(nil, ScopeOptions{OnChange: changes.add}, w.local("alpha", "-child"))
	_, err := w.try(s, "crash", "", Caller{})
	wantError(t, err, "exit status 1", "not repeated", "alpha crashed on request")
	w.wantWho(s, "alpha")
	w.wantEvents("alpha", "call", 2)
	if proctest.Alive(w.events("alpha", "child")[0].PID) {
		t.Error("the crashed server's helper is still running")
	}
	s.Close()
	all := changes.all()
	if len(all) != 4 || all[2].Server.Status != Pending || len(all[2].Server.Tools) == 0 || all[2].Catalog || all[3].Catalog {
		t.Fatalf("the changes were %+v", all)
	}
	wantWords(t, all[2].Server.Error, "crashed on request")
}

func TestRestartsBackOffUpToALimit(t *testing.T) {
	bubble(t, func(w *world) {
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Params.Name == "crash" {
				p.hangUp()
			}
			return m.Params.Name == "crash"
		}))
		crash := func() {
			_, err := w.try(s, "crash", "", Caller{})
			wantError(w, err, "stopped during the call")
		}
		for range 2 { // a stable stretch earns the restarts back
			for i := range maxRestarts {
				crash()
				began := time.Now()
				w.awaitStatus(s, Connected)
				if time.Since(began) != firstBackoff<<i {
					w.Errorf("restart %d took %v", i, time.Since(began))
				}
			}
			time.Sleep(2 * stableTime)
		}
		for range maxRestarts + 1 {
			crash()
		}
		if got := w.wantStatus(s, Failed, "6 times in a row"); got.Tools != nil {
			w.Error("a failed server lists tools")
		}
	})
}

func TestTimeouts(t *testing.T) {
	for method, c := range map[string]struct {
		setting string
		limit   time.Duration
	}{"initialize": {"timeout.startup", defaultStartup}, "tools/list": {"timeout.catalog", defaultCatalog}} {
		bubble(t, func(w *world) {
			s, began := w.scope(nil), time.Now()
			w.must(s.Attach([]Definition{scripted(func(_ *peer, m message) bool { return m.Method == method })}))
			for range 2 {
				s.Settle(w.ctx)
				if time.Since(began) != settleTime {
					w.Errorf("Settle returned %v after the start", time.Since(began))
				}
			}
			wantWords(w, w.awaitStatus(s, Failed).Error, c.setting)
			if time.Since(began) != c.limit {
				w.Errorf("%s failed after %v", method, time.Since(began))
			}
			view, failed := s.View(), time.Now()
			s.Settle(w.ctx)
			if time.Since(failed) != 0 || s.View() != view {
				w.Error("retrying a hung server held up a turn, or changed the view")
			}
		})
	}
}

func TestProgressExtendsTheTimeout(t *testing.T) {
	bubble(t, func(w *world) {
		const reports, gap = 4 * 64, defaultExecution - time.Second
		cancelled := make(chan struct{})
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "notifications/cancelled" {
				close(cancelled)
			}
			for i := 1; m.Method == "tools/call" && i <= reports; i++ {
				time.AfterFunc(time.Duration(i)*gap, func() {
					p.notify("progress", fmt.Sprintf(`{"progressToken":%s,"progress":%d}`, m.Params.Meta.ProgressToken, i))
				})
			}
			return m.Method == "tools/call"
		}))
		var seen recorder[Progress]
		began := time.Now()
		_, err := w.try(s, "slow", "", Caller{Progress: func(p Progress) { <-cancelled; seen.add(p) }})
		wantError(w, err, "timeout.execution")
		if time.Since(began) != reports*gap+defaultExecution {
			w.Errorf("it gave up after %v", time.Since(began))
		}
		if all := seen.all(); len(all) != 65 || all[64].Done != reports {
			w.Errorf("a stuck caller got %d reports, or not the last", len(all))
		}
	})
}

func TestIdleServerStopsAndWakes(t *testing.T) {
	bubble(t, func(w *world) {
		var starts atomic.Int32
		def := scripted(func(p *peer, m message) bool {
			if m.Method == "initialize" {
				starts.Add(1)
			}
			if m.Params.Name == "slow" {
				time.AfterFunc(5*time.Minute+time.Second, func() { p.reply(m, textResult("late")) })
			}
			return m.Params.Name == "slow"
		})
		def.IdleTimeout = time.Minute
		s := w.scope(nil, def)
		wantWords(w, w.call(s, "slow", "", Caller{}), "late")
		used := time.Now()
		if got := w.awaitStatus(s, Idle); time.Since(used) != time.Minute || !hasTool("whoami")(got) {
			w.Errorf("it went idle after %v with %v", time.Since(used), toolNames(got))
		}
		s.Settle(w.ctx)
		w.attach(s, def)
		w.wantStatus(s, Idle)
		w.wantWho(s, "script")
		if starts.Load() != 2 {
			w.Errorf("it started %d times", starts.Load())
		}
	})
}

func TestRememberedCatalogDefersTheStart(t *testing.T) {
	const token = "s3cret-of-the-server"
	data := t.TempDir()
	stored := func(o *Options) { o.DataDir = data }
	w := newWorld(t, stored)
	def := w.local("alpha")
	def.IdleTimeout, def.Env = time.Hour, map[string]string{"TOKEN": token}
	telling := with(w.local("beta", "-names", token), func(d *Definition) { d.IdleTimeout, d.Env = def.IdleTimeout, def.Env })
	live := info(w.scope(nil, def))
	w.scope(nil, telling)
	w.Close()
	files, _ := filepath.Glob(filepath.Join(data, "mcp", "catalogs", "*"))
	if len(files) != 1 {
		t.Fatalf("stored %v", files)
	}
	if text, _ := os.ReadFile(files[0]); strings.Contains(string(text), token) {
		t.Error("a secret was stored")
	}

	w.Host = newWorld(t, stored).Host
	s := w.scope(nil, def)
	live.Status, live.PID = Idle, 0
	if !reflect.DeepEqual(info(s), live) {
		t.Errorf("remembered %+v, want %+v", info(s), live)
	}
	w.wantEvents("alpha", "start", 1)
	w.wantWho(s, "alpha")
	s.Close()
	w.wantStatus(w.scope(nil, with(def, func(d *Definition) { d.Env = map[string]string{"TOKEN": "another-token"} })), Connected)
	if other := newWorld(t); info(other.open(nil, ScopeOptions{Dir: w.dir}, def)).Identity == live.Identity {
		t.Error("the identity does not depend on the key")
	}

	for _, spoil := range []func() error{
		func() error { return os.Chtimes(files[0], time.Time{}, time.Now().Add(-catalogLife-time.Hour)) },
		func() error { return os.WriteFile(files[0], []byte(`{"Format":1,"Cata`), 0o600) },
	} {
		w.must(spoil())
		s := w.scope(nil, def)
		w.wantStatus(s, Connected)
		s.Close()
	}
}

func TestSharingNeedsIdenticalDefinitionsAndFolders(t *testing.T) {
	w := newWorld(t)
	def := with(w.local("alpha"), func(d *Definition) { d.Share = true })
	a, b := w.scope(nil, def), w.scope(nil, def)
	pid := info(a).PID
	for i, s := range []*Scope{
		w.scope(nil, w.local("alpha")),
		w.scope(nil, with(def, func(d *Definition) { d.Env = map[string]string{"A": "b"} })),
		w.open(nil, ScopeOptions{Dir: t.TempDir()}, def),
		w.open(nil, ScopeOptions{Roots: []string{t.TempDir()}}, def),
	} {
		if info(s).PID == pid {
			t.Errorf("scope %d shares the process", i)
		}
		s.Close()
	}
	moved := w.scope(nil, def)
	moved.SetRoots([]string{t.TempDir()})
	if w.awaitStatus(moved, Connected).PID == pid || strings.Contains(w.call(b, "roots", "", Caller{}), "\n") {
		t.Error("one scope's new folder reached another's server")
	}
	moved.Close()
	a.Close()
	w.wantWho(b, "alpha")
	if info(b).PID != pid {
		t.Error("the process did not outlive its first scope")
	}
	b.Close()
	w.wantGone("alpha")
}

func TestRememberedCatalogStaysWithItsFolders(t *testing.T) {
	w := newWorld(t, func(o *Options) { o.DataDir = t.TempDir() })
	def := with(w.local("alpha"), func(d *Definition) { d.IdleTimeout, d.Dir = time.Hour, w.dir })
	w.scope(nil, def).Close()
	w.wantStatus(w.scope(nil, def), Idle)
	w.wantStatus(w.open(nil, ScopeOptions{Dir: t.TempDir()}, def), Connected)
	w.wantStatus(w.open(nil, ScopeOptions{Roots: []string{t.TempDir()}}, def), Connected)

	// The ID of a Dial may mean another server in the next process.
	dialed := with(listingOf(""), func(d *Definition) { d.IdleTimeout = time.Hour })
	w.scope(nil, dialed).Close()
	w.wantStatus(w.scope(nil, dialed), Connected)
}

func TestFailedServerIsNotRememberedAsWorking(t *testing.T) {
	w := newWorld(t, func(o *Options) { o.DataDir = t.TempDir() })
	needed := filepath.Join(w.dir, "needed")
	w.must(os.WriteFile(needed, nil, 0o600))
	def := with(w.local("alpha", "-needs", needed), func(d *Definition) { d.IdleTimeout = time.Hour })
	w.scope(nil, def).Close()
	w.must(os.Remove(needed))
	_, err := w.try(w.scope(nil, def), "whoami", "", Caller{})
	wantError(t, err, "not connected")
	w.wantStatus(w.scope(nil, def), Failed)
}

func TestSigningOutForgetsTheCatalogOfEveryFolder(t *testing.T) {
	w := newWorld(t, func(o *Options) { o.DataDir = t.TempDir() })
	def := with(w.remote(w.handler(""), ""), func(d *Definition) { d.IdleTimeout, d.Headers, d.OAuth = time.Hour, nil, &OAuth{} })
	w.scope(nil, def).Close()
	w.must(w.open(nil, ScopeOptions{Dir: t.TempDir()}, def).Logout("ctx"))
	w.wantStatus(w.scope(nil, def), Connected)
}
