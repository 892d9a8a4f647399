package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"bulkhead/engine/internal/store"
)

// CreateOptions describes a new session.
type CreateOptions struct {
	Attachment
	// ParentID names an open session. The child sees its servers, starts with its Config, never has more rights than it,
	// and closes with it. An empty Cwd means the parent's.
	ParentID string
	Config   ConfigPatch
	// SystemPrompt is added to bulkhead's own.
	SystemPrompt string
}

// Create stores a new session and opens it. It does not wait for the session's servers, and needs no usable model.
func (e *Engine) Create(ctx context.Context, o CreateOptions) (*Session, error) {
	return e.create(ctx, o, agent{Prompt: o.SystemPrompt}, "", nil)
}

// create is Create for subagents too, which have a definition, a title and the call that they serve.
func (e *Engine) create(ctx context.Context, o CreateOptions, def agent, title string, origin *invocation) (*Session, error) {
	st := state{Config: Config{Mode: modeDefault}, Agent: def}
	parent, release, err := e.parent(ctx, o.ParentID)
	if err != nil {
		return nil, err
	}
	defer release()
	if parent != nil {
		st.Config = parent.Config()
		if o.Cwd == "" {
			o.Cwd = parent.dir
		}
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if st.Config, err = e.patch(ctx, o.Cwd, st.Config, o.Config); err != nil {
		return nil, err
	}
	row := store.Session{ID: newID(), Parent: o.ParentID, Cwd: o.Cwd, Dirs: o.AdditionalDirs, Title: title, State: st.encode()}
	leave, err := e.gate(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	defer leave()
	if row, err = e.store.Create(row); err != nil {
		return nil, err
	}
	return e.start(row, parent, origin, o.Attachment)
}

// Open opens a stored session. If it is open already, it takes the attachment in place of the last and keeps running,
// unless the folder differs: then it is moved. If another process drives it, it can be read but not prompted.
func (e *Engine) Open(ctx context.Context, id string, a Attachment) (*Session, error) {
	return e.open(ctx, id, a, true)
}

// Reopen is Open for a client that must not take a session from another: one that is open is returned as it is.
// If the session owned a server that hid its project's or its parent's, a failed server holds that name until AddServer
// or RemoveServer.
func (e *Engine) Reopen(ctx context.Context, id string, a Attachment) (*Session, error) {
	return e.open(ctx, id, a, false)
}

func (e *Engine) open(ctx context.Context, id string, a Attachment, takeOver bool) (*Session, error) {
	leave, err := e.gate(ctx, id)
	if err != nil {
		return nil, err
	}
	defer leave()
	row, err := e.row(id)
	if err != nil {
		return nil, err
	}
	if err := a.complete(row); err != nil {
		return nil, err
	}
	if s := e.lookup(id); s != nil {
		if !takeOver && s.ctx.Err() == nil {
			return s, nil
		}
		if sameFolder(s.dir, a.Cwd) {
			if err := s.attach(a); !errors.Is(err, ErrClosed) {
				return s, err
			}
		}
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	parent, release, err := e.parent(ctx, row.Parent)
	if err != nil {
		return nil, err
	}
	defer release()
	if !takeOver {
		a.Servers = slices.Concat(a.Servers, e.vacancies(row, parent, a))
	}
	return e.start(row, parent, nil, a)
}

// keptOriginals bounds state.ForkedFrom.
const keptOriginals = 8

// Fork opens a copy of a stored session, with its history and Config, and with the attachment's servers alone.
func (e *Engine) Fork(ctx context.Context, id string, a Attachment) (*Session, error) {
	row, err := e.row(id)
	if err != nil {
		return nil, err
	}
	if err := a.complete(row); err != nil {
		return nil, err
	}
	parent, release, err := e.parent(ctx, row.Parent)
	if err != nil {
		return nil, err
	}
	defer release()
	forkID := newID()
	leave, err := e.gate(ctx, forkID)
	if err != nil {
		return nil, err
	}
	defer leave()
	row, err = e.store.Fork(id, func(row *store.Session) error {
		st, err := decodeState(row.State)
		st.Turns, st.Undone = 0, 0 // the files' earlier states stay with the original
		st.ForkedFrom = append(st.ForkedFrom[max(len(st.ForkedFrom)-keptOriginals+1, 0):], id)
		row.ID, row.Cwd, row.Dirs, row.State = forkID, a.Cwd, a.AdditionalDirs, st.encode()
		return err
	})
	if err != nil {
		return nil, orNoSession(id, err)
	}
	return e.start(row, parent, nil, a)
}

// parent returns the open session of that id, or nil for no id, and keeps it open until release.
func (e *Engine) parent(ctx context.Context, id string) (parent *Session, release func(), err error) {
	if id == "" {
		return nil, func() {}, nil
	}
	if parent, err = e.Session(ctx, id); err == nil {
		err = parent.enter()
	}
	if errors.Is(err, ErrClosed) {
		err = fail(ErrClosed, "the parent session %s is closed: open it first", id)
	}
	if err != nil {
		return nil, nil, err
	}
	return parent, parent.work.Done, nil
}

// start makes a stored session an open one. The caller holds its gate and its parent.
func (e *Engine) start(row store.Session, parent *Session, origin *invocation, a Attachment) (*Session, error) {
	s, err := e.newSession(row, a.Cwd, parent, origin)
	if err != nil {
		return nil, err
	}
	if err = s.drive(); err == nil || errors.Is(err, ErrLocked) {
		err = s.attach(a)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	e.mu.Lock()
	e.sessions[s.id] = s
	e.mu.Unlock()
	if parent != nil {
		parent.mu.Lock()
		parent.children = append(parent.children, s)
		parent.mu.Unlock()
	}
	return s, nil
}

// newID returns an id that is safe as a file name on any system.
func newID() string { return "ses_" + strings.ToLower(rand.Text()[:20]) }
