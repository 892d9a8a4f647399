package mcpsession

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"bulkhead/mcpsession/internal/client"
	"bulkhead/mcpsession/internal/wire"
)

// CallTool calls a tool, after waiting for a pending server or waking an idle
// one. A call that the server may have acted on is never repeated. Errors are
// masked; a result is not.
func (s *Scope) CallTool(ctx context.Context, server, name string, args json.RawMessage, c Caller) (*ToolResult, error) {
	args, err := arguments(args)
	if err != nil {
		return nil, err
	}
	answer, err := s.request(ctx, server, client.Request{Method: client.CallTool, Name: name, Arguments: args}, c)
	if err != nil {
		return nil, err
	}
	result, err := parseToolResult(answer.Raw)
	if err == nil && answer.Note != "" {
		result.Content = append(result.Content, Content{Type: "text", Text: "[" + answer.Note + "]"})
	}
	return result, ofServer(server, err)
}

// ReadResource reads a resource, listed or not, and otherwise behaves as CallTool does.
func (s *Scope) ReadResource(ctx context.Context, server, uri string, c Caller) (*ResourceResult, error) {
	answer, err := s.request(ctx, server, client.Request{Method: client.ReadResource, URI: uri}, c)
	if err != nil {
		return nil, err
	}
	result, err := parseResourceResult(answer.Raw)
	return result, ofServer(server, err)
}

// GetPrompt fills in a prompt, and otherwise behaves as CallTool does.
func (s *Scope) GetPrompt(ctx context.Context, server, name string, args map[string]string, c Caller) ([]PromptMessage, error) {
	answer, err := s.request(ctx, server, client.Request{Method: client.GetPrompt, Name: name, PromptArguments: args}, c)
	if err != nil {
		return nil, err
	}
	messages, err := parsePromptResult(answer.Raw)
	return messages, ofServer(server, err)
}

// request sends r. It sends it a second time only if the server certainly did not act on the first.
func (s *Scope) request(ctx context.Context, name string, r client.Request, c Caller) (client.Result, error) {
	first, err := s.now.Load().find(name)
	switch {
	case err != nil:
		return client.Result{}, err
	case c.Identity != "" && c.Identity != first.entry.identity:
		return client.Result{}, replaced(name)
	case first.server == nil:
		return client.Result{}, first.unavailable()
	}
	srv := first.server
	defer srv.beginCall()()
	r.Timeout, r.Owner = srv.Timeouts.Execution, s.id
	s.setCallbacks(&r, name, c)
	for retried := false; ; retried = true {
		b, err := s.awaitConnection(ctx, srv)
		if err != nil {
			return client.Result{}, err
		}
		result, err := s.send(ctx, b, r)
		if retried || !errors.Is(err, wire.ErrUnsent) && !errors.Is(err, client.ErrHeaderMismatch) {
			return result, s.callError(ctx, b, err)
		}
	}
}

func (s *Scope) setCallbacks(r *client.Request, name string, c Caller) {
	if c.Progress != nil {
		r.Progress = func(p client.Progress) { c.Progress(Progress(p)) }
	}
	if c.Elicit != nil {
		r.Elicit = func(ctx context.Context, q client.Question) (client.Answer, error) {
			answer, err := c.Elicit(ctx, Elicitation{Server: name, Message: q.Message, Schema: q.Schema, URL: q.URL, ID: q.ElicitationID})
			return client.Answer(answer), err
		}
	}
	if done := c.ElicitDone; done != nil {
		r.ElicitDone = func(id string) {
			s.lateCallbacks.RLock()
			defer s.lateCallbacks.RUnlock()
			if !s.now.Load().closed {
				done(id)
			}
		}
	}
}

// awaitConnection returns the binding of srv once it has a live connection.
func (s *Scope) awaitConnection(ctx context.Context, srv *server) (binding, error) {
	for tried := false; ctx.Err() == nil; {
		now := s.now.Load()
		b, err := now.find(srv.Name)
		switch {
		case err != nil:
			return b, err
		case b.server == nil:
			return b, b.unavailable()
		case b.server != srv:
			return b, replaced(srv.Name)
		case b.state.conn != nil && b.state.conn.session.Err() == nil:
			return b, nil
		case b.state.conn != nil || b.state.starting:
			tried = true
		case b.state.status == Idle || b.state.transient && !tried:
			tried = true
			s.host.mu.Lock()
			srv.wake()
			s.host.mu.Unlock()
		default:
			return b, b.unavailable()
		}
		select {
		case <-now.replaced:
		case <-ctx.Done():
		}
	}
	return binding{}, ctx.Err()
}

func (s *Scope) send(ctx context.Context, b binding, r client.Request) (client.Result, error) {
	conn := b.state.conn
	if r.Method == client.CallTool {
		tools := b.state.catalog.Tools.Items
		if i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == r.Name }); i >= 0 {
			r.AsTask = tools[i].asTask
			if conn.session.Mirrors() {
				r.Mirrors, _ = wire.Mirrors(tools[i].InputSchema) // checked when it was listed
			}
		}
	}
	// The scope's end must end the call even if others keep the server running.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(ErrClosed) })()

	before := conn.freshness()
	result, err := conn.session.Call(ctx, r)
	if errors.Is(err, client.ErrHeaderMismatch) {
		conn.markStale(client.Tools)
	}
	// If the call changed the tools, whoever looks next should see the new ones.
	if after := conn.freshness(); after != nil && after != before {
		conn.awaitFresh(ctx, after)
	}
	return result, err
}

// callError returns the error for the caller, with secrets masked.
func (s *Scope) callError(ctx context.Context, b binding, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.life.Err() != nil:
		return ErrClosed
	case needsLogin(err):
		s.awaitDown(ctx, b)
		return fmt.Errorf("%w: %q needs you to sign in", ErrNotConnected, b.entry.Name)
	case errors.Is(err, client.ErrLost):
		s.awaitDown(ctx, b)
		return fmt.Errorf("MCP server %q stopped during the call, which may or may not have taken effect and was not repeated: %s",
			b.entry.Name, b.server.explain(err, b.state.conn.output))
	}
	return ofServer(b.entry.Name, errors.New(b.server.explain(err, nil)))
}

// awaitDown returns once the view no longer shows a connection that has ended,
// so that the view never contradicts a call's error.
func (s *Scope) awaitDown(ctx context.Context, b binding) {
	if b.state.conn.session.Err() != nil {
		_ = s.await(ctx, func(now *snapshot) bool { // the call has its error already
			latest, err := now.find(b.entry.Name)
			return err != nil || latest.state.conn != b.state.conn
		})
	}
}

// arguments returns a tool's arguments as the object that the protocol requires.
func arguments(args json.RawMessage) (json.RawMessage, error) {
	args = bytes.TrimSpace(args)
	if absent(args) {
		return json.RawMessage("{}"), nil
	}
	if ifObject(args) == nil || !json.Valid(args) {
		return nil, errors.New("a tool's arguments must be a JSON object")
	}
	return args, nil
}
