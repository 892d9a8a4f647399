package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"bulkhead/engine"
	"bulkhead/mcpsession"
)

// The exit codes. Scripts depend on them, so none ever changes its meaning.
const (
	exitOK         = 0
	exitFailure    = 1
	exitUsage      = 2
	exitNoModel    = 3 // or its key was refused
	exitIncomplete = 4 // the model stopped short
	exitRefused    = 5 // a call needed a permission, and there was nobody to ask
	exitNotFound   = 6
	exitLocked     = 7
)

// Signal is the cause with which the program's context ends when the system asks it to stop.
type Signal syscall.Signal

func (s Signal) Error() string { return syscall.Signal(s).String() }

// ExitCode is what a shell reports for a program that the signal ended.
func (s Signal) ExitCode() int { return 128 + int(s) }

// exitError is a failure that has its own exit code.
type exitError struct {
	code int
	text string
}

func (e *exitError) Error() string { return e.text }

func failWith(code int, format string, args ...any) error {
	return &exitError{code, fmt.Sprintf(format, args...)}
}

func usage(format string, args ...any) error { return failWith(exitUsage, format, args...) }

// readerGone reports whether err comes from writing to a pipe that nobody reads any more.
func readerGone(err error) bool {
	if runtime.GOOS == "windows" {
		const brokenPipe, noData, notConnected = syscall.Errno(109), syscall.Errno(232), syscall.Errno(233)
		return errors.Is(err, brokenPipe) || errors.Is(err, noData) || errors.Is(err, notConnected)
	}
	return errors.Is(err, syscall.EPIPE)
}

// exit reports err and returns its code. As other programs do, it says nothing of a signal or of a reader that has gone.
func (a *app) exit(ctx context.Context, err error) int {
	if err == nil {
		return exitOK
	}
	if signal, ok := errors.AsType[Signal](context.Cause(ctx)); ok {
		return signal.ExitCode()
	}
	if readerGone(a.out.err) {
		return Signal(syscall.SIGPIPE).ExitCode()
	}
	a.err.endLine()
	a.err.printf("bulkhead: %v\n", err)
	return exitCode(err)
}

func exitCode(err error) int {
	if e, ok := errors.AsType[*exitError](err); ok {
		return e.code
	}
	switch {
	case errors.Is(err, engine.ErrInvalid):
		return exitUsage
	case errors.Is(err, engine.ErrNoModel):
		return exitNoModel
	case errors.Is(err, engine.ErrNoSession), errors.Is(err, mcpsession.ErrNoServer):
		return exitNotFound
	case errors.Is(err, engine.ErrLocked):
		return exitLocked
	}
	return exitFailure
}
