package files

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

// seenFile returns the file that stores the digest of what the model saw at path. It is on disk because the model's
// history outlasts this process.
func (s *session) seenFile(path string) string {
	name := digestOf(path)
	return filepath.Join(s.Spill, ".seen", hex.EncodeToString(name[:16]))
}

func (s *session) markSeen(f *snapshot) {
	path := f.path.Real
	now := digestOf(f.text)
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.exists && s.seen[path] == now {
		return
	}
	if f.exists {
		s.seen[path] = now
	} else {
		delete(s.seen, path)
	}
	// If this fails, only the check after a restart is lost.
	if s.Spill == "" {
		return
	}
	file := s.seenFile(path)
	if !f.exists {
		_ = os.Remove(file)
		return
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err == nil {
		_ = os.WriteFile(file, now[:], 0o600)
	}
}

// lastSeen returns the digest of the text that the model last read or wrote at a real path.
func (s *session) lastSeen(path string) (seen digest, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, ok = s.seen[path]
	if ok || s.Spill == "" {
		return seen, ok
	}
	data, _ := os.ReadFile(s.seenFile(path))
	ok = copy(seen[:], data) == len(seen)
	return seen, ok
}

// changedNote follows the summary of a change to a file that is outdated.
const changedNote = " The file had changed since you read it; those changes were kept."

// outdated reports whether the model has read an older text of f. A file that it never read is not outdated: it may
// know the file from a search.
func (s *session) outdated(f *snapshot) bool {
	seen, ok := s.lastSeen(f.path.Real)
	return ok && f.exists && seen != digestOf(f.text)
}

// checkSeen fails if f is outdated.
func (s *session) checkSeen(f *snapshot) error {
	if s.outdated(f) {
		return errOutdated(f)
	}
	return nil
}

func errOutdated(f *snapshot) error {
	return fmt.Errorf("%s has changed since you read it: read it again, then redo the change", f.path.Short)
}

// unread reports whether f holds text that the model has never read.
func (s *session) unread(f *snapshot) bool {
	_, ok := s.lastSeen(f.path.Real)
	return f.text != "" && !ok
}
