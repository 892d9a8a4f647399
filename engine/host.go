package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

// CallTool calls a server's tool for a host, and returns the server's result untouched. The call uses the session's
// connection and passes its permission check, and adds nothing to the model's history. One that needs asking is refused
// with ErrDenied unless the client is Attended.
func (s *Session) CallTool(ctx context.Context, server, name string, args json.RawMessage) (json.RawMessage, error) {
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	} else if !json.Valid(args) || args[0] != '{' {
		return nil, fail(ErrInvalid, "a tool's arguments must be a JSON object")
	}
	return s.forHost(ctx, server, func(ctx context.Context, v *invocation) (json.RawMessage, error) {
		entry := s.tools().byRef[mcptool.Ref{Server: server, Tool: name}]
		if entry == nil {
			return nil, fail(ErrNoTool, "the MCP server %q has no tool %.100q", server, name)
		}
		result, err := v.invoke(ctx, entry.Name, args)
		return result.Raw, err
	})
}

// ReadResource reads a server's resource for a host, as CallTool calls a tool.
func (s *Session) ReadResource(ctx context.Context, server, uri string) (json.RawMessage, error) {
	return s.forHost(ctx, server, func(ctx context.Context, v *invocation) (json.RawMessage, error) {
		args, err := json.Marshal(resourceArgs{server, uri})
		if err != nil {
			return nil, err
		}
		v.entry = &toolEntry{tool: s.readResourceTool().Tool}
		result, err := v.invoke(ctx, v.entry.tool.Name, args)
		return result.Raw, err
	})
}

// forHost makes a host's call once the server is ready for it.
func (s *Session) forHost(ctx context.Context, server string, call func(context.Context, *invocation) (json.RawMessage, error)) (json.RawMessage, error) {
	ctx, leave, err := s.within(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s.project.refresh()
	if _, err := s.readyServer(server); errors.Is(err, ErrNotConnected) {
		s.scope.Settle(ctx)
	}
	if _, err := s.readyServer(server); err != nil {
		return nil, s.serverError(err)
	}
	raw, err := call(ctx, &invocation{s: s})
	return raw, s.serverError(err)
}

// readyServer returns a server that can take a call, if only after waking or restarting.
func (s *Session) readyServer(name string) (mcpsession.ServerInfo, error) {
	server, ok := s.scope.View().Server(name)
	restarting := server.Status == mcpsession.Pending && len(server.Tools) > 0
	switch {
	case !ok && s.project.current().Untrusted != nil:
		return server, fail(ErrNoServer, "there is no MCP server %.100q here, and the project's settings start none until you run `bulkhead trust` in %s", name, s.dir)
	case !ok:
		return server, fail(ErrNoServer, "there is no MCP server %.100q here", name)
	case server.Status != mcpsession.Connected && server.Status != mcpsession.Idle && !restarting:
		return server, fail(ErrNotConnected, "%s", strings.TrimSpace("the MCP server "+name+" is "+string(server.Status)+". "+server.Error))
	}
	return server, nil
}

// CallTool is Session.CallTool with no session: it takes the servers and the rules that dir's settings give. Those
// servers then run until the engine closes.
func (e *Engine) CallTool(ctx context.Context, dir, server, name string, args json.RawMessage) (json.RawMessage, error) {
	s, err := e.ambientSession(ctx, dir)
	if err != nil {
		return nil, err
	}
	return s.CallTool(ctx, server, name, args)
}

// ambientSession returns a session in dir that is not stored, and that nobody drives.
func (e *Engine) ambientSession(ctx context.Context, dir string) (*Session, error) {
	dir, err := folder("the folder", dir)
	if err != nil {
		return nil, err
	}
	leave, err := e.gate(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer leave()
	e.mu.Lock()
	s := e.ambient[dir]
	e.mu.Unlock()
	if s != nil {
		s.project.retry() // no attach will ever do it
		return s, nil
	}
	st := state{Config: Config{Mode: modeDefault}}
	if s, err = e.newSession(store.Session{ID: newID(), State: st.encode()}, dir, nil, nil); err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.ambient[dir] = s
	e.mu.Unlock()
	return s, s.attach(Attachment{Cwd: dir})
}
