package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"
)

// inputTimeout is how long a call waits for a job to take what is written to its stdin.
const inputTimeout = 2 * time.Second

var (
	errInputClosed = errors.New("its stdin is closed")
	errInputBusy   = errors.New("it has not read the last text yet: wait, or close its stdin to drop the rest")
)

// input is a background job's stdin. A write to a full pipe blocks, so each has a goroutine, and only one runs at a time.
type input struct {
	pipe io.WriteCloser

	mu      sync.Mutex    // guards the rest
	written chan struct{} // closed when the last write is over; nil before the first
	line    string        // what has been written since the last line end
	closed  bool
}

// inputState is what has been done to an input so far.
type inputState struct {
	used, closed bool
	line         string
}

func (in *input) state() inputState {
	in.mu.Lock()
	defer in.mu.Unlock()
	return inputState{used: in.written != nil, closed: in.closed, line: in.line}
}

// write sends text, and then the end of input if last is set. It reports whether the pipe took all of it in time; if
// not, the rest follows as the job reads.
func (in *input) write(ctx context.Context, text string, last bool) (taken bool, err error) {
	result, err := in.startWrite(text, last)
	if err != nil {
		return false, err
	}
	select {
	case err := <-result:
		if err != nil {
			return false, errInputClosed
		}
		return true, nil
	case <-time.After(inputTimeout):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (in *input) startWrite(text string, last bool) (<-chan error, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed:
		return nil, errInputClosed
	case in.written != nil && !isClosed(in.written):
		return nil, errInputBusy
	}
	written, result := make(chan struct{}), make(chan error, 1)
	in.written = written
	in.closed = last
	in.line += text
	in.line = in.line[strings.LastIndexByte(in.line, '\n')+1:]
	go func() {
		_, err := io.WriteString(in.pipe, text)
		if last {
			_ = in.pipe.Close()
		}
		close(written)
		result <- err
	}()
	return result, nil
}

// close ends the input at once, and with it a write that is under way.
func (in *input) close() {
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	_ = in.pipe.Close()
}

// release closes the input, and waits for its goroutine.
func (in *input) release() {
	in.close()
	in.mu.Lock()
	written := in.written
	in.mu.Unlock()
	if written != nil {
		<-written
	}
}
