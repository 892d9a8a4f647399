// Package journal is a session's append-only list of events, which any number of readers follow by cursor.
//
// Readers pull, so nothing is queued for them and nothing can be dropped: one that falls behind reads from the store and
// delays nobody. Streamed text grows a single open event, in which each byte has a cursor of its own. That is why a delta
// costs no write, why a slow reader gets merged text, and why a reader can resume in the middle of a sentence.
package journal

import (
	"slices"
	"strings"
	"sync"

	"bulkhead/engine/internal/store"
)

const (
	// maxOpen bounds the streamed text that a crash can lose.
	maxOpen = 64 << 10
	// The latest stored events stay in memory, within these bounds, for the readers that keep up.
	keepEvents = 32
	keepBytes  = 64 << 10
	// crashGap is how far the cursor jumps after a crash. It is more than a process can have streamed without storing it.
	crashGap = 1 << 30
)

// Journal is the journal of one open session.
type Journal struct {
	store *store.Store
	key   int64

	mu       sync.Mutex    // guards all below; held across a write, so that no reader sees an event before the store does
	end      int64         // the cursor after all that there is, the open event included
	tail     []store.Event // the latest closed events
	base     int64         // tail holds all that comes after this cursor
	open     store.Event   // the type and call of the open event
	openText strings.Builder
	unsaved  store.Change  // what the store has not taken yet
	wake     chan struct{} // closed at the next change; nil while no reader waits
	closed   bool
}

// New returns the journal of a stored session whose last event ends at end.
func New(s *store.Store, key, end int64) *Journal {
	return &Journal{store: s, key: key, end: end, base: end}
}

// End returns the cursor after the last event.
func (j *Journal) End() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.end
}

// Resume takes up writing after another process's last stored event. If that process died, its readers may hold cursors
// into text that was never stored, so those places are skipped.
func (j *Journal) Resume(end int64, crashed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.end, j.base = end, end
	if crashed {
		j.end += crashGap
	}
	j.notify()
}

// Stream adds text to the open event, after closing it if it is of another type or call.
func (j *Journal) Stream(kind, call, text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || text == "" {
		return
	}
	if j.open.Type != kind || j.open.Call != call || j.openText.Len() >= maxOpen {
		sealed := j.seal()
		if sealed {
			_ = j.save() // what is not stored is kept, and the next Commit reports it
		}
		j.open = store.Event{Type: kind, Call: call}
	}
	j.openText.WriteString(text)
	j.end += int64(len(text))
	j.notify()
}

// Commit gives c's events their cursors and stores c. If the store fails, readers still get the events, since those
// must tell the user so, and the next Commit stores them with its own.
func (j *Journal) Commit(c store.Change) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.seal()
	for _, e := range c.Events {
		j.end++
		e.Cursor = j.end
		j.add(e)
	}
	u := &j.unsaved
	u.Messages = append(u.Messages, c.Messages...)
	u.Checkpoints = append(u.Checkpoints, c.Checkpoints...)
	u.Touch, u.Sync = u.Touch || c.Touch, u.Sync || c.Sync
	if c.State != nil {
		u.State = c.State
	}
	j.notify()
	return j.save()
}

// Close makes a last try at what is not stored, and ends each reader once it has read everything.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.notify()
	j.seal()
	if len(j.unsaved.Events) == 0 && j.unsaved.State == nil {
		return nil
	}
	return j.save()
}

// seal closes the open event, and reports whether there was one.
func (j *Journal) seal() bool {
	if j.openText.Len() == 0 {
		return false
	}
	j.add(j.openEvent())
	j.openText.Reset()
	return true
}

func (j *Journal) openEvent() store.Event {
	e := j.open
	e.Cursor, e.Text = j.end, j.openText.String()
	return e
}

func (j *Journal) add(e store.Event) {
	j.tail = append(j.tail, e)
	j.unsaved.Events = append(j.unsaved.Events, e)
}

func (j *Journal) save() error {
	if err := j.store.Commit(j.key, j.unsaved); err != nil {
		return err
	}
	j.unsaved = store.Change{}
	size := 0
	for i, e := range slices.Backward(j.tail) {
		size += e.Size()
		if size > keepBytes || len(j.tail)-i > keepEvents {
			j.base = e.Cursor
			j.tail = slices.Delete(j.tail, 0, i+1)
			break
		}
	}
	return nil
}

func (j *Journal) notify() {
	if j.wake != nil {
		close(j.wake)
		j.wake = nil
	}
}
