package wire

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/internal/proc"
)

// exitTimeout is how long an ending process has to finish exiting and printing.
// Its descendants can hold its pipes open for much longer.
const exitTimeout = 200 * time.Millisecond

// surveyPause is the least time between two looks at a process's descendants.
const surveyPause = time.Second

// Stdio is the transport to a child process.
type Stdio struct {
	process      *proc.Process
	sink         Sink
	writeTimeout time.Duration
	life         context.Context
	end          context.CancelFunc
	writing      chan struct{} // holds a token while a message is being written
	gotMessage   chan struct{} // holds a token if a message came since the last survey
	readers      sync.WaitGroup
}

// StartStdio starts the process. The connection counts as broken if a message
// lies unread for as long as writeTimeout.
func StartStdio(keeper *proc.Keeper, spec proc.Spec, writeTimeout time.Duration, sink Sink) (*Stdio, error) {
	return startStdio(keeper, spec, writeTimeout, sink, (*proc.Process).Survey)
}

// startStdio takes the survey as a function, so that a test can wait for it.
func startStdio(keeper *proc.Keeper, spec proc.Spec, writeTimeout time.Duration, sink Sink, survey func(*proc.Process)) (*Stdio, error) {
	spec.Stdin = true
	process, err := keeper.Start(spec)
	if err != nil {
		return nil, err
	}
	s := &Stdio{process: process, sink: sink, writeTimeout: writeTimeout, writing: make(chan struct{}, 1), gotMessage: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	output := stdioSink{sink, s.gotMessage}
	stdout, stderr := make(chan struct{}), make(chan struct{})
	s.readers.Go(func() {
		defer close(stdout)
		newLines(s.life, process.Stdout).readMessages(output)
	})
	s.readers.Go(func() {
		defer close(stderr)
		newLines(s.life, process.Stderr).readText(output)
	})
	s.readers.Go(func() { sink.Broken(s.awaitEnd(stdout, stderr)) })
	s.readers.Go(func() { s.surveyAfterMessages(survey) })
	return s, nil
}

// stdioSink decodes lines for a Sink, and signals each one that may be a message.
type stdioSink struct {
	Sink
	gotMessage chan<- struct{}
}

func (n stdioSink) Receive(data []byte) bool {
	select {
	case n.gotMessage <- struct{}{}:
	default:
	}
	return receive(n.Sink, data)
}

// surveyAfterMessages notes the process's descendants after each message, which is when it may have started some. If it
// crashes they become orphans, and nothing would show any more that they are ours to end.
func (s *Stdio) surveyAfterMessages(survey func(*proc.Process)) {
	for {
		select {
		case <-s.gotMessage:
			survey(s.process)
			_ = Sleep(s.life, surveyPause) // the next round sees the end
		case <-s.life.Done():
			return
		}
	}
}

// awaitEnd returns how the process ended, once the last of its stdout and stderr
// has been read.
func (s *Stdio) awaitEnd(stdout, stderr <-chan struct{}) error {
	select {
	case <-stdout:
	case <-s.process.Done():
	}
	ctx, cancel := context.WithTimeout(s.life, exitTimeout)
	defer cancel()
	for _, over := range []<-chan struct{}{stdout, stderr, s.process.Done()} {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
	select {
	case <-s.process.Done():
		return fmt.Errorf("the process ended (%s)", s.process.Status())
	default:
		return errors.New("the process closed its stdout")
	}
}

// PID returns the id of the process.
func (s *Stdio) PID() int { return s.process.Pid() }

// Send implements [Transport]. A message that was begun is written to its end
// even if ctx ends, since half of one would spoil the next.
func (s *Stdio) Send(ctx context.Context, m Message) error {
	data, err := jsonrpc.EncodeMessage(m.Body)
	if err != nil {
		return err
	}
	select {
	case s.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return ErrUnsent
	}
	written := make(chan error, 1)
	go func() {
		stuck := time.AfterFunc(s.writeTimeout, func() { s.sink.Broken(errors.New("the process stopped reading its stdin")) })
		_, err := s.process.Stdin.Write(append(data, '\n'))
		stuck.Stop()
		written <- err
		<-s.writing
	}()
	select {
	case err := <-written:
		if err != nil {
			_ = Sleep(s.life, 2*exitTimeout) // if the process is exiting, let awaitEnd report its status first
			return Unsent(errors.New("the process closed its stdin"))
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return s.life.Err()
	}
}

// Close implements [Transport].
func (s *Stdio) Close() {
	s.process.Release()
	s.end()
	_ = s.process.Stdout.Close() // interrupts the readers if a daemon holds the pipes
	_ = s.process.Stderr.Close()
	s.readers.Wait()
	s.writing <- struct{}{} // waits for the last writer, and admits no other
}
