package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s := New(dir)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func create(t testing.TB, s *Store, id, parent, cwd string) Session {
	t.Helper()
	row, err := s.Create(Session{ID: id, Parent: parent, Cwd: cwd, State: []byte("{}")})
	must(t, err)
	return row
}

func TestListPages(t *testing.T) {
	s := open(t, t.TempDir())
	for i := range 7 {
		create(t, s, fmt.Sprint(i), "", []string{"/a", "/b"}[i%2])
	}
	create(t, s, "child", "0", "/a")
	must(t, s.SetArchived("2", true))
	// Equal times must neither repeat nor skip a row at a page's edge.
	must(t, s.update(`UPDATE sessions SET updated = 5`))
	row, err := s.Get("1")
	must(t, err)
	must(t, s.Commit(row.Key, Change{Touch: true}))
	for want, f := range map[string]Filter{"1 6|5 4|3 2|0": {}, "6 4|0": {Cwd: "/a", Archived: new(false)}, "2": {Archived: new(true)}} {
		var pages []string
		for f.Limit = 2; len(pages) == 0 || f.After != ""; {
			var page []Session
			page, f.After, err = s.List(f)
			must(t, err)
			var ids []string
			for _, row := range page {
				ids = append(ids, row.ID)
			}
			pages = append(pages, strings.Join(ids, " "))
		}
		if got := strings.Join(pages, "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestListLeavesOutWhatWasNeverUsed(t *testing.T) {
	s := open(t, t.TempDir())
	create(t, s, "unused", "", "/")
	create(t, s, "titled", "", "/")
	used := create(t, s, "used", "", "/")
	must(t, s.update(`UPDATE sessions SET created = 5, updated = 5`))
	must(t, s.SetTitle("titled", "A title", nil))
	must(t, s.Commit(used.Key, Change{Touch: true}))
	fresh := create(t, s, "fresh", "", "/")
	page, _, err := s.List(Filter{UnusedSince: fresh.Created, Limit: 9})
	if err != nil || len(page) != 3 || slices.ContainsFunc(page, func(row Session) bool { return row.ID == "unused" }) {
		t.Errorf("got %v, %v", page, err)
	}
}

func TestAChangeIsWholeOrAbsent(t *testing.T) {
	s := open(t, t.TempDir())
	key := create(t, s, "a", "", "/").Key
	if s.Commit(key, Change{Events: []Event{{Cursor: 1, Type: "t"}}, Messages: []Message{{N: 1}}, Sync: true}) == nil {
		t.Fatal("a message without data was stored")
	}
	if row, err := s.Get("a"); err != nil || row.End != 0 {
		t.Errorf("the failed change left events up to %d (%v)", row.End, err)
	}
}

func TestChainReadsOneBranch(t *testing.T) {
	s := open(t, t.TempDir())
	key := create(t, s, "a", "", "/").Key
	must(t, s.Commit(key, Change{Messages: []Message{{1, 0, []byte("a")}, {2, 1, []byte("b")}, {3, 0, []byte("c")}, {4, 1, []byte("d")}, {6, 5, []byte("e")}}}))
	chain, err := s.Chain(key, 4)
	must(t, err)
	if len(chain) != 2 || string(chain[0].Data)+string(chain[1].Data) != "ad" {
		t.Errorf("got %v", chain)
	}
	if _, err := s.Chain(key, 6); err == nil {
		t.Error("a chain with a link missing was read")
	}
}

func TestMigration(t *testing.T) {
	s := open(t, t.TempDir())
	create(t, s, "a", "", "/")
	migrate := func(steps ...string) error {
		return s.use(func() error { return s.migrate(append(migrations(), steps...)) })
	}
	if migrate(`UPDATE sessions SET title = 'half'`, `NONSENSE`) == nil {
		t.Fatal("a broken migration passed")
	}
	must(t, migrate(`UPDATE sessions SET title = title || 'new'`))
	must(t, migrate(`UPDATE sessions SET title = title || 'new'`))
	if row, _ := s.Get("a"); row.Title != "new" {
		t.Errorf("the title is %q: a failed step must leave nothing, and a good one must run once", row.Title)
	}
	if _, err := open(t, s.dir).Get("a"); err == nil || !strings.Contains(err.Error(), "newer bulkhead") {
		t.Errorf("an older program got %v", err)
	}
}

func TestAFailedOpenIsTriedAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a #1 100%")
	must(t, os.Mkdir(dir, 0o700))
	s, junk := open(t, dir), []byte(strings.Repeat("not a database ", 100))
	must(t, os.WriteFile(s.path(), junk, 0o600))
	if _, err := s.Get("a"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
	if kept, _ := os.ReadFile(s.path()); !slices.Equal(kept, junk) {
		t.Error("the damaged file was changed")
	}
	must(t, os.Remove(s.path()))
	create(t, s, "a", "", "/")
	for _, path := range []string{s.path(), s.path() + "-wal"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestLock(t *testing.T) {
	s := open(t, t.TempDir())
	create(t, s, "a", "", "/")
	first, err := s.Lock("a")
	must(t, err)
	if _, err := open(t, s.dir).Lock("a"); !errors.Is(err, ErrLocked) {
		t.Errorf("a second Lock: %v", err)
	}
	first.Release()
	second, err := s.Lock("a")
	must(t, err)
	second.Release()
	if _, err := os.Stat(filepath.Join(s.dir, "locks", "a")); err == nil {
		t.Error("the lock's file is left")
	}
}
