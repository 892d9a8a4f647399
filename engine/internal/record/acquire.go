package record

import (
	"errors"
	"slices"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/store"
)

// interrupted is the result of a call that was open when its process died. Such a call is never run again.
const interrupted = "Interrupted: the session ended before this call's result was recorded. " +
	"It may or may not have taken effect, so check before you repeat it."

// Lock takes the file lock of a session, or fails with errs.ErrLocked.
func Lock(s *store.Store, id string) (*store.Lock, error) {
	lock, err := s.Lock(id)
	if errors.Is(err, store.ErrLocked) {
		return nil, errs.New(errs.ErrLocked, "this session is open in another window or process, and only one can drive it: "+
			"close it there and try again, or fork it")
	}
	return lock, err
}

// Writable reports whether this process has the lock.
func (r *Record) Writable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lock != nil
}

// Acquire makes this process the writer, if it is not yet. It reads the state that the last writer left, and closes the
// turn, the calls and the requests that were left open.
func (r *Record) Acquire() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lock != nil {
		return nil
	}
	lock, err := Lock(r.store, r.id)
	if err != nil {
		return err
	}
	if err := r.reload(); err != nil {
		lock.Release()
		return err
	}
	r.lock = lock
	return r.closeUnfinished()
}

// reload takes everything from the store, except for the folders, which this process's client chose. The caller holds
// r.mu and the file lock.
func (r *Record) reload() error {
	stored, err := Find(r.store, r.id)
	if err != nil {
		return err
	}
	st, err := decodeState(stored.State)
	if err != nil {
		return err
	}
	st.enterProject(r.project)
	r.state, r.history = st, nil
	if st.Running {
		if err := r.setHead(st.Head); err != nil {
			return err
		}
	}
	if stored.Cwd != r.row.Cwd || !slices.Equal(stored.Dirs, r.row.Dirs) {
		if err := r.store.SetFolders(r.id, r.row.Cwd, r.row.Dirs); err != nil {
			return err
		}
	}
	r.row.Title, r.row.Archived, r.row.Updated = stored.Title, stored.Archived, stored.Updated
	r.publishChoices()
	r.journal.Resume(stored.End, st.Running)
	return nil
}

// closeUnfinished ends what a dead process, or the original of a fork, had open. The caller holds r.mu.
func (r *Record) closeUnfinished() error {
	var events []Event
	for _, id := range r.state.Requests {
		e := newEvent(typeRequestEnded, payload{RequestID: id})
		e.RequestID = id
		events = append(events, e)
	}
	for _, id := range r.state.Calls {
		e := newEvent(typeToolResult, payload{Result: &result{Content: []block{{Type: "text", Text: interrupted}}, IsError: true}})
		e.CallID = id
		events = append(events, e)
	}
	if r.state.Running {
		r.closeHistory(interrupted, "interrupted")
		events = append(events, newEvent(typeTurnEnded, payload{End: &turnEnd{Reason: "interrupted"}}))
	}
	if len(events) == 0 {
		return nil
	}
	return r.commit(store.Change{}, events...)
}
