package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"bulkhead/engine/internal/compartment"
	"bulkhead/internal/proc"
)

const (
	// batchDelay is how long output is gathered before it is shown.
	batchDelay = 50 * time.Millisecond
	// lingerGrace is how long what a command started may outlast it before it counts as left running.
	lingerGrace = 200 * time.Millisecond
	// drainGrace is how long the output may stay open and silent after the last process has gone. Only a daemon that
	// holds the pipe uses it up.
	drainGrace = 500 * time.Millisecond
	// maxInPipe is the most that an exited process can have left in a pipe.
	maxInPipe = 1 << 20
)

// job is one command, with all that it started.
type job struct {
	id       int // 0 unless it is in the background
	command  string
	dir      string
	started  time.Time
	process  *proc.Process
	confined *compartment.Run // nil unless it runs in a compartment
	input    *input           // nil unless it was started in the background
	output   *capture
	filter   filter // used only by run

	stop   context.Context // its cause says why the job was cut short
	cancel context.CancelCauseFunc
	// exited is closed when the command has exited and its output is collected. ended is closed when all that it
	// started has exited too.
	exited, ended chan struct{}
	outcome       string // written before ended is closed

	// calls is read-locked by each call that is attached, so that the job's end can wait to see whether one reports it.
	calls sync.RWMutex
	// reported says that the model knows of the job's end.
	reported atomic.Bool
}

func newJob(command, dir string, output *capture, f filter) *job {
	j := &job{
		command: command, dir: dir, started: time.Now(), output: output, filter: f,
		exited: make(chan struct{}), ended: make(chan struct{}),
	}
	j.stop, j.cancel = context.WithCancelCause(context.Background())
	return j
}

// interrupt starts to end the job. Of several reasons, the first is kept.
func (j *job) interrupt(reason string) { j.cancel(errors.New(reason)) }

func (j *job) hasEnded() bool { return isClosed(j.ended) }

// attach notes that a call waits on the job. The call must detach promptly once the job has ended.
func (j *job) attach() { j.calls.RLock() }

// detach undoes attach, and ends the live view.
func (j *job) detach() {
	j.output.detach()
	j.calls.RUnlock()
}

// reportStatus returns the status for a tool's result, and remembers if that tells the model of the end.
func (j *job) reportStatus() string {
	if j.hasEnded() {
		j.reported.Store(true)
		return j.outcome
	}
	return "running for " + time.Since(j.started).Round(time.Second).String()
}

// run collects the output until the job ends.
func (j *job) run() {
	// Killing goes on beside collecting: a process may print on its way out, and showing output may block.
	killed := make(chan struct{})
	context.AfterFunc(j.stop, func() {
		j.process.Kill()
		close(killed)
	})
	pipe := newFeed(j.process.Stdout)
	j.collect(pipe, j.process.Done(), killed, nil)
	j.collect(pipe, j.process.Gone(), killed, time.After(lingerGrace))
	gone := isClosed(j.process.Gone())
	if gone {
		j.drain(pipe)
	}
	lingers := j.stop.Err() == nil && (!gone || pipe.chunks != nil)
	if lingers {
		j.output.write(j.filter.ready())
		close(j.exited)
		j.collect(pipe, j.process.Gone(), killed, nil)
		// Closing the pipe now would break a daemon that writes to it.
		j.collect(pipe, pipe.closed, killed, nil)
	}
	j.outcome = j.process.Status()
	if cause := context.Cause(j.stop); cause != nil {
		j.outcome = cause.Error()
	}
	j.cancel(nil)
	j.collect(pipe, killed, nil, nil)
	j.drain(pipe)
	pipe.close()
	if j.confined != nil {
		j.confined.Close()
	}
	if j.input != nil {
		j.input.release()
	}
	j.output.write(j.filter.rest())
	j.output.close()
	close(j.ended)
	if !lingers {
		close(j.exited)
	}
}

// collect takes in output until one of the three channels is ready.
func (j *job) collect(pipe *feed, until, or <-chan struct{}, timeout <-chan time.Time) {
	batch := time.After(batchDelay)
	for {
		select {
		case chunk, open := <-pipe.chunks:
			j.take(pipe, chunk, open)
			if batch == nil {
				batch = time.After(batchDelay)
			}
		case <-batch:
			j.output.write(j.filter.ready())
			batch = nil
		case <-until:
			return
		case <-or:
			return
		case <-timeout:
			return
		}
	}
}

// drain takes in what exited processes left in the pipe.
func (j *job) drain(pipe *feed) {
	for taken, timeLeft := 0, drainGrace; pipe.chunks != nil && taken <= maxInPipe; {
		waiting := time.Now()
		select {
		case chunk, open := <-pipe.chunks:
			timeLeft -= time.Since(waiting)
			taken += len(chunk)
			j.take(pipe, chunk, open)
		case <-time.After(timeLeft):
			return
		}
	}
}

func (j *job) take(pipe *feed, chunk []byte, open bool) {
	if !open {
		pipe.chunks = nil
	}
	j.output.write(j.filter.add(chunk))
}

// feed turns a pipe into a channel.
type feed struct {
	pipe   io.Closer
	chunks <-chan []byte // nil once its end has been taken
	closed chan struct{}
}

func newFeed(pipe io.ReadCloser) *feed {
	chunks, closed := make(chan []byte), make(chan struct{})
	go func() {
		defer close(closed)
		defer close(chunks)
		buf := make([]byte, 32<<10)
		for {
			n, err := pipe.Read(buf)
			if n > 0 {
				chunks <- bytes.Clone(buf[:n])
			}
			if err != nil {
				return
			}
		}
	}()
	return &feed{pipe: pipe, chunks: chunks, closed: closed}
}

func (f *feed) close() {
	_ = f.pipe.Close()
	for !isClosed(f.closed) {
		select {
		case <-f.chunks:
		case <-f.closed:
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
