package snapshot

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNamedFilesNeedNoGit(t *testing.T) {
	s := newSite(t)
	s.write("a", "one\r\n\xff")
	s.write("gone", "x")
	_ = os.Mkdir(s.path("empty"), 0o755)
	s.roundTrip(func() Changes {
		r := s.store.Begin(s.dir)
		s.edit(r, "a", "two")
		s.edit(r, "a", "three")
		s.edit(r, "empty/new/deep/b", "")
		r.Around(t.Context(), []string{"gone"}, false, func() { _ = os.Remove(s.path("gone")) })
		return r.Changes()
	})
}

func TestNothingChangedIsEmpty(t *testing.T) {
	s := newSite(t)
	r := s.store.Begin(s.dir)
	r.Around(t.Context(), []string{"absent"}, false, func() {})
	if _, err := os.Stat(s.store.blobs.dir); err == nil {
		t.Error("the store was made with nothing to keep")
	}
	s.write("a", "one")
	s.edit(r, "a", "two")
	s.edit(r, "a", "one")
	if c := r.Changes(); !c.Empty() {
		t.Errorf("got %+v", c)
	}
}

func TestUsersChangesAreKept(t *testing.T) {
	s := newSite(t)
	r := s.store.Begin(s.dir)
	for _, name := range []string{"after", "between", "ours"} {
		s.edit(r, name, "agent")
	}
	s.write("between", "user")
	s.edit(r, "between", "user and agent")
	changes := r.Changes()
	s.write("after", "user")
	report := s.undo(changes)
	if s.read("after") != "user" || s.read("between") != "user" ||
		!slices.Equal(report.Skipped, []string{s.path("after")}) || len(report.Restored) != 2 {
		t.Errorf("got %+v", report)
	}
	s.wantNote(report, "changed since")
	s.wantNote(report, "someone else during the turn")

	s.write("ours", "user")
	if report, _ := s.store.Redo(t.Context(), changes); s.read("ours") != "user" || len(report.Skipped) != 2 {
		t.Errorf("redo: %+v", report)
	}
}

func TestOverlappingCalls(t *testing.T) {
	s := newSite(t)
	s.write("a", "0")
	s.roundTrip(func() Changes {
		r := s.store.Begin(s.dir)
		for range 2 {
			r.Around(t.Context(), []string{"a"}, false, func() {
				s.write("a", s.read("a")+"outer")
				s.edit(r, "a", s.read("a")+"inner")
			})
		}
		return r.Changes()
	})
}

func TestLimitsOfSize(t *testing.T) {
	s := newSite(t)
	s.write("huge", "")
	if err := os.Truncate(s.path("huge"), s.store.limits.file+1); err != nil {
		t.Fatal(err)
	}
	s.store.limits.store = 1000
	r := s.store.Begin(s.dir)
	s.edit(r, "huge", "small")
	s.edit(r, "much", strings.Repeat("x", 1001))
	report := s.undo(r.Changes())
	s.wantNote(report, "larger than 32 MiB")
	s.wantNote(report, "is full")
	if s.read("huge") != "small" || len(report.Skipped) != 2 {
		t.Errorf("got %+v", report)
	}
}

func TestDamagedOrMissingStoreChangesNothing(t *testing.T) {
	s := newSite(t)
	s.write("a", "one")
	r := s.store.Begin(s.dir)
	s.edit(r, "a", "two")
	changes := r.Changes()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.store.Undo(ctx, changes); err == nil {
		t.Error("a cancelled undo ran")
	}
	_ = os.WriteFile(filepath.Join(s.store.blobs.dir, hashOf([]byte("one"))), []byte("eno"), 0o600)
	s.wantNote(s.undo(changes), "damaged")
	_ = os.RemoveAll(s.store.blobs.dir)
	s.wantNote(s.undo(changes), "no record")
	if s.read("a") != "two" {
		t.Errorf("the file has %q", s.read("a"))
	}
}

func FuzzParseIndex(f *testing.F) {
	f.Add(" odd\n  size: 9\tname", uint32(7), uint32(1700000000))
	f.Fuzz(func(t *testing.T, name string, size, time uint32) {
		_ = parseIndex(bufio.NewReader(strings.NewReader(name)), func(string, indexEntry) {})
		if name == "" || strings.Contains(name, "\x00") {
			return
		}
		const entry = "100644 abc %d\t%s\x00  ctime: 1:2\n  mtime: %d:5\n  dev: 1\tino: 2\n  uid: 0\tgid: 0\n  size: %d\tflags: 0\n"
		text := fmt.Sprintf(entry, 0, name, time, size) + fmt.Sprintf(entry, 2, name+"conflicted", 1, 1)
		got := map[string]indexEntry{}
		_ = parseIndex(bufio.NewReader(strings.NewReader(text)), func(name string, e indexEntry) { got[name] = e })
		if want := (indexEntry{"abc", int64(size), int64(time)*1e9 + 5, 1e9 + 2}); len(got) != 1 || got[name] != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
