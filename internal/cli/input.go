package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/term"

	"bulkhead/internal/textfile"
)

// console puts questions to the person at a terminal.
type console struct {
	in  io.Reader
	out *printer
}

// console returns nil when there is nobody to ask. Where stdin carries something else it opens the terminal itself;
// done closes that.
func (a *app) console() (c *console, done func()) {
	if !a.err.terminal {
		return nil, func() {}
	}
	if isTerminal(a.process.Stdin) {
		return &console{a.process.Stdin, a.err}, func() {}
	}
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONIN$"
	}
	tty, err := os.Open(name)
	if err != nil {
		return nil, func() {}
	}
	return &console{tty, a.err}, func() { _ = tty.Close() }
}

var errNoAnswer = errors.New("the input ended before an answer")

// ask returns the line that is typed, without the space around it.
func (c *console) ask(ctx context.Context, question string) (string, error) {
	c.out.write(question)
	line, err := await(ctx, func() (string, error) {
		// A buffer would take input that is meant for a later reader.
		var line []byte
		for b := make([]byte, 1); ; line = append(line, b[0]) {
			if _, err := io.ReadFull(c.in, b); err != nil {
				return "", errNoAnswer
			}
			if b[0] == '\n' {
				return string(line), nil
			}
		}
	})
	if err == nil {
		c.out.midLine = false // the terminal echoed the end of the line
	}
	c.out.endLine()
	return strings.TrimSpace(line), err
}

// dropTypeAhead keeps what was typed before a question appeared from answering it.
func (c *console) dropTypeAhead() {
	if tty, ok := c.in.(*os.File); ok {
		flushInput(tty.Fd())
	}
}

// confirm takes anything but a yes for a no.
func (c *console) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := c.ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// askSecret reads a line from a terminal without showing it. The echo is off before the question appears.
func (a *app) askSecret(ctx context.Context, question string) (string, error) {
	fd := int(a.process.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer a.err.endLine()
	defer func() { _ = term.Restore(fd, state) }()
	a.err.write(question)
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{a.process.Stdin, io.Discard}, "")
	secret, err := await(ctx, func() (string, error) { return editor.ReadPassword("") })
	if errors.Is(err, io.EOF) { // Ctrl-C too, which a raw terminal does not turn into a signal
		err = failWith(Signal(syscall.SIGINT).ExitCode(), "given up")
	}
	return secret, err
}

// readStdin returns all of stdin, as text.
func (a *app) readStdin(ctx context.Context, limit int) (string, error) {
	return await(ctx, func() (string, error) {
		data, err := io.ReadAll(io.LimitReader(a.process.Stdin, int64(limit)+1))
		if err != nil {
			return "", fmt.Errorf("cannot read stdin: %w", textfile.Cause(err))
		}
		if len(data) > limit {
			return "", usage("stdin holds more than the limit of %d KiB", limit>>10)
		}
		text, err := textfile.Decode(data)
		if err != nil {
			return "", usage("cannot use stdin: %v", err)
		}
		return text, nil
	})
}

// await gives up on read when ctx ends. A read of stdin cannot be interrupted on every system, so it is then left to end
// with the process.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
