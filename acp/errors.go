package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"bulkhead/engine"
)

// ACP's own error codes.
const (
	codeAuthRequired = -32000
	codeNotFound     = -32002
	codeCancelled    = -32800
)

// errorData lets a program tell apart the failures that share a code.
type errorData struct {
	Reason    string `json:"reason"`
	SessionID string `json:"sessionId,omitempty"`
}

func refusal(code int64, format string, args ...any) error {
	return &jsonrpc2.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refusal(jsonrpc2.CodeInvalidParams, format, args...)
}

// toRPC keeps an error's own words as the message, because that is all that most editors show.
func toRPC(err error, session string) *jsonrpc2.Error {
	if e, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return e
	}
	e := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	for _, known := range []struct {
		kind   error
		code   int64
		reason string
	}{
		{engine.ErrInvalid, jsonrpc2.CodeInvalidParams, "invalid"},
		{engine.ErrNoModel, codeAuthRequired, "no_model"},
		{engine.ErrNoSession, codeNotFound, "no_session"},
		{engine.ErrClosed, codeNotFound, "closed"},
		{engine.ErrNoServer, codeNotFound, "no_server"},
		{engine.ErrNotConnected, codeNotFound, "not_connected"},
		{engine.ErrNoTool, codeNotFound, "no_tool"},
		{engine.ErrBusy, jsonrpc2.CodeInvalidRequest, "busy"},
		{engine.ErrLocked, jsonrpc2.CodeInvalidRequest, "locked"},
		{engine.ErrDenied, jsonrpc2.CodeInvalidRequest, "denied"},
		{context.Canceled, codeCancelled, "cancelled"},
	} {
		if errors.Is(err, known.kind) {
			e.Code = known.code
			e.SetError(errorData{known.reason, session})
			break
		}
	}
	return e
}

// undecodable says which parameter is wrong in JSON's terms, not Go's.
func undecodable(method string, err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return invalid("The parameters of %s are wrong: %v.", method, err)
	}
	if wrong.Field == "" {
		return invalid("The parameters of %s must be an object.", method)
	}
	want := "a number in range"
	switch wrong.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "an array"
	case reflect.Struct, reflect.Map:
		want = "an object"
	default:
	}
	return invalid("In %s, %q must be %s; got %.40s.", method, wrong.Field, want, wrong.Value)
}

// panicked logs a recovered panic, and returns what to tell the user.
func (a *agent) panicked(during string, cause any) error {
	a.log.Error("panic", zap.String("during", during), zap.Any("cause", cause), zap.StackSkip("stack", 2))
	return refusal(jsonrpc2.CodeInternalError, "bulkhead hit a bug during %s. Its log has the details; please report it.", during)
}
