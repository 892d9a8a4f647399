package journal

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"bulkhead/engine/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJournal(t *testing.T) (*Journal, *store.Store) {
	t.Helper()
	s := store.New(t.TempDir())
	t.Cleanup(func() { must(t, s.Close()) })
	row, err := s.Create(store.Session{ID: "a", State: []byte("{}")})
	must(t, err)
	return New(s, row.Key, 0), s
}

func mark(text string) store.Change {
	return store.Change{Events: []store.Event{{Type: "mark", Data: []byte(text)}}}
}

func readAll(t *testing.T, j *Journal, after int64) string {
	t.Helper()
	var b strings.Builder
	for e, err := range j.Read(t.Context(), after) {
		must(t, err)
		b.WriteString(e.Text + string(e.Data))
	}
	return b.String()
}

// Readers that keep hanging up and resuming, in the middle of streamed text too, see just what was written.
func TestResumingHasNoGapAndNoRepeat(t *testing.T) {
	j, s := newJournal(t)
	seen := make([]strings.Builder, 4)
	var readers sync.WaitGroup
	for i := range seen {
		readers.Go(func() {
			for at, more := int64(0), true; more; {
				more = false
				count := 0
				for e, err := range j.Follow(t.Context(), at) {
					if err != nil {
						t.Error(err)
						return
					}
					seen[i].WriteString(e.Text + string(e.Data))
					at, count = e.Cursor, count+1
					if count > i*i*i {
						more = true
						break
					}
				}
			}
		})
	}
	var want strings.Builder
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		text := strings.Repeat(string(rune('à'+r.IntN(20))), 1+r.IntN(300))
		want.WriteString(text)
		if n := r.IntN(100); n < 10 {
			must(t, j.Commit(mark(text)))
		} else {
			j.Stream("text", []string{"a", "b"}[n/95], text)
		}
	}
	must(t, j.Close())
	readers.Wait()
	for i := range seen {
		if seen[i].String() != want.String() {
			t.Errorf("reader %d saw %d bytes that differ from the %d written", i, seen[i].Len(), want.Len())
		}
	}
	if readAll(t, New(s, j.key, j.End()), 0) != want.String() {
		t.Error("the store differs from what was written")
	}
}

func TestACrashLosesOnlyTheOpenTextAndReusesNoCursor(t *testing.T) {
	j, s := newJournal(t)
	j.Stream("text", "", strings.Repeat("a", maxOpen))
	j.Stream("text", "", "never stored")
	held := j.End()
	row, err := s.Get("a")
	must(t, err)
	next := New(s, row.Key, row.End)
	next.Resume(row.End, true)
	must(t, next.Commit(mark("after")))
	if got := readAll(t, next, held); got != "after" || len(readAll(t, next, 0)) != maxOpen+len("after") {
		t.Errorf("a reader of the dead process resumed with %q", got)
	}
}

func TestWhatTheStoreRefusesIsShownAndStoredLater(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(dir, nil, 0o600)) // in the way of the folder
	s := store.New(dir)
	j := New(s, 1, 0)
	if j.Commit(mark("first ")) == nil {
		t.Fatal("no error")
	}
	if got := readAll(t, j, 0); got != "first " {
		t.Errorf("readers got %q", got)
	}
	must(t, os.Remove(dir))
	must(t, j.Commit(mark("second")))
	if got := readAll(t, New(s, 1, j.End()), 0); got != "first second" {
		t.Errorf("the store has %q", got)
	}
	must(t, s.Close())
}
