// Package snapshot records what a turn does to files, so that it can be taken back and done again.
//
// Contents are kept by hash in a folder of the session's own. A file that a tool names is simply copied there before
// and after. A command can change anything, so the whole git work tree is looked at, by stat, before and after it. Only
// files whose bytes git does not already have are copied first; the others are fetched from git once they have changed.
//
// Git is only ever asked to list paths and to print objects. That writes nothing, and runs no hook, filter or monitor.
// A file is restored only while it is exactly as the turn left it.
package snapshot

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bulkhead/engine/internal/git"
	"bulkhead/internal/proc"
)

// limits bound what recording may cost.
type limits struct {
	file  int64 // the largest file that is kept
	store int64 // all that a session keeps
	// One look at a work tree copies this much at most.
	scanBytes, scanFiles int64
	treeFiles            int
	repositories         int // the work tree and those nested in it
	gitTime              time.Duration
}

func defaultLimits() limits {
	return limits{
		file: 32 << 20, store: 2 << 30, scanBytes: 256 << 20, scanFiles: 10_000,
		treeFiles: 300_000, repositories: 32, gitTime: 20 * time.Second,
	}
}

// Store keeps one session's recordings. It is safe for concurrent use.
type Store struct {
	git     repositories
	blobs   *blobs
	private func() []string
	limits  limits

	mu sync.Mutex // guards known and tooLarge
	// known has the files that had to be read, so that a later turn need not read them again.
	known    map[string]sighting
	tooLarge map[string]error // work trees that are not tried again
}

// New returns a Store that keeps its data in storeDir, which it makes when first needed. Git runs with env. Commands'
// changes within storeDir and the private folders are never recorded.
func New(k *proc.Keeper, env []string, storeDir string, private ...string) *Store {
	return &Store{
		git: repositories{git.Runner{Keeper: k, Env: env}}, blobs: &blobs{dir: storeDir}, limits: defaultLimits(),
		known: map[string]sighting{}, tooLarge: map[string]error{},
		private: sync.OnceValue(func() (folders []string) {
			for _, folder := range append(slices.Clone(private), storeDir) {
				resolved, _ := resolve(folder)
				folders = append(folders, resolved+string(filepath.Separator))
			}
			return folders
		}),
	}
}

// Changes stands for what one turn did to files. It means something only to a Store with the same folder.
type Changes struct {
	// List is the hash under which the list of changes is kept.
	List string `json:"list,omitempty"`
	// Notes say what could not be recorded.
	Notes []string `json:"notes,omitempty"`
}

// Empty reports whether there is nothing to take back and nothing to tell.
func (c Changes) Empty() bool { return c.List == "" && len(c.Notes) == 0 }

// Report says what Undo or Redo did. Restored and Skipped are absolute paths; Notes give the reasons, as sentences.
type Report struct{ Restored, Skipped, Notes []string }

// change is what became of one file. Paths are bytes because JSON would mangle a name that is not UTF-8.
type change struct {
	Path          []byte
	Before, After state
	// Base is the folder below which folders that the file's removal leaves empty are removed too.
	Base []byte
	// Partial says that someone else changed the file within the turn; Before is then as they left it.
	Partial bool `json:",omitempty"`
}

// state is a file as it was. The zero state is no file.
type state struct {
	Mode fs.FileMode `json:",omitempty"`
	// Hash names the content, or a link's target, in the store.
	Hash string `json:",omitempty"`
	// Lost says why the content was not kept.
	Lost string `json:",omitempty"`
}

func (s state) absent() bool { return s == state{} }

func (s *Store) saveList(changes []change) (string, error) {
	data, err := json.Marshal(changes)
	if err != nil {
		return "", err
	}
	return s.blobs.put(data, 2*s.limits.store) // with room to spare, so that a full store can still say what it lacks
}

func (s *Store) loadList(hash string) (changes []change, err error) {
	data, err := s.blobs.get(hash)
	if err == nil {
		err = json.Unmarshal(data, &changes)
	}
	if err != nil {
		return nil, fmt.Errorf("the record of this turn's file changes cannot be read: %w", err)
	}
	return changes, nil
}
