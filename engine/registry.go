package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/view"
)

// registry is the sessions that are open in an engine.
type registry struct {
	locked sync.WaitGroup // counts the ids that are locked, each of which may yet add a session

	mu      sync.Mutex // guards all below; no other lock is taken while it is held
	closed  bool
	byID    map[string]*Session
	ambient map[string]*Session      // by folder
	locks   map[string]chan struct{} // each is closed on unlock
}

func newRegistry() *registry {
	return &registry{byID: map[string]*Session{}, ambient: map[string]*Session{}, locks: map[string]chan struct{}{}}
}

// lock lets one caller at a time open, move or delete the session of that id, and keeps the engine from closing meanwhile.
func (r *registry) lock(ctx context.Context, id string) (unlock func(), err error) {
	for {
		held, err := r.tryLock(id)
		if err != nil {
			return nil, err
		}
		if held == nil {
			return func() { r.unlock(id) }, nil
		}
		select {
		case <-held:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryLock takes the lock, or else returns a channel that is closed when its holder unlocks it.
func (r *registry) tryLock(id string) (held <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errs.New(ErrClosed, "bulkhead is shutting down")
	}
	if held, ok := r.locks[id]; ok {
		return held, nil
	}
	r.locks[id] = make(chan struct{})
	r.locked.Add(1)
	return nil, nil
}

func (r *registry) unlock(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.locks[id])
	delete(r.locks, id)
	r.locked.Done()
}

func (r *registry) add(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.kind == view.Ambient {
		r.ambient[s.dir] = s
		return
	}
	r.byID[s.id] = s
}

func (r *registry) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[s.id] == s {
		delete(r.byID, s.id)
	}
}

// find returns the session of that id, which may be closing, or nil.
func (r *registry) find(id string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

func (r *registry) findAmbient(dir string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ambient[dir]
}

func (r *registry) childrenOf(parent *Session) (children []*Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.byID {
		if s.parent == parent {
			children = append(children, s)
		}
	}
	return children
}

// close refuses further sessions, waits for those that are being opened, and returns all that are open.
func (r *registry) close() []*Session {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.locked.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Values(r.byID)), maps.Values(r.ambient))
}
