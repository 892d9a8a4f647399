package soak

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// disk leaves an agent only so many bytes to write, until free is called.
type disk func(ed *editor.Editor, room int64) (free func())

const page = 4096

func eachDisk(t *testing.T, n int, trial func(t *testing.T, w *world.World, fill disk, i int)) {
	t.Helper()
	for name, newDisk := range map[string]func(*testing.T, *world.World) disk{"tmpfs": smallDisk, "size limit": sizeLimit} {
		t.Run(name, func(t *testing.T) {
			trials(t, n, func(t *testing.T, i int) {
				w := newWorld(t)
				trial(t, w, newDisk(t, w), i)
			})
		})
	}
}

// The disk fills at any write of a turn. The user is told, no tool runs unrecorded, and once there is room the session
// goes on, in the same process or the next.
func TestDiskFillsDuringATurn(t *testing.T) {
	t.Parallel()
	eachDisk(t, size(4, 150), func(t *testing.T, w *world.World, fill disk, i int) {
		e := &effects{w: w}
		ed := w.Launch(profile())
		s := w.Open(ed)
		l := newLedger(s.ID)
		w.Must(l.goOn(w, s))

		free := fill(ed, page*random(i).Int64N(80))
		var err error
		for n := 0; n < 10 && err == nil; n++ {
			_, err = l.turn(w, s, e.command(), e.command(), scripted.Say("Both have run."))
		}
		says(t, err, "disk is full", "free some space", storeFile(w))
		_, err = l.turn(w, s, e.command(), e.command())
		says(t, err, "disk is full")

		if i%2 == 0 {
			free()
			l.saw(s.Updates()) // What was shown in the failed turn is saved now too.
			w.Must(l.goOn(w, s))
			w.Must(ed.Kill())
		} else {
			w.Must(ed.Kill())
			free()
		}
		w.Must(l.audit(w, w.Launch(profile())))
		e.check(t, l)
	})
}

func TestDiskIsFullAtTheStart(t *testing.T) {
	t.Parallel()
	eachDisk(t, size(2, 16), func(t *testing.T, w *world.World, fill disk, i int) {
		var l *ledger
		if i%2 == 1 {
			l = storedSession(w, 1)
		}
		ed := w.Launch(profile())
		free := fill(ed, page*int64(i/2)) // SQLite needs eight pages to open a store.
		_, err := ed.NewSession(w.Project)
		says(t, err, "disk is full", "free some space", storeFile(w))

		free()
		if l == nil {
			l = newLedger(w.Open(ed).ID)
		}
		w.Must(l.audit(w, ed))
	})
}

// The error names the place, nothing is changed, and mending the modes needs no restart.
func TestReadOnlyData(t *testing.T) {
	needsUnix(t)
	t.Parallel()
	for name, part := range map[string]func(*world.World) string{
		"folder": func(w *world.World) string { return w.Data },
		"store":  storeFile,
		"log":    func(w *world.World) string { return storeFile(w) + "-wal" },
		"locks":  func(w *world.World) string { return filepath.Join(w.Data, "locks") },
	} {
		t.Run(name, func(t *testing.T) {
			obeyModes(t)
			w := newWorld(t)
			l := storedSession(w, 1)
			if name == "log" { // A kill leaves it behind.
				s := w.Reopen(w.Launch(profile()), l.id)
				w.Must(l.goOn(w, s))
				w.Must(s.Editor.Kill())
			}
			before := w.Read(storeFile(w))
			restore := readOnly(t, w, part(w))

			ed := w.Launch(profile())
			_, err := ed.NewSession(w.Project)
			says(t, err, w.Data, "writable", "BULKHEAD_DATA")
			s, err := l.load(w, ed)
			if err == nil {
				_, err = s.Prompt("Go on.")
			}
			says(t, err, w.Data, "writable", "BULKHEAD_DATA")
			if name == "log" {
				// The turn began and failed. Its updates come before the error, so they cannot be taken for the next replay.
				if told := s.Updates().Told(); !strings.Contains(told, "writable") {
					t.Errorf("before the error, the user was told %q", told)
				}
			}
			if w.Read(storeFile(w)) != before {
				t.Error("the store was changed")
			}

			restore()
			w.Must(l.audit(w, ed))
		})
	}
	t.Run("first start", func(t *testing.T) {
		obeyModes(t)
		w := newWorld(t)
		restore := readOnly(t, w, w.Home)
		ed := w.Launch(profile())
		_, err := ed.NewSession(w.Project)
		says(t, err, w.Data, "writable", "BULKHEAD_DATA")
		restore()
		w.Must(newLedger(w.Open(ed).ID).audit(w, ed))
	})
}

// readOnly takes the right to write away from a file, or from a folder and all in it. restore gives it back to just those.
func readOnly(t *testing.T, w *world.World, root string) (restore func()) {
	modes := map[string]fs.FileMode{}
	w.Must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		modes[path] = info.Mode()
		return os.Chmod(path, info.Mode()&^0o222)
	}))
	restore = func() {
		for path, mode := range modes {
			w.Must(os.Chmod(path, mode))
		}
		clear(modes)
	}
	t.Cleanup(restore)
	return restore
}
