package undo

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"bulkhead/engine/internal/evict"
	"bulkhead/internal/textfile"
)

// Recorder records one turn. It is safe for concurrent use.
type Recorder struct {
	session *Session
	name    string

	// spanLock guards span and all in it. It is held during scans, so waiting for it must be cancellable.
	spanLock *semaphore.Weighted
	span     *span // nil while no command is running

	mu    sync.Mutex // guards all below; taken after spanLock
	log   *turnLog
	clock int
	files map[string][]step // what the turn has done to each file, in the order that the steps began
	notes []string
}

// NewRecorder returns the Recorder for a turn. It touches no file until a call is recorded.
func (s *Session) NewRecorder() *Recorder {
	name := rand.Text() + evict.LogSuffix
	log := newLog(filepath.Join(s.dir, evict.UndoFolder, name))
	return &Recorder{session: s, name: name, spanLock: semaphore.NewWeighted(1), log: log, files: map[string][]step{}}
}

// Changes stands for all that the Recorder has recorded, and will.
func (r *Recorder) Changes() Changes { return Changes{Log: r.name} }

func (r *Recorder) tick() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	return r.clock
}

// keep saves the content that a file had before a call, unless the turn itself had given it that.
func (r *Recorder) keep(path string, before state, data []byte, begin int) state {
	r.mu.Lock()
	defer r.mu.Unlock()
	if steps := r.files[path]; len(steps) > 0 {
		earlier := merge(steps)
		if earlier.After == before && earlier.end < begin && earlier.Uncertain == "" {
			return before
		}
	}
	if r.log.size+int64(len(data)) > r.session.store.maxLog {
		return lost(errLogFull)
	}
	if err := r.log.put(before.Hash, data); err != nil {
		return lost(err)
	}
	return before
}

// add merges a call's steps into the turn's, and writes what that changes to the log with e.
func (r *Recorder) add(steps []step, e entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range steps {
		path := string(s.Path)
		r.files[path] = append(r.files[path], s)
		slices.SortStableFunc(r.files[path], func(a, b step) int { return a.begin - b.begin })
		e.Changes = append(e.Changes, merge(r.files[path]).change)
	}
	e.Notes = slices.DeleteFunc(e.Notes, func(note string) bool { return slices.Contains(r.notes, note) })
	if err := r.log.append(e, nil); err != nil {
		return cannotWrite(filepath.Dir(r.log.path), err)
	}
	r.notes = append(r.notes, e.Notes...)
	return nil
}

func cannotWrite(dir string, err error) error {
	return fmt.Errorf("/undo will lack changes of this turn, since %s cannot be written: %w", dir, textfile.Cause(err))
}
