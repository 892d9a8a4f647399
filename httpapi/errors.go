package httpapi

import (
	"errors"
	"fmt"
	"net/http"

	"bulkhead/engine"
)

// code names a kind of failure. Hosts branch on it, so none is ever renamed.
type code string

const (
	codeInvalid      code = "invalid_request"
	codeUnauthorized code = "unauthorized"
	codeHost         code = "host_not_allowed"
	codeOrigin       code = "origin_not_allowed"
	codeDenied       code = "permission_denied"
	codeNoRoute      code = "route_not_found"
	codeNoSession    code = "session_not_found"
	codeNoServer     code = "server_not_found"
	codeNotConnected code = "server_not_connected"
	codeNoTool       code = "tool_not_found"
	codeNoRequest    code = "request_not_found"
	codeMethod       code = "method_not_allowed"
	codeClosed       code = "session_closed"
	codeBusy         code = "session_busy"
	codeIdle         code = "session_idle"
	codeLocked       code = "session_locked"
	codeTooLarge     code = "body_too_large"
	codeInternal     code = "internal_error"
	codeCallFailed   code = "call_failed"
	codeNoModel      code = "no_model"
)

// kind ties a code to its status, and to the engine's error that it stands for, if any.
type kind struct {
	code   code
	status int
	cause  error
}

func kinds() []kind {
	return []kind{
		{codeInvalid, http.StatusBadRequest, engine.ErrInvalid},
		{codeUnauthorized, http.StatusUnauthorized, nil},
		{codeHost, http.StatusForbidden, nil},
		{codeOrigin, http.StatusForbidden, nil},
		{codeDenied, http.StatusForbidden, engine.ErrDenied},
		{codeNoRoute, http.StatusNotFound, nil},
		{codeNoSession, http.StatusNotFound, engine.ErrNoSession},
		{codeNoServer, http.StatusNotFound, engine.ErrNoServer},
		{codeNotConnected, http.StatusNotFound, engine.ErrNotConnected},
		{codeNoTool, http.StatusNotFound, engine.ErrNoTool},
		{codeNoRequest, http.StatusNotFound, engine.ErrNoRequest},
		{codeMethod, http.StatusMethodNotAllowed, nil},
		{codeClosed, http.StatusConflict, engine.ErrClosed},
		{codeBusy, http.StatusConflict, engine.ErrBusy},
		{codeIdle, http.StatusConflict, engine.ErrIdle},
		{codeLocked, http.StatusConflict, engine.ErrLocked},
		{codeTooLarge, http.StatusRequestEntityTooLarge, nil},
		{codeInternal, http.StatusInternalServerError, nil},
		{codeCallFailed, http.StatusBadGateway, nil},
		{codeNoModel, http.StatusServiceUnavailable, engine.ErrNoModel},
	}
}

func (c code) status() int {
	for _, k := range kinds() {
		if k.code == c {
			return k.status
		}
	}
	return http.StatusInternalServerError
}

// problem is the body of every answer that is not a success.
type problem struct {
	Code      code   `json:"code"`
	Message   string `json:"message" jsonschema:"The cause and what to do, for a person."`
	SessionID string `json:"sessionID,omitempty" jsonschema:"The session that was not found."`
	Server    string `json:"server,omitempty" jsonschema:"The server that was not found."`
	Tag       string `json:"_tag,omitempty" jsonschema:"SessionNotFoundError or McpServerNotFoundError, for clients of opencode."`
}

func (p *problem) Error() string { return p.Message }

func refuse(c code, format string, args ...any) *problem {
	return &problem{Code: c, Message: fmt.Sprintf(format, args...)}
}

// classify gives err its code, or the fallback if it is of no known kind.
func classify(err error, fallback code) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	for _, k := range kinds() {
		if k.cause != nil && errors.Is(err, k.cause) {
			return &problem{Code: k.code, Message: err.Error()}
		}
	}
	return &problem{Code: fallback, Message: err.Error()}
}

// explain adds what the request's path says about the thing that is missing.
func explain(r *http.Request, err error) *problem {
	p := classify(err, codeInternal)
	switch p.Code {
	case codeNoSession:
		p.Tag, p.SessionID = "SessionNotFoundError", r.PathValue("id")
	case codeNoServer:
		p.Tag = "McpServerNotFoundError"
		if p.Server == "" {
			p.Server = r.PathValue("server")
		}
	default:
	}
	return p
}

func writeError(w http.ResponseWriter, p *problem) { writeJSON(w, p.Code.status(), p) }
