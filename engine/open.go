package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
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
	// Worktree has the session work in a new git worktree, on a new branch from the HEAD of Cwd. Cwd stays its folder for
	// settings, List and Open. Close removes the worktree unless it has changes.
	Worktree bool
}

// Create stores a new session and opens it. It does not wait for the session's servers, and needs no usable model.
func (e *Engine) Create(ctx context.Context, o CreateOptions) (*Session, error) {
	return e.create(ctx, o, record.Agent{Prompt: o.SystemPrompt}, "", nil)
}

// create is Create for subagents too, which have a definition, a title and the task call that they serve.
func (e *Engine) create(ctx context.Context, o CreateOptions, agent record.Agent, title string, task *invocation) (*Session, error) {
	parent, release, err := e.holdParent(ctx, o.ParentID)
	if err != nil {
		return nil, err
	}
	defer release()
	inherited := Config{Mode: string(permission.Default)}
	if parent != nil {
		inherited = parent.Config()
		o.Cwd = cmp.Or(o.Cwd, parent.project.Dir)
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if parent == nil {
		inherited.Mode = cmp.Or(e.settings.Load(o.Cwd).Mode, inherited.Mode)
	}
	if err := e.checkPatch(ctx, o.Cwd, inherited, o.Config); err != nil {
		return nil, err
	}
	tree, err := e.nameWorktree(o)
	if err != nil {
		return nil, err
	}
	id := newID()
	unlock, err := e.sessions.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	state := record.NewState(record.Config(o.Config.apply(inherited)), agent, tree)
	row, err := e.store.Create(store.Session{ID: id, Parent: o.ParentID, Cwd: o.Cwd, Dirs: o.AdditionalDirs, Title: title, State: state})
	if err != nil {
		return nil, err
	}
	s, err := e.start(ctx, row, childOf(parent, task), o.Attachment)
	if err != nil && o.Worktree {
		err = errors.Join(err, e.store.Delete(id))
	}
	return s, err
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
	unlock, err := e.sessions.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	row, err := record.Find(e.store, id)
	if err != nil {
		return nil, err
	}
	if err := a.complete(row); err != nil {
		return nil, err
	}
	if s := e.sessions.find(id); s != nil {
		if !takeOver && !s.life.closing() {
			return s, nil
		}
		if sameFolder(s.project.Dir, a.Cwd) {
			if err := s.attach(a); !errors.Is(err, ErrClosed) {
				return s, err
			}
		}
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	parent, release, err := e.holdParent(ctx, row.Parent)
	if err != nil {
		return nil, err
	}
	defer release()
	if !takeOver {
		a.Servers = slices.Concat(a.Servers, e.placeholders(row, parent, a))
	}
	return e.start(ctx, row, childOf(parent, nil), a)
}

// Fork opens a copy of a stored session, with its history and Config, and with the attachment's servers alone.
func (e *Engine) Fork(ctx context.Context, id string, a Attachment) (*Session, error) {
	row, err := record.Find(e.store, id)
	if err != nil {
		return nil, err
	}
	if err := a.complete(row); err != nil {
		return nil, err
	}
	parent, release, err := e.holdParent(ctx, row.Parent)
	if err != nil {
		return nil, err
	}
	defer release()
	forkID := newID()
	unlock, err := e.sessions.lock(ctx, forkID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	row, err = e.store.Fork(id, func(row *store.Session) error {
		state, err := record.ForkState(*row)
		row.ID, row.Cwd, row.Dirs, row.State = forkID, a.Cwd, a.AdditionalDirs, state
		return err
	})
	if err != nil {
		return nil, record.ExplainNotFound(id, err)
	}
	return e.start(ctx, row, childOf(parent, nil), a)
}

// holdParent returns the open session of that id, or nil for no id, and keeps it open until release.
func (e *Engine) holdParent(ctx context.Context, id string) (parent *Session, release func(), err error) {
	if id == "" {
		return nil, func() {}, nil
	}
	parent, err = e.Session(ctx, id)
	if err == nil {
		err = parent.life.enter()
	}
	if errors.Is(err, ErrClosed) {
		err = errs.New(ErrClosed, "the parent session %s is closed: open it first", id)
	}
	if err != nil {
		return nil, nil, err
	}
	return parent, parent.life.leave, nil
}

// start makes a stored session an open one. The caller has locked its id, and holds its parent.
func (e *Engine) start(ctx context.Context, row store.Session, o origin, a Attachment) (*Session, error) {
	place, err := e.openWorkplace(ctx, row, o.parent, a.Cwd)
	if err != nil {
		return nil, err
	}
	s, err := e.newSession(row, o, a, place)
	if err != nil {
		place.close()
		return nil, err
	}
	if err := s.attachServers(a.Servers); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	e.sessions.add(s)
	return s, nil
}

// newID returns an id that is safe as a file name on any system.
func newID() string { return "ses_" + strings.ToLower(rand.Text()[:20]) }
