package httpapi

import (
	"encoding/json"
	"net/http"

	"bulkhead/engine"
	"bulkhead/internal/config"
)

type toolList struct {
	Tools []engine.Tool `json:"tools"`
}

func (a *api) listTools(r *http.Request, _ none) (toolList, error) {
	s, release, err := a.use(r)
	if err != nil {
		return toolList{}, err
	}
	defer release()
	return toolList{list(s.Tools(r.Context()))}, nil
}

type serverList struct {
	Servers []engine.Server `json:"servers"`
}

func (a *api) listServers(r *http.Request, _ none) (serverList, error) {
	s, err := a.session(r)
	if err != nil {
		return serverList{[]engine.Server{}}, ifClosed(err, nil)
	}
	return serverList{list(s.Servers())}, nil
}

type serverBody struct {
	Config json.RawMessage `json:"config" jsonschema:"A server as in the settings file. Its values are literal, and are never stored."`
}

func (a *api) putServer(r *http.Request, in serverBody) error {
	s, release, err := a.use(r)
	if err != nil {
		return err
	}
	defer release()
	if in.Config == nil {
		return refuse(codeInvalid, `"config" is missing: send {"config": {"type": "local", "command": [...]}} or {"config": {"type": "remote", "url": ...}}`)
	}
	definition, err := config.ParseServer(r.PathValue("server"), in.Config)
	if err != nil {
		return refuse(codeInvalid, "%v", err)
	}
	return s.AddServer(r.Context(), definition)
}

func (a *api) deleteServer(r *http.Request, _ none) error {
	s, err := a.session(r)
	if err != nil {
		return ifClosed(err, refuse(codeNoServer, "the session is closed, which released its servers"))
	}
	return s.RemoveServer(r.PathValue("server"))
}

type callBody struct {
	Server    string          `json:"server"`
	Name      string          `json:"name" jsonschema:"The tool's name on its server."`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

func (c callBody) validate() error {
	if c.Server == "" || c.Name == "" {
		return refuse(codeInvalid, `a call needs "server" and "name"`)
	}
	if c.Arguments != nil && c.Arguments[0] != '{' && string(c.Arguments) != "null" {
		return refuse(codeInvalid, `"arguments" must be a JSON object`)
	}
	return nil
}

func (a *api) callTool(r *http.Request, in callBody) (json.RawMessage, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, ifClosed(err, disconnected(in.Server))
	}
	if err := in.validate(); err != nil {
		return nil, err
	}
	result, err := s.CallTool(r.Context(), in.Server, in.Name, in.Arguments)
	return result, callError(in.Server, err)
}

func (a *api) callProjectTool(r *http.Request, in callBody) (json.RawMessage, error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	result, err := a.engine.CallTool(r.Context(), a.dir, in.Server, in.Name, in.Arguments)
	return result, callError(in.Server, err)
}

type readBody struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (a *api) readResource(r *http.Request, in readBody) (json.RawMessage, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, ifClosed(err, disconnected(in.Server))
	}
	if in.Server == "" || in.URI == "" {
		return nil, refuse(codeInvalid, `a read needs "server" and "uri"`)
	}
	result, err := s.ReadResource(r.Context(), in.Server, in.URI)
	return result, callError(in.Server, err)
}

// disconnected refuses a call to a server of a closed session.
func disconnected(server string) error {
	return callError(server, refuse(codeNotConnected, "the session is closed, so no server is connected: PUT the server again, or open the session"))
}

// callError reports a failure of no known kind as the MCP server's fault.
func callError(server string, err error) error {
	if err == nil {
		return nil
	}
	p := classify(err, codeCallFailed)
	p.Server = server
	return p
}
