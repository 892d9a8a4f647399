package engine

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"time"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/journal"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
)

// Info describes a stored session.
type Info struct {
	ID             string    `json:"id"`
	ParentID       string    `json:"parentId,omitempty"`
	Cwd            string    `json:"cwd"`
	AdditionalDirs []string  `json:"additionalDirectories,omitempty"`
	Title          string    `json:"title,omitempty"`
	Archived       bool      `json:"archived,omitempty"`
	CreatedAt      time.Time `json:"createdAt"`
	UpdatedAt      time.Time `json:"updatedAt"`
	// Worktree is nil for a session without one, and in a List.
	Worktree *Worktree `json:"worktree,omitempty"`
}

// The sizes of a page of sessions.
const (
	defaultPage = 50
	maxPage     = 500
)

func infoOf(row store.Session) Info {
	return Info{
		ID: row.ID, ParentID: row.Parent, Cwd: row.Cwd, AdditionalDirs: row.Dirs, Title: row.Title, Archived: row.Archived,
		CreatedAt: row.Created, UpdatedAt: row.Updated,
	}
}

// Info describes a stored session, open or not.
func (e *Engine) Info(_ context.Context, id string) (Info, error) {
	row, err := record.Find(e.store, id)
	info := infoOf(row)
	info.Worktree = worktreeInfo(storedWorktree(row, row.Cwd))
	return info, err
}

// ListOptions chooses a page of sessions.
type ListOptions struct {
	// Cwd, if set, keeps the sessions of that folder.
	Cwd string
	// Cursor is what the previous page returned.
	Cursor string
	// Limit is 50 when zero, and at most 500.
	Limit int
	// Archived, if set, keeps the sessions that are archived, or those that are not.
	Archived *bool
}

// List returns a page of the sessions that have no parent, the most recently used first, and the cursor of the next
// page if there is one. Editors make a session for each thread that is merely opened, so one that has had no prompt and no
// title is listed for an hour only.
func (e *Engine) List(_ context.Context, o ListOptions) (sessions []Info, next string, err error) {
	if o.Cwd != "" {
		if !filepath.IsAbs(o.Cwd) {
			return nil, "", errs.New(ErrInvalid, "cwd must be an absolute path, not %q", o.Cwd)
		}
		o.Cwd = filepath.Clean(o.Cwd)
	}
	if o.Limit <= 0 {
		o.Limit = defaultPage
	}
	rows, next, err := e.store.List(store.Filter{
		Cwd: o.Cwd, Archived: o.Archived, UnusedSince: time.Now().Add(-time.Hour), After: o.Cursor, Limit: min(o.Limit, maxPage),
	})
	if errors.Is(err, store.ErrPosition) {
		return nil, "", errs.New(ErrInvalid, "the cursor %.100q did not come from a list of sessions: start again without it", o.Cursor)
	}
	sessions = make([]Info, len(rows))
	for i, row := range rows {
		sessions[i] = infoOf(row)
	}
	return sessions, next, err
}

// History yields the events that a session, open or not, has after a cursor. It does not wait for more.
func (e *Engine) History(ctx context.Context, id string, after Cursor) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if s := e.sessions.find(id); s != nil && s.record.Writable() {
			decodeEvents(s.record.Read(ctx, int64(after)))(yield)
			return
		}
		row, err := record.Find(e.store, id)
		if err != nil {
			yield(Event{}, err)
			return
		}
		decodeEvents(journal.New(e.store, row.Key, row.End).Read(ctx, int64(after)))(yield)
	}
}

// Archive hides a session from the usual list, or brings it back. It changes nothing else.
func (e *Engine) Archive(_ context.Context, id string, archived bool) error {
	if err := e.store.SetArchived(id, archived); err != nil {
		return record.ExplainNotFound(id, err)
	}
	if s := e.sessions.find(id); s != nil {
		s.record.Archived(archived)
	}
	return nil
}

// Delete closes a session and its children, which ends their servers, and removes all that is stored of them.
func (e *Engine) Delete(ctx context.Context, id string) error {
	return e.whileClosed(ctx, id, func() error {
		e.undo.RemoveAbandoned()           // a killed process may have left copies of this session's files
		row, _ := record.Find(e.store, id) // without a row there is no worktree
		if spec := record.StoredWorktree(row); spec.Root != "" {
			_, _ = e.worktrees(row.Cwd).Tidy(spec) // and its worktree, which stays if it has changes or cannot be checked
		}
		return e.store.Delete(id)
	})
}

// Move closes a session, which ends its servers, and stores the folder that it will work in when next opened.
func (e *Engine) Move(ctx context.Context, id, cwd string) error {
	cwd, err := checkFolder("cwd", cwd)
	if err != nil {
		return err
	}
	return e.whileClosed(ctx, id, func() error { return e.store.SetFolders(id, cwd, nil) })
}

// whileClosed closes a session, and runs f while no process can open it.
func (e *Engine) whileClosed(ctx context.Context, id string, f func() error) error {
	unlock, err := e.sessions.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if s := e.sessions.find(id); s != nil {
		_ = s.Close() // it fails only to store, and if the store is failing f will say so
	}
	if _, err := record.Find(e.store, id); err != nil {
		return err
	}
	lock, err := record.Lock(e.store, id)
	if err != nil {
		return err
	}
	defer lock.Release()
	return f()
}
