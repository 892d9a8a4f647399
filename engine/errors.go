package engine

import (
	"errors"
	"fmt"
)

// The kinds of failure that a caller can tell apart with errors.Is. The errors themselves give the cause and what to
// do, in words meant for the user.
var (
	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errors.New("invalid argument")
	// ErrNoSession means that no such session is stored.
	ErrNoSession = errors.New("no such session")
	// ErrClosed means that the session is stored but not open here, or that the engine is closed.
	ErrClosed = errors.New("session is not open")
	// ErrBusy means that a turn is running.
	ErrBusy = errors.New("a turn is running")
	// ErrIdle means that no turn is running.
	ErrIdle = errors.New("no turn is running")
	// ErrLocked means that another process drives the session.
	ErrLocked = errors.New("session is open in another process")
	// ErrNoModel means that no model is usable.
	ErrNoModel = errors.New("no model is configured")
	// ErrNoServer means that the session has no such server, and ErrNotConnected that it is failed or disabled.
	ErrNoServer     = errors.New("no such server")
	ErrNotConnected = errors.New("server is not connected")
	// ErrNoTool means that the server has no such tool.
	ErrNoTool = errors.New("no such tool")
	// ErrNoRequest means that the request is unknown, or has ended.
	ErrNoRequest = errors.New("no such request")
	// ErrDenied means that a rule, a mode or the user refused a call.
	ErrDenied = errors.New("not permitted")
)

// failure is an error of a known kind whose words are its own.
type failure struct {
	kind error
	text string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

func fail(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}
