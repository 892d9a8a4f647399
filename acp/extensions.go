package acp

import (
	"encoding/json"

	"bulkhead/acp/internal/rpc"
	"bulkhead/engine"
)

func (a *agent) listServers(r *rpc.Request) (any, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	return struct {
		Servers []engine.Server `json:"servers"`
	}{append([]engine.Server{}, s.Servers()...)}, nil
}

type callParams struct {
	Server    string          `json:"server"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (a *agent) callTool(r *rpc.Request, p callParams) (any, error) {
	if p.Arguments == nil || string(p.Arguments) == "null" {
		p.Arguments = json.RawMessage("{}")
	}
	if p.Server == "" || p.Name == "" || p.Arguments[0] != '{' {
		return nil, invalid(`%s needs a "server" and a tool's "name", and its "arguments" must be an object.`, r.Method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.LeaveQueue()
	return s.CallTool(r.Context(), p.Server, p.Name, p.Arguments)
}

type readParams struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (a *agent) readResource(r *rpc.Request, p readParams) (any, error) {
	if p.Server == "" || p.URI == "" {
		return nil, invalid(`%s needs a "server" and a "uri".`, r.Method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.LeaveQueue()
	return s.ReadResource(r.Context(), p.Server, p.URI)
}

func (a *agent) listTools(r *rpc.Request) (any, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.LeaveQueue()
	tools := append([]engine.Tool{}, s.Tools(r.Context())...)
	return struct {
		Tools []engine.Tool `json:"tools"`
	}{tools}, r.Context().Err()
}

type toolSwitches struct {
	Tools map[string]bool `json:"tools"`
}

func (a *agent) setTools(r *rpc.Request, p toolSwitches) (any, error) {
	if p.Tools == nil {
		return nil, invalid(`%s needs "tools": an object of names or patterns, each true or false.`, r.Method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	return empty{}, s.Configure(r.Context(), engine.ConfigPatch{Tools: p.Tools})
}
