package acp

import (
	"errors"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

func needsSession(r *rpc.Request) error {
	if r.Session == "" {
		return invalid(`%s needs a "sessionId" that is a string.`, r.Method)
	}
	return nil
}

// session returns the open session that a request names.
func (a *agent) session(r *rpc.Request) (*engine.Session, error) {
	if err := needsSession(r); err != nil {
		return nil, err
	}
	return a.engine.Session(r.Context(), r.Session)
}

func (a *agent) closeSession(r *rpc.Request) (any, error) {
	s, err := a.session(r)
	if errors.Is(err, engine.ErrClosed) {
		return sdk.CloseSessionResponse{}, nil
	}
	if err != nil {
		return nil, err
	}
	t := a.thread(r.Session)
	t.markCancelled()
	err = s.Close()
	t.awaitEnd(r)
	return sdk.CloseSessionResponse{}, err
}

func (a *agent) deleteSession(r *rpc.Request) (any, error) {
	if err := needsSession(r); err != nil {
		return nil, err
	}
	t := a.thread(r.Session)
	if err := a.engine.Delete(r.Context(), r.Session); err != nil && !errors.Is(err, engine.ErrNoSession) {
		return nil, err
	}
	t.awaitEnd(r)
	return sdk.DeleteSessionResponse{}, nil
}

func (a *agent) archiveSession(r *rpc.Request) (any, error) {
	s, err := a.session(r)
	t := a.thread(r.Session)
	if err == nil {
		t.markCancelled()
		err = s.Close()
	}
	if err == nil || errors.Is(err, engine.ErrClosed) {
		err = a.engine.Archive(r.Context(), r.Session, true)
	}
	if err == nil {
		t.awaitEnd(r)
	}
	return sdk.UnstableArchiveSessionResponse{}, err
}

func (a *agent) unarchiveSession(r *rpc.Request) (any, error) {
	if err := needsSession(r); err != nil {
		return nil, err
	}
	return sdk.UnstableUnarchiveSessionResponse{}, a.engine.Archive(r.Context(), r.Session, false)
}

func (a *agent) sessionStatus(r *rpc.Request) (any, error) {
	_, err := a.session(r)
	if errors.Is(err, engine.ErrClosed) {
		return sdk.UnstableSessionStatusResponse{Status: "saved"}, nil
	}
	return sdk.UnstableSessionStatusResponse{Status: "open"}, err
}

func (a *agent) setTitle(r *rpc.Request, p sdk.UnstableSetSessionTitleRequest) (any, error) {
	if err := needsSession(r); err != nil {
		return nil, err
	}
	title := strings.Join(strings.Fields(p.Title), " ")
	if title == "" {
		return nil, invalid(`The "title" is empty.`)
	}
	if err := a.engine.SetTitle(r.Context(), r.Session, title); err != nil {
		return nil, err
	}
	info, err := a.engine.Info(r.Context(), r.Session)
	return sdk.UnstableSetSessionTitleResponse{Title: info.Title}, err
}

func (a *agent) listSessions(r *rpc.Request, p sdk.ListSessionsRequest) (any, error) {
	query := engine.ListOptions{Cwd: orZero(p.Cwd), Cursor: orZero(p.Cursor)}
	if query.Cwd != "" {
		if err := checkFolders(query.Cwd, nil); err != nil {
			return nil, err
		}
	}
	switch orZero(p.Archived) {
	case "", sdk.SessionArchiveFilterExclude:
		query.Archived = new(false)
	case sdk.SessionArchiveFilterOnly:
		query.Archived = new(true)
	case sdk.SessionArchiveFilterInclude:
	default:
		return nil, invalid(`"archived" must be "exclude", "include" or "only".`)
	}
	found, next, err := a.engine.List(r.Context(), query)
	if a.editor.Load().opensUnusedSessions {
		found = slices.DeleteFunc(found, func(s engine.Info) bool { return s.Title == "" })
	}
	page := sdk.ListSessionsResponse{Sessions: make([]sdk.SessionInfo, len(found)), NextCursor: v1.Optional(next)}
	for i, s := range found {
		page.Sessions[i] = sdk.SessionInfo{
			SessionId: sdk.SessionId(s.ID), Cwd: s.Cwd, AdditionalDirectories: s.AdditionalDirs,
			Title: v1.Optional(s.Title), UpdatedAt: new(timestamp(s.UpdatedAt)), Archived: &s.Archived,
		}
	}
	return page, err
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// orZero reads an optional member.
func orZero[T any](member *T) (value T) {
	if member != nil {
		value = *member
	}
	return value
}
