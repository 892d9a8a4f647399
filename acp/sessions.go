package acp

import (
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

func (r *request) needsSession() error {
	if r.session == "" {
		return invalid(`%s needs a "sessionId" that is a string.`, r.method)
	}
	return nil
}

// session returns the open session that a request names.
func (a *agent) session(r *request) (*engine.Session, error) {
	if err := r.needsSession(); err != nil {
		return nil, err
	}
	return a.engine.Session(r.ctx, r.session)
}

func (a *agent) closeSession(r *request) (any, error) {
	s, err := a.session(r)
	if errors.Is(err, engine.ErrClosed) {
		return empty{}, nil
	}
	if err != nil {
		return nil, err
	}
	t := a.thread(r.session)
	t.markCancelled()
	err = s.Close()
	t.await(r)
	return empty{}, err
}

func (a *agent) deleteSession(r *request) (any, error) {
	if err := r.needsSession(); err != nil {
		return nil, err
	}
	t := a.thread(r.session)
	if err := a.engine.Delete(r.ctx, r.session); err != nil && !errors.Is(err, engine.ErrNoSession) {
		return nil, err
	}
	t.await(r)
	return empty{}, nil
}

func (a *agent) archiveSession(r *request) (any, error) {
	s, err := a.session(r)
	t := a.thread(r.session)
	if err == nil {
		t.markCancelled()
		err = s.Close()
	}
	if err == nil || errors.Is(err, engine.ErrClosed) {
		err = a.engine.Archive(r.ctx, r.session, true)
	}
	if err == nil {
		t.await(r)
	}
	return empty{}, err
}

func (a *agent) unarchiveSession(r *request) (any, error) {
	if err := r.needsSession(); err != nil {
		return nil, err
	}
	return empty{}, a.engine.Archive(r.ctx, r.session, false)
}

func (a *agent) sessionStatus(r *request) (any, error) {
	_, err := a.session(r)
	if errors.Is(err, engine.ErrClosed) {
		return sdk.UnstableSessionStatusResponse{Status: "saved"}, nil
	}
	return sdk.UnstableSessionStatusResponse{Status: "open"}, err
}

type titleParams struct {
	Title string `json:"title"`
}

func (a *agent) setTitle(r *request, p titleParams) (any, error) {
	if err := r.needsSession(); err != nil {
		return nil, err
	}
	title := strings.Join(strings.Fields(p.Title), " ")
	if title == "" {
		return nil, invalid(`The "title" is empty.`)
	}
	if err := a.engine.SetTitle(r.ctx, r.session, title); err != nil {
		return nil, err
	}
	info, err := a.engine.Info(r.ctx, r.session)
	return sdk.UnstableSetSessionTitleResponse{Title: info.Title}, err
}

type listParams struct {
	Cwd      string `json:"cwd"`
	Cursor   string `json:"cursor"`
	Archived string `json:"archived"`
}

func (a *agent) listSessions(r *request, p listParams) (any, error) {
	if p.Cwd != "" {
		if err := checkFolders(p.Cwd, nil); err != nil {
			return nil, err
		}
	}
	query := engine.ListOptions{Cwd: p.Cwd, Cursor: p.Cursor}
	switch p.Archived {
	case "", "exclude":
		query.Archived = new(false)
	case "only":
		query.Archived = new(true)
	case "include":
	default:
		return nil, invalid(`"archived" must be "exclude", "include" or "only".`)
	}
	found, next, err := a.engine.List(r.ctx, query)
	if !a.client.Load().listsUntitled() {
		found = slices.DeleteFunc(found, func(s engine.Info) bool { return s.Title == "" })
	}
	page := sdk.ListSessionsResponse{Sessions: make([]sdk.SessionInfo, len(found)), NextCursor: optional(next)}
	for i, s := range found {
		page.Sessions[i] = sdk.SessionInfo{
			SessionId: sdk.SessionId(s.ID), Cwd: s.Cwd, AdditionalDirectories: s.AdditionalDirs,
			Title: optional(s.Title), UpdatedAt: new(timestamp(s.UpdatedAt)), Archived: &s.Archived,
		}
	}
	return page, err
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
