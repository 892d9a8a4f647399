package acp

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

// errorData lets a program tell apart the failures that share a code.
type errorData struct {
	Reason    string `json:"reason"`
	SessionID string `json:"sessionId,omitempty"`
}

func invalid(format string, args ...any) error {
	return rpc.Errorf(rpc.CodeInvalidParams, format, args...)
}

// toRPC keeps an error's own words as the message, because that is all that most editors show.
func toRPC(err error, session string) *rpc.Error {
	if e, ok := errors.AsType[*rpc.Error](err); ok {
		return e
	}
	e := &rpc.Error{Code: rpc.CodeInternalError, Message: err.Error()}
	for _, known := range []struct {
		kind   error
		code   int64
		reason string
	}{
		{engine.ErrInvalid, rpc.CodeInvalidParams, "invalid"},
		{engine.ErrNoModel, rpc.CodeAuthRequired, "no_model"},
		{engine.ErrNoSession, rpc.CodeNotFound, "no_session"},
		{engine.ErrClosed, rpc.CodeNotFound, "closed"},
		{engine.ErrNoServer, rpc.CodeNotFound, "no_server"},
		{engine.ErrNotConnected, rpc.CodeNotFound, "not_connected"},
		{engine.ErrNoTool, rpc.CodeNotFound, "no_tool"},
		{engine.ErrBusy, rpc.CodeInvalidRequest, "busy"},
		{engine.ErrLocked, rpc.CodeInvalidRequest, "locked"},
		{engine.ErrDenied, rpc.CodeInvalidRequest, "denied"},
		{context.Canceled, rpc.CodeCancelled, "cancelled"},
	} {
		if errors.Is(err, known.kind) {
			e.Code = known.code
			e.SetError(errorData{known.reason, session})
			break
		}
	}
	return e
}

// paramsError says which parameter is wrong in JSON's terms, not Go's.
func paramsError(method string, err error) error {
	if block, ok := errors.AsType[*v1.BlockError](err); ok {
		return invalid("%v", block)
	}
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
