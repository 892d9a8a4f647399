// Package record owns all that is stored of an open session: its state, its journal, its history and its checkpoints,
// with the file lock that makes this process their only writer.
//
// Each method is one change. A method that commits stores the change together with the events that report it, all or
// nothing. A failed commit is kept and made again with the next one. So a caller must check the error only before it does
// something that may not happen unrecorded: asking the model, or running a tool.
//
// While another process has the lock, a record is read-only and its commits do nothing. [Record.Acquire] takes over.
package record

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/journal"
	"bulkhead/engine/internal/store"
)

// Options says where an open session works.
type Options struct {
	// Dir is the working folder, and AdditionalDirs are the others.
	Dir            string
	AdditionalDirs []string
	// Project is the folder whose "always" answers count.
	Project string
	Log     *zap.Logger
}

// Record is one open session's record. It is safe for concurrent use.
type Record struct {
	store   *store.Store
	journal *journal.Journal
	log     *zap.Logger
	id      string
	key     int64
	project string
	choices atomic.Pointer[Choices] // written under mu; read without it, so that readers never wait for the disk

	// mu guards all below, and the fields of each Turn. It is held across a commit, so that the store gets changes in the
	// order in which they were made.
	mu       sync.Mutex
	lock     *store.Lock   // nil while the record is read-only
	row      store.Session // without its State
	state    state
	history  *history.History // nil until LoadHistory
	attached int64
}

// Open returns the record of a stored session. It is read-only until Acquire.
func Open(s *store.Store, row store.Session, o Options) (*Record, error) {
	st, err := decodeState(row.State)
	if err != nil {
		return nil, err
	}
	st.enterProject(o.Project)
	row.State, row.Cwd, row.Dirs = nil, o.Dir, o.AdditionalDirs
	r := &Record{
		store: s, journal: journal.New(s, row.Key, row.End), log: o.Log, id: row.ID, key: row.Key, project: o.Project,
		row: row, state: st,
	}
	r.publishChoices()
	return r, nil
}

// Close makes a last try at what is not stored, ends the journal's readers and releases the lock.
func (r *Record) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.journal.Close()
	if r.lock != nil {
		r.lock.Release()
	}
	r.lock = nil
	r.history = nil // a client may keep its closed session for a long time
	return err
}

// Row describes the session. It has no State.
func (r *Record) Row() store.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.row
}

// Attach notes that a client has attached with these additional folders, and stores them.
func (r *Record) Attach(additionalDirs []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attached = r.journal.End()
	return r.setAdditionalDirs(additionalDirs)
}

// Attached returns the end of the journal as it was at the latest Attach.
func (r *Record) Attached() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attached
}

// Retitled reports a title that the store already has.
func (r *Record) Retitled(title string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.row.Title = title
	return r.commit(store.Change{}, newEvent(typeTitle, payload{Text: title}))
}

// Archived takes in a value of the archived flag that the store already has.
func (r *Record) Archived(archived bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.row.Archived = archived
}

// commit stores c and events, along with the state and what the history has gained. The caller holds r.mu.
func (r *Record) commit(c store.Change, events ...Event) error {
	if r.lock == nil {
		return nil
	}
	for _, e := range events {
		r.state.track(e)
		c.Events = append(c.Events, store.Event{Type: e.Type, Call: e.CallID, Data: e.Data})
	}
	if r.history != nil {
		c.Messages, r.state.Messages = r.history.Drain()
		r.state.Head = r.history.Head()
	}
	c.State = r.state.encode()
	if c.Touch {
		r.row.Updated = time.Now().UTC()
	}
	err := r.journal.Commit(c)
	if err != nil {
		r.log.Error("cannot store a session", zap.String("session", r.id), zap.Error(err))
	}
	return err
}

// Find returns the stored session of that id.
func Find(s *store.Store, id string) (store.Session, error) {
	row, err := s.Get(id)
	return row, ExplainNotFound(id, err)
}

// ExplainNotFound turns the store's error for a missing session into the one that users get. It returns any other as it is.
func ExplainNotFound(id string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errs.New(errs.ErrNoSession, "there is no session %.100q: it was deleted, or is kept in another data folder", id)
	}
	return err
}
