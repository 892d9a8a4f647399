package acp

import (
	"encoding/json"

	"bulkhead/engine"
)

func (a *agent) listServers(r *request) (any, error) {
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

func (a *agent) callTool(r *request, p callParams) (any, error) {
	if p.Arguments == nil || string(p.Arguments) == "null" {
		p.Arguments = json.RawMessage("{}")
	}
	if p.Server == "" || p.Name == "" || p.Arguments[0] != '{' {
		return nil, invalid(`%s needs a "server" and a tool's "name", and its "arguments" must be an object.`, r.method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.stepAside()
	return s.CallTool(r.ctx, p.Server, p.Name, p.Arguments)
}

type readParams struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (a *agent) readResource(r *request, p readParams) (any, error) {
	if p.Server == "" || p.URI == "" {
		return nil, invalid(`%s needs a "server" and a "uri".`, r.method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.stepAside()
	return s.ReadResource(r.ctx, p.Server, p.URI)
}

func (a *agent) listTools(r *request) (any, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	r.stepAside()
	tools := append([]engine.Tool{}, s.Tools(r.ctx)...)
	return struct {
		Tools []engine.Tool `json:"tools"`
	}{tools}, r.ctx.Err()
}

type toolSwitches struct {
	Tools map[string]bool `json:"tools"`
}

func (a *agent) setTools(r *request, p toolSwitches) (any, error) {
	if p.Tools == nil {
		return nil, invalid(`%s needs "tools": an object of names or patterns, each true or false.`, r.method)
	}
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	return empty{}, s.Configure(r.ctx, engine.ConfigPatch{Tools: p.Tools})
}

// serverChanged is sent only to a client that asks, since a strict one takes an unknown notification for an error.
func (tr *translator) serverChanged(event engine.Event) {
	if tr.client.serverEvents {
		tr.thread.agent.notify("_bulkhead/mcp/changed", struct {
			SessionID string         `json:"sessionId"`
			Server    *engine.Server `json:"server"`
			Catalog   bool           `json:"catalog"`
		}{tr.thread.session.ID(), event.Server, event.Type == engine.EventCatalog})
	}
}
