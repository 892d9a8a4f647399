package httpapi

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strconv"

	"bulkhead/engine"
)

// maxPage bounds a page of the list of sessions.
const maxPage = 500

// attachment says what a host can do: it sees a turn's requests in the event stream, but while it waits for the answer
// to a call of its own there is nobody to ask.
func attachment(cwd string, additionalDirs []string) engine.Attachment {
	return engine.Attachment{
		Cwd:            cwd,
		AdditionalDirs: additionalDirs,
		Client:         engine.Client{Permissions: true, Forms: true, URLs: true},
	}
}

// session returns the session that the path names, if it is open.
func (a *api) session(r *http.Request) (*engine.Session, error) {
	return a.engine.Session(r.Context(), r.PathValue("id"))
}

// use returns the session that the path names, opened if need be, and keeps it from being closed as unused until release.
func (a *api) use(r *http.Request) (s *engine.Session, release func(), err error) {
	s, err = a.open(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, nil, err
	}
	return s, a.idle.hold(s.ID()), nil
}

// ifClosed gives the answer that a closed session has for a route that does not open it.
func ifClosed(err, answer error) error {
	if errors.Is(err, engine.ErrClosed) {
		return answer
	}
	return err
}

type sessionList struct {
	Sessions   []engine.Info `json:"sessions"`
	NextCursor string        `json:"nextCursor,omitempty" jsonschema:"Absent on the last page."`
}

func (a *api) listSessions(r *http.Request, _ none) (sessionList, error) {
	query := r.URL.Query()
	o := engine.ListOptions{Cwd: query.Get("cwd"), Cursor: query.Get("cursor")}
	if query.Has("limit") {
		n, err := strconv.Atoi(query.Get("limit"))
		if err != nil || n < 1 || n > maxPage {
			return sessionList{}, refuse(codeInvalid, `"limit" must be a number from 1 to %d`, maxPage)
		}
		o.Limit = n
	}
	if query.Has("archived") {
		archived, err := strconv.ParseBool(query.Get("archived"))
		if err != nil {
			return sessionList{}, refuse(codeInvalid, `"archived" must be true or false`)
		}
		o.Archived = &archived
	}
	sessions, next, err := a.engine.List(r.Context(), o)
	return sessionList{list(sessions), next}, err
}

type createBody struct {
	Cwd            string   `json:"cwd" jsonschema:"An absolute path."`
	AdditionalDirs []string `json:"additionalDirectories,omitempty"`
	ParentID       string   `json:"parentId,omitempty" jsonschema:"An open session. The child sees its servers, never has more rights, and closes with it."`
	SystemPrompt   string   `json:"systemPrompt,omitempty" jsonschema:"Appended to bulkhead's own."`
	Worktree       bool     `json:"worktree,omitempty" jsonschema:"Work in a new git worktree and branch, which are removed at close unless they have changes."`
	engine.ConfigPatch
}

type created struct {
	ID string `json:"id"`
}

func (a *api) createSession(r *http.Request, in createBody) (created, error) {
	defer a.idle.hold(in.ParentID)()
	s, err := a.engine.Create(r.Context(), engine.CreateOptions{
		Attachment:   attachment(in.Cwd, in.AdditionalDirs),
		ParentID:     in.ParentID,
		Config:       in.ConfigPatch,
		SystemPrompt: in.SystemPrompt,
		Worktree:     in.Worktree,
	})
	if err != nil {
		return created{}, err
	}
	a.idle.watch(s)
	return created{s.ID()}, nil
}

type sessionState struct {
	engine.Info
	Open   bool           `json:"open" jsonschema:"Whether it is open in this process. Only then are config and usage given."`
	Busy   bool           `json:"busy" jsonschema:"Whether a turn is running."`
	Config *engine.Config `json:"config,omitempty"`
	Usage  *engine.Usage  `json:"usage,omitempty"`
}

