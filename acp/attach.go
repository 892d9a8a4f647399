package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/mcpsession"
)

// attachParams is the parameters of session/new, load, resume and fork.
type attachParams struct {
	Cwd            string          `json:"cwd"`
	AdditionalDirs []string        `json:"additionalDirectories"`
	Servers        []serverEntry   `json:"mcpServers"`
	ConfigOptions  []optionValue   `json:"configOptions"`
	SystemPrompt   json.RawMessage `json:"systemPrompt"`
	Meta           struct {
		Bulkhead ownMeta `json:"bulkhead"`
	} `json:"_meta"`
}

// ownMeta is _meta.bulkhead in an attach.
type ownMeta struct {
	Tools        map[string]bool `json:"tools"`
	Servers      map[string]bool `json:"servers"`
	Permissions  []engine.Rule   `json:"permissions"`
	SystemPrompt string          `json:"systemPrompt"`
}

// UnmarshalJSON refuses a field that it does not know: a rule whose "resource" is misspelt would match everything.
func (m *ownMeta) UnmarshalJSON(raw []byte) error {
	type fields ownMeta
	d := json.NewDecoder(bytes.NewReader(raw))
	d.DisallowUnknownFields()
	err := d.Decode((*fields)(m))
	if err != nil {
		if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
			return fmt.Errorf("_meta.bulkhead has the unknown field %.100s: it takes tools, servers, systemPrompt "+
				"and permissions, each with action, resource and effect", field)
		}
	}
	return err
}

// serverEntry is an entry of mcpServers. The SDK's type takes a stdio server that lacks "env" for an HTTP one.
type serverEntry struct {
	Type     string      `json:"type"`
	Name     string      `json:"name"`
	Command  string      `json:"command"`
	Args     []string    `json:"args"`
	Env      namedValues `json:"env"`
	URL      string      `json:"url"`
	Headers  namedValues `json:"headers"`
	ServerID string      `json:"serverId"`
}

// namedValues is ACP's list of names and values. It takes an object too, which is what Lua makes of an empty list.
type namedValues map[string]string

func (v *namedValues) UnmarshalJSON(raw []byte) error {
	if raw[0] == '{' {
		return json.Unmarshal(raw, (*map[string]string)(v))
	}
	var list []struct{ Name, Value string }
	err := json.Unmarshal(raw, &list)
	for _, entry := range list {
		if *v == nil {
			*v = namedValues{}
		}
		(*v)[entry.Name] = entry.Value
	}
	return err
}

// definition judges nothing: a server that is wrong fails alone, and the user is told why.
func (a *agent) definition(s serverEntry) mcpsession.Definition {
	d := mcpsession.Definition{Name: s.Name, Transport: mcpsession.Transport(s.Type)}
	switch {
	case s.Type == "acp":
		d.Transport, d.Protocol, d.ID = mcpsession.Custom, mcpsession.ProtocolAuto, s.ServerID
		d.Dial = func(context.Context) (mcpsession.Conn, error) { return a.dial(s.ServerID) }
	case s.Type == "stdio" || s.Type == "" && (s.Command != "" || s.URL == ""):
		d.Transport, d.Env = mcpsession.Stdio, s.Env
		if s.Command != "" {
			d.Command = append([]string{s.Command}, s.Args...)
		}
	default:
		d.Transport, d.URL, d.Headers = cmp.Or(d.Transport, mcpsession.HTTP), s.URL, s.Headers
	}
	return d
}

func checkFolders(cwd string, more []string) error {
	if cwd == "" {
		return invalid(`"cwd" is missing. Give the session's folder as an absolute path.`)
	}
	for _, dir := range append([]string{cwd}, more...) {
		if !filepath.IsAbs(dir) {
			return invalid("The folder %.200q is not an absolute path.", dir)
		}
	}
	return nil
}

// attachment checks all that it can before anything is opened.
func (a *agent) attachment(p attachParams) (engine.Attachment, error) {
	at := engine.Attachment{Cwd: p.Cwd, AdditionalDirs: p.AdditionalDirs, Client: a.engineClient()}
	if p.SystemPrompt != nil && string(p.SystemPrompt) != "null" {
		return at, invalid(`"systemPrompt" is not supported. session/new takes text to append as _meta.bulkhead.systemPrompt.`)
	}
	for _, rule := range p.Meta.Bulkhead.Permissions {
		if err := rule.Validate(); err != nil {
			return at, invalid("In _meta.bulkhead.permissions, %v.", err)
		}
	}
	for _, s := range p.Servers {
		at.Servers = append(at.Servers, a.definition(s))
	}
	return at, cmp.Or(checkFolders(p.Cwd, p.AdditionalDirs), checkInitialOptions(p.ConfigOptions))
}

// choices is what _meta.bulkhead chooses for the session.
func (p attachParams) choices() engine.ConfigPatch {
	b := p.Meta.Bulkhead
	return engine.ConfigPatch{Tools: b.Tools, Servers: b.Servers, Permissions: b.Permissions}
}

// attachResult answers every attach, and session/options.
type attachResult struct {
	SessionID     string               `json:"sessionId,omitempty"`
	Modes         sdk.SessionModeState `json:"modes"`
	ConfigOptions []configOption       `json:"configOptions"`
}

