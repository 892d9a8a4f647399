package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process holds a session's lock.
var ErrLocked = errors.New("locked by another process")

// Lock is the right to write to a session. The system takes it back when its process dies.
type Lock struct{ file *flock.Flock }

// Lock takes the lock of a stored session, or fails at once.
func (s *Store) Lock(id string) (*Lock, error) {
	file := flock.New(filepath.Join(s.dir, "locks", id))
	for {
		if ok, err := file.TryLock(); err != nil {
			return nil, s.explain(err)
		} else if !ok {
			return nil, ErrLocked
		}
		// The last holder removes the file, so the one that we locked may no longer be the one that others will find.
		held, err := file.Stat()
		if named, statErr := os.Stat(file.Path()); err == nil && statErr == nil && os.SameFile(held, named) {
			return &Lock{file}, nil
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, s.explain(err)
		}
	}
}

// Release gives the lock up, and leaves no file behind.
func (l *Lock) Release() {
	// Windows removes no open file. There it is removed afterwards, which fails harmlessly if the next holder has it.
	removed := os.Remove(l.file.Path()) == nil
	_ = l.file.Close() // the lock ends with its descriptor in any case
	if !removed {
		_ = os.Remove(l.file.Path())
	}
}