func (a *api) getSession(r *http.Request, _ none) (sessionState, error) {
	s, err := a.session(r)
	if errors.Is(err, engine.ErrClosed) {
		info, err := a.engine.Info(r.Context(), r.PathValue("id"))
		return sessionState{Info: info}, err
	}
	if err != nil {
		return sessionState{}, err
	}
	return sessionState{Info: s.Info(), Open: true, Busy: s.Busy(), Config: new(s.Config()), Usage: new(s.Usage())}, nil
}

type updateBody struct {
	engine.ConfigPatch
	Title    *string `json:"title,omitempty"`
	Archived *bool   `json:"archived,omitempty"`
}

func (a *api) updateSession(r *http.Request, in updateBody) error {
	ctx, id := r.Context(), r.PathValue("id")
	_, err := a.engine.Info(ctx, id)
	// The part that can be refused goes first, so that a refusal changes nothing.
	if err == nil && !reflect.ValueOf(in.ConfigPatch).IsZero() {
		err = a.configure(r, in.ConfigPatch)
	}
	if err == nil && in.Title != nil {
		err = a.engine.SetTitle(ctx, id, *in.Title)
	}
	if err == nil && in.Archived != nil {
		err = a.engine.Archive(ctx, id, *in.Archived)
	}
	return err
}

func (a *api) configure(r *http.Request, patch engine.ConfigPatch) error {
	s, release, err := a.use(r)
	if err != nil {
		return err
	}
	defer release()
	return s.Configure(r.Context(), patch)
}

func (a *api) deleteSession(r *http.Request, _ none) error {
	defer a.wakers.wake(r.PathValue("id"))
	return a.engine.Delete(r.Context(), r.PathValue("id"))
}

func (a *api) openSession(r *http.Request, _ none) error {
	_, err := a.open(r.Context(), r.PathValue("id"))
	return err
}

// open leaves an open session as it is: an editor may own it, and attaching anew would withdraw the editor's servers.
func (a *api) open(ctx context.Context, id string) (*engine.Session, error) {
	if s, err := a.engine.Session(ctx, id); !errors.Is(err, engine.ErrClosed) {
		return s, err
	}
	info, err := a.engine.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	s, err := a.engine.Reopen(ctx, id, attachment("", info.AdditionalDirs))
	if err != nil {
		return nil, err
	}
	a.idle.watch(s)
	a.wakers.wake(id)
	return s, nil
}

func (a *api) closeSession(r *http.Request, _ none) error {
	s, err := a.session(r)
	if err != nil {
		return ifClosed(err, nil)
	}
	defer a.wakers.wake(s.ID()) // a stream that began during the closing lacks the last events
	return s.Close()
}

type forkBody struct {
	Cwd            string   `json:"cwd,omitempty" jsonschema:"By default, the folder of the original."`
	AdditionalDirs []string `json:"additionalDirectories,omitempty"`
}

func (a *api) forkSession(r *http.Request, in forkBody) (created, error) {
	s, err := a.engine.Fork(r.Context(), r.PathValue("id"), attachment(in.Cwd, in.AdditionalDirs))
	if err != nil {
		return created{}, err
	}
	a.idle.watch(s)
	return created{s.ID()}, nil
}

type moveBody struct {
	Cwd string `json:"cwd" jsonschema:"An absolute path."`
}

// moveSession leaves the session open if it was.
func (a *api) moveSession(r *http.Request, in moveBody) error {
	_, closed := a.session(r)
	if err := a.engine.Move(r.Context(), r.PathValue("id"), in.Cwd); err != nil {
		return err
	}
	if errors.Is(closed, engine.ErrClosed) {
		return nil
	}
	return a.openSession(r, none{})
}

type modelList struct {
	Models  []engine.Model `json:"models"`
	Default string         `json:"default,omitempty" jsonschema:"The model of a session that chooses none."`
}

func (a *api) listModels(r *http.Request, _ none) (modelList, error) {
	dir := r.URL.Query().Get("cwd")
	preferred, _ := a.engine.DefaultModel(r.Context(), dir) // with no usable model there is no default
	return modelList{list(a.engine.Models(r.Context(), dir)), preferred.ID}, nil
}
