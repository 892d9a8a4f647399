// Command bulkhead is a coding agent. With no arguments it speaks the Agent Client Protocol on stdin and stdout; see
// "bulkhead --help" for the rest.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"bulkhead/internal/cli"
)

// shutdownGrace is how long a signalled process may take to wind up. Exiting before that loses nothing: finished steps
// are stored, and the keeper ends every child.
const shutdownGrace = 10 * time.Second

func main() {
	// With the signal caught, a write to a closed stdout is an error and not the end of the process. Ignoring it would do
	// the same, but children would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	os.Exit(cli.Run(untilSignal(), cli.Process{
		Args:    os.Args[1:],
		Environ: os.Environ(),
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
	}))
}

// untilSignal returns a context that the first request to stop ends. A second ends the process.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		cause := cli.Signal(number)
		cancel(cause)
		select {
		case <-signals:
		case <-time.After(shutdownGrace):
		}
		os.Exit(cause.ExitCode())
	}()
	return ctx
}
