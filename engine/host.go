package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/resource"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/worktree"
)

// CallTool calls a server's tool for a host, and returns the server's result untouched. The call uses the session's
// connection and passes its permission check, and adds nothing to the model's history. One that needs asking is refused
// with ErrDenied unless the client is Attended.
func (s *Session) CallTool(ctx context.Context, server, name string, args json.RawMessage) (json.RawMessage, error) {
	args = bytes.TrimSpace(args)
	if isNull(args) {
		args = json.RawMessage("{}")
	}
	if !isObject(args) {
		return nil, errs.New(ErrInvalid, "a tool's arguments must be a JSON object")
	}
	return callForHost(ctx, s, server, func(ctx context.Context) (tool.Result, error) {
		entry := s.tools.Current().OfServer(server, name)
		if entry == nil {
			return tool.Result{}, errs.New(ErrNoTool, "the MCP server %q has no tool %.100q", server, name)
		}
		v := &invocation{s: s}
		return v.invoke(ctx, entry.Name, args)
	})
}

// ReadResource reads a server's resource for a host, as CallTool calls a tool.
func (s *Session) ReadResource(ctx context.Context, server, uri string) (json.RawMessage, error) {
	args, err := json.Marshal(resource.Arguments{Server: server, URI: uri})
	if err != nil {
		return nil, err
	}
	return callForHost(ctx, s, server, func(ctx context.Context) (tool.Result, error) {
		v := &invocation{s: s, hostTool: resource.NewRead(s.tools.Current)}
		return v.invoke(ctx, v.hostTool.Name, args)
	})
}

// callForHost makes a host's call once the server is ready for it, and returns the server's whole result.
func callForHost(ctx context.Context, s *Session, server string, call func(context.Context) (tool.Result, error)) (json.RawMessage, error) {
	ctx, leave, err := s.life.within(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s.project.Reload()
	_, err = s.views.Current().ReadyServer(server)
	if errors.Is(err, ErrNotConnected) {
		s.servers.scope.Settle(ctx)
		_, err = s.views.Current().ReadyServer(server)
	}
	if err != nil {
		return nil, s.servers.explain(err)
	}
	result, err := call(ctx)
	return result.Raw, s.servers.explain(err)
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// isObject takes a value that has no space before it.
func isObject(value json.RawMessage) bool { return json.Valid(value) && value[0] == '{' }

// CallTool is Session.CallTool with no session: it takes the servers and the rules that dir's settings give. Those
// servers then run until the engine closes.
func (e *Engine) CallTool(ctx context.Context, dir, server, name string, args json.RawMessage) (json.RawMessage, error) {
	s, err := e.ambientSession(ctx, dir)
	if err != nil {
		return nil, err
	}
	return s.CallTool(ctx, server, name, args)
}

// ambientSession returns the session that serves the calls in dir which name no session.
func (e *Engine) ambientSession(ctx context.Context, dir string) (*Session, error) {
	dir, err := checkFolder("the folder", dir)
	if err != nil {
		return nil, err
	}
	unlock, err := e.sessions.lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s := e.sessions.findAmbient(dir); s != nil {
		s.project.RetryServers() // for other sessions, each attach does this
		return s, nil
	}
	row := store.Session{ID: newID(), State: record.NewState(record.Config{Mode: string(permission.Default)}, record.Agent{}, worktree.Spec{})}
	return e.start(ctx, row, origin{kind: view.Ambient}, Attachment{Cwd: dir})
}