func (a *agent) newSession(r *request, p attachParams) (any, error) {
	at, err := a.attachment(p)
	if err != nil {
		return nil, err
	}
	if !a.picksModel(r.ctx, p) {
		if _, err := a.engine.DefaultModel(r.ctx, p.Cwd); err != nil {
			return nil, err
		}
	}
	s, err := a.engine.Create(r.ctx, engine.CreateOptions{Attachment: at, Config: p.choices(), SystemPrompt: p.Meta.Bulkhead.SystemPrompt})
	if err != nil {
		return nil, err
	}
	return nil, a.adopt(r, s, engine.ConfigPatch{}, p.ConfigOptions)
}

// picksModel reports whether the initial options name a usable model, so that no default is needed.
func (a *agent) picksModel(ctx context.Context, p attachParams) bool {
	i := slices.IndexFunc(p.ConfigOptions, func(o optionValue) bool { return o.ConfigID == optionModel })
	return i >= 0 && slices.ContainsFunc(a.engine.Models(ctx, p.Cwd), func(m engine.Model) bool {
		return m.ID == unquote(p.ConfigOptions[i].Value)
	})
}

func (a *agent) forkSession(r *request, p attachParams) (any, error) {
	at, err := a.attachment(p)
	if err = cmp.Or(r.needsSession(), err); err != nil {
		return nil, err
	}
	s, err := a.engine.Fork(r.ctx, r.session, at)
	if err != nil {
		return nil, err
	}
	return nil, a.adopt(r, s, p.choices(), p.ConfigOptions)
}

// adopt answers the request that made a session, and only then follows it: Zed drops updates for an id that it has
// not been told.
func (a *agent) adopt(r *request, s *engine.Session, choices engine.ConfigPatch, options []optionValue) error {
	result, err := a.configure(r.ctx, s, choices, options)
	if err != nil {
		return errors.Join(err, a.engine.Delete(context.WithoutCancel(r.ctx), s.ID()))
	}
	result.SessionID = s.ID()
	t, _ := a.threadFor(s)
	t.answerAndFollow(r, result)
	return nil
}

// answerAndFollow ends an attach that replays nothing.
func (t *thread) answerAndFollow(r *request, result attachResult) {
	attached := t.session.Attached()
	t.follow(result, func(context.Context, *translator) (engine.Cursor, bool) {
		r.answer(result, nil)
		return attached, true
	})
	r.stepAside()
	<-r.answered
}

func (a *agent) open(r *request, p attachParams) (*engine.Session, attachResult, error) {
	at, err := a.attachment(p)
	if err = cmp.Or(r.needsSession(), err); err != nil {
		return nil, attachResult{}, err
	}
	s, err := a.engine.Open(r.ctx, r.session, at)
	if err != nil {
		return nil, attachResult{}, err
	}
	result, err := a.configure(r.ctx, s, p.choices(), p.ConfigOptions)
	if t := a.thread(s.ID()); err != nil && (t == nil || t.session != s) {
		err = errors.Join(err, s.Close()) // Zed never closes a session that it failed to open.
	}
	return s, result, err
}

func (a *agent) resumeSession(r *request, p attachParams) (any, error) {
	s, result, err := a.open(r, p)
	if err != nil {
		return nil, err
	}
	if t, fresh := a.threadFor(s); fresh {
		t.answerAndFollow(r, result)
	} else {
		r.answer(result, nil)
		t.updates().commands(s.Commands()) // Its follower goes on, and greets nobody twice.
	}
	return nil, nil
}

func (a *agent) loadSession(r *request, p attachParams) (any, error) {
	s, result, err := a.open(r, p)
	if err != nil {
		return nil, err
	}
	t, fresh := a.threadFor(s)
	attached := s.Attached()
	t.follow(result, func(ctx context.Context, tr *translator) (engine.Cursor, bool) {
		replaying, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(r.ctx, stop)()
		reached, err := t.replay(replaying, tr, attached)
		if err != nil && fresh && ctx.Err() == nil {
			r.answer(nil, errors.Join(err, s.Close())) // Zed never closes a session that it failed to load.
			return 0, false
		}
		r.answer(result, err)
		return reached, true
	})
	r.stepAside() // A replay goes at the editor's pace.
	<-r.answered
	return nil, nil
}

// configure applies what an attach chooses, and returns the options that result.
func (a *agent) configure(ctx context.Context, s *engine.Session, choices engine.ConfigPatch, options []optionValue) (attachResult, error) {
	if choices.Tools != nil || choices.Servers != nil || choices.Permissions != nil {
		if err := s.Configure(ctx, choices); err != nil {
			return attachResult{}, err
		}
	}
	for _, o := range options {
		// The specification has an initial value ignored if it is not allowed.
		if patch, err := o.patch(); err == nil {
			if err := s.Configure(ctx, patch); err != nil && !errors.Is(err, engine.ErrInvalid) && !errors.Is(err, engine.ErrNoModel) {
				return attachResult{}, err
			}
		}
	}
	return a.optionsOf(ctx, s), nil
}
