// Package errs holds the kinds of failure that the engine's callers can tell apart with errors.Is. Package engine exports
// and documents them; they live here so that the packages below it can return them.
package errs

import (
	"errors"
	"fmt"
)

// The kinds of failure.
var (
	ErrInvalid      = errors.New("invalid argument")
	ErrNoSession    = errors.New("no such session")
	ErrClosed       = errors.New("session is not open")
	ErrBusy         = errors.New("a turn is running")
	ErrIdle         = errors.New("no turn is running")
	ErrLocked       = errors.New("session is open in another process")
	ErrNoModel      = errors.New("no model is configured")
	ErrNoServer     = errors.New("no such server")
	ErrNotConnected = errors.New("server is not connected")
	ErrNoTool       = errors.New("no such tool")
	ErrNoRequest    = errors.New("no such request")
	ErrDenied       = errors.New("not permitted")
)

// New returns an error of that kind. Its text is the message alone, which should give the cause and what to do.
func New(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Sprintf(format, args...)}
}

type kindError struct {
	kind    error
	message string
}

func (e *kindError) Error() string { return e.message }
func (e *kindError) Unwrap() error { return e.kind }
