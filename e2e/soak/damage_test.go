package soak

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/world"
)

// The places of two numbers in the header of a SQLite file.
const (
	userVersion   = 60
	applicationID = 68
)

func storeFile(w *world.World) string { return filepath.Join(w.Data, "sessions.db") }

// storedSession leaves a session of so many turns in a store that no process has open.
func storedSession(w *world.World, turns int) *ledger {
	ed := w.Launch(profile())
	s := w.Open(ed)
	l := newLedger(s.ID)
	for range turns {
		w.Must(l.goOn(w, s))
	}
	w.Must(ed.Close())
	return l
}

func scramble(r *rand.Rand, data []byte) []byte {
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func add(data []byte, offset int) []byte {
	binary.BigEndian.PutUint32(data[offset:], binary.BigEndian.Uint32(data[offset:])+1)
	return data
}

// Every way in is refused with the cause and what to do, the file stays as it is, and putting a good one back needs no
// restart.
func TestUnusableStore(t *testing.T) {
	t.Parallel()
	damaged := []string{"damaged", "backup", "move it aside"}
	for name, c := range map[string]struct {
		spoil func(store []byte) []byte
		words []string
	}{
		"newer":     {func(b []byte) []byte { return add(b, userVersion) }, []string{"newer bulkhead", "update bulkhead"}},
		"another's": {func(b []byte) []byte { return add(b, applicationID) }, []string{"not a bulkhead session store", "move it aside"}},
		"noise":     {func(b []byte) []byte { return scramble(random(0), b) }, damaged},
		"text":      {func([]byte) []byte { return []byte("My notes, saved under the wrong name.\n") }, damaged},
		"cut short": {func(b []byte) []byte { return b[:len(b)/2] }, damaged},
		"no schema": {func(b []byte) []byte { clear(b[100:page]); return b }, damaged},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			l := storedSession(w, 1)
			good := w.Read(storeFile(w))
			bad := string(c.spoil([]byte(good)))
			w.Write(storeFile(w), bad)

			ed := w.Launch(profile())
			_, newErr := ed.NewSession(w.Project)
			_, loadErr := ed.Load(l.id, w.Project)
			_, listErr := ed.List(acp.ListSessionsRequest{})
			for _, err := range []error{newErr, loadErr, listErr, ed.Session(l.id).Delete()} {
				says(t, err, append([]string{storeFile(w)}, c.words...)...)
			}
			if log, _ := os.ReadFile(storeFile(w) + "-wal"); w.Read(storeFile(w)) != bad || len(log) > 0 {
				t.Error("the store was written to")
			}

			w.Write(storeFile(w), good)
			w.Must(l.audit(w, ed))
		})
	}
}

// Damage deep in the file is met only when that page is needed. Then it is told, and is never passed off as a shorter
// history.
func TestDamagedPage(t *testing.T) {
	t.Parallel()
	origin := newWorld(t)
	stored := storedSession(origin, 30)
	good := origin.Read(storeFile(origin))
	pages := random(0).Perm(len(good)/page - 1) // all but the first, which has the header
	var met atomic.Int64
	n := size(6, len(pages))
	trials(t, n, func(t *testing.T, i int) {
		w, at := newWorld(t), (1+pages[i])*page
		bad := []byte(good)
		noise := string(scramble(random(i), bad[at:at+page]))
		w.Write(storeFile(w), string(bad))

		ed, l := w.Launch(profile()), newLedger(stored.id)
		l.prompts, l.answers, l.known = append(l.prompts, stored.prompts...), append(l.answers, stored.answers...), append(l.known, stored.known...)
		err := l.audit(w, ed)
		if w.Read(storeFile(w))[at:at+page] != noise {
			t.Error("the damaged page was overwritten")
		}
		if err == nil {
			return
		}
		met.Add(1)
		says(t, err, storeFile(w), "damaged", "backup")
	})
	t.Logf("%d of %d damaged pages were met", met.Load(), n)
	if met.Load() == 0 {
		t.Error("no damage was met, so nothing was tested")
	}
}
