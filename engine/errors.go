package engine

import "bulkhead/engine/internal/errs"

// The kinds of failure that a caller can tell apart with errors.Is. The errors themselves give the cause and what to
// do, in words meant for the user.
var (
	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errs.ErrInvalid
	// ErrNoSession means that no such session is stored.
	ErrNoSession = errs.ErrNoSession
	// ErrClosed means that the session is stored but not open here, or that the engine is closed.
	ErrClosed = errs.ErrClosed
	// ErrBusy means that a turn is running.
	ErrBusy = errs.ErrBusy
	// ErrIdle means that no turn is running.
	ErrIdle = errs.ErrIdle
	// ErrLocked means that another process drives the session.
	ErrLocked = errs.ErrLocked
	// ErrNoModel means that no model is usable.
	ErrNoModel = errs.ErrNoModel
	// ErrNoServer means that the session has no such server, and ErrNotConnected that it is failed or disabled.
	ErrNoServer     = errs.ErrNoServer
	ErrNotConnected = errs.ErrNotConnected
	// ErrNoTool means that the server has no such tool.
	ErrNoTool = errs.ErrNoTool
	// ErrNoRequest means that the request is unknown, or has ended.
	ErrNoRequest = errs.ErrNoRequest
	// ErrDenied means that a rule, a mode or the user refused a call.
	ErrDenied = errs.ErrDenied
)

func errSessionClosed(id string) error {
	return errs.New(ErrClosed, "session %s is closed: load or resume it first", id)
}
