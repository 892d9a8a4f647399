package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bulkhead/internal/checkout"
	"bulkhead/internal/textfile"
)

const (
	stateSuffix  = ".json"
	lockSuffix   = ".lock"
	maxStateFile = 64 << 10
)

// state is what bulkhead knows of a worktree. It lies apart from the worktrees, where a session cannot change it.
type state struct {
	Spec
	// Base is the commit that the branch started from. If it is unknown, the worktree counts as changed.
	Base string `json:"base"`
	// Unfinished says that the worktree is being made, so nobody has worked in it.
	Unfinished bool `json:"unfinished,omitempty"`
	// Kept says that it had changes when it was last closed.
	Kept bool `json:"kept,omitempty"`
}

// stateFolder has the states and the locks of all worktrees of the repository.
func (s Store) stateFolder(spec Spec) string {
	sum := sha256.Sum256([]byte(checkout.InMain(spec.Repo)))
	return filepath.Join(s.DataDir, "worktree-states", hex.EncodeToString(sum[:16]))
}

func (s Store) stateFile(spec Spec) string {
	return filepath.Join(s.stateFolder(spec), spec.Branch+stateSuffix)
}

// readState returns a state without a Base if the file is missing or damaged.
func (s Store) readState(spec Spec) state {
	st, ok := readStateFile(s.stateFile(spec))
	if !ok {
		return state{Spec: spec}
	}
	return st
}

func readStateFile(path string) (st state, ok bool) {
	data, err := textfile.ReadBytes(path, maxStateFile)
	if err == nil {
		err = json.Unmarshal(data, &st)
	}
	return st, err == nil && st.Root != ""
}

func (s Store) writeState(st state) error {
	data, err := json.Marshal(st)
	if err != nil {
		return err
	}
	return textfile.WritePrivate(s.stateFile(st.Spec), data)
}

// forget removes the state and the lock of a worktree that is gone. The caller has locked the repository.
func (s Store) forget(spec Spec) {
	_ = os.Remove(s.stateFile(spec)) // a leftover is harmless
	_ = os.Remove(s.stateFile(spec) + lockSuffix)
}

// lockRepository makes all processes take turns at opening and closing the repository's worktrees. Git itself can fail
// when two are added at once.
func (s Store) lockRepository(ctx context.Context, spec Spec) (unlock func(), err error) {
	folder := s.stateFolder(spec)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "repository"+lockSuffix))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
