package rpc

import (
	"fmt"
	"io/fs"

	"github.com/sourcegraph/jsonrpc2"

	"bulkhead/internal/textfmt"
)

// Error is the error member of a response.
type Error = jsonrpc2.Error

// JSON-RPC's error codes, and then ACP's own.
const (
	CodeParseError     = jsonrpc2.CodeParseError
	CodeInvalidRequest = jsonrpc2.CodeInvalidRequest
	CodeMethodNotFound = jsonrpc2.CodeMethodNotFound
	CodeInvalidParams  = jsonrpc2.CodeInvalidParams
	CodeInternalError  = jsonrpc2.CodeInternalError

	CodeAuthRequired = -32000
	CodeNotFound     = -32002
	CodeCancelled    = -32800
)

// Errorf returns an *Error.
func Errorf(code int64, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// editorError is the editor's error in answer to a call. It does not unwrap, so that a handler which passes it on does
// not answer with the editor's code.
type editorError struct{ answer *Error }

func (e editorError) Error() string {
	const maxQuoted = 500
	return "the editor says: " + string(textfmt.WholeWords([]byte(e.answer.Message), maxQuoted))
}

func (e editorError) Is(kind error) bool {
	return kind == fs.ErrNotExist && e.answer.Code == CodeNotFound
}
