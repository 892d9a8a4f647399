package wire

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// MaxMessage is the size of the largest message taken from a server.
const MaxMessage = 32 << 20

// Errors that Send and Sink.Broken wrap.
var (
	// ErrUnsent means that the server did not act on the message, and that the
	// connection is of no more use. The message may be sent again on a new one.
	ErrUnsent = errors.New("the request did not reach the server")
	// ErrExpired is the ErrUnsent of a server that has forgotten our session.
	ErrExpired = unsent{errors.New("the server ended the session")}
	// ErrTooLarge reports a message over MaxMessage.
	ErrTooLarge = errors.New("the server sent a message of more than 32 MiB, which was dropped")
)

// unsent marks an error as ErrUnsent and keeps its words.
type unsent struct{ error }

func (unsent) Is(target error) bool { return target == ErrUnsent }
func (u unsent) Unwrap() error      { return u.error }

// Unsent marks err as ErrUnsent.
func Unsent(err error) error { return unsent{err} }

// Transport is an open connection. Its methods are safe for concurrent use.
type Transport interface {
	// Send returns promptly once ctx ends or the transport is closed.
	Send(ctx context.Context, m Message) error
	// Close returns when the transport's goroutines and processes are gone.
	Close()
}

// Message is an outgoing message.
type Message struct {
	Body jsonrpc.Message
	// Header is added to an HTTP request.
	Header http.Header
	// Reply is set for a request. A transport that gives each request a stream of
	// its own passes that stream's messages to Reply, and not to the Sink, until
	// Reply reports the answer. Send returns only then.
	Reply func(jsonrpc.Message) (answered bool)
}

// Sink takes what a transport reads. Its methods must not wait on the server,
// nor keep the bytes that they are given.
type Sink interface {
	// Receive takes a message.
	Receive(jsonrpc.Message)
	// Text takes a line of stderr, or one of stdout that is no message.
	Text(line []byte)
	// Dropped reports that a message, which may have been an answer, was lost.
	Dropped(error)
	// Broken reports that the connection has ended.
	Broken(error)
}

// A server that floods us is read no faster than this, which leaves the
// processor to others and makes the server wait.
const (
	paceWindow = 100 * time.Millisecond
	paceLines  = 5000    // lines in a window
	paceText   = 1 << 20 // bytes in a window, of what is no message
)

type pacer struct {
	since       time.Time
	lines, text int
}

// count adds one line, of which text bytes were not a message. At a limit, it waits for the next window.
func (p *pacer) count(ctx context.Context, text int) {
	p.lines, p.text = p.lines+1, p.text+text
	if p.lines < paceLines && p.text < paceText {
		return
	}
	_ = Sleep(ctx, paceWindow-time.Since(p.since)) // the next read sees that ctx has ended
	*p = pacer{since: time.Now()}
}

// Sleep waits for d. It returns ctx's error if ctx has ended by then, and as soon as it does.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// within returns a child of ctx that also ends when life does.
func within(ctx, life context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	return ctx, func() { stop(); cancel() }
}
