package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/internal/budget"
	"bulkhead/internal/wellformed"
)

// maxEventSize is the SDK's bound on an event: a message, and the field around it.
const maxEventSize = MaxMessage + 64

// errAnswered ends a screen whose request has its answer from a message that the SDK did not read.
var errAnswered = errors.New("the request is answered")

// screen stands between a server's responses and one connection of the SDK. It gives the SDK one message at a time: only
// once the whole message has arrived and has its share of memory, and the message before it has been delivered.
type screen struct {
	ctx     context.Context // its cause says why the connection failed
	fail    context.CancelCauseFunc
	bodies  *budget.Budget
	deliver func(jsonrpc.Message) (answered bool)

	share     chan func()   // holds the share of the message that the SDK has been given
	delivered chan struct{} // holds a token once that message has been delivered
	reading   chan struct{} // holds a token while the SDK has an event stream open
}

// newScreen returns a screen that must be closed.
func newScreen(ctx context.Context, bodies *budget.Budget, deliver func(jsonrpc.Message) bool) *screen {
	s := &screen{
		bodies: bodies, deliver: deliver,
		share: make(chan func(), 1), delivered: make(chan struct{}, 1), reading: make(chan struct{}, 1),
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	return s
}

// admit returns data if it is one message, for the SDK to read next. It delivers a batch or a malformed error itself,
// drops anything else, and then returns nil. It takes over release, the share of data.
func (s *screen) admit(data []byte, release func()) []byte {
	data = wellformed.JSON(data)
	if _, err := jsonrpc.DecodeMessage(data); err == nil {
		s.share <- release
		return data
	}
	answered := false
	for _, msg := range decode(data) {
		answered = s.deliver(msg)
	}
	s.endShare(release, answered)
	if answered {
		s.fail(errAnswered)
	}
	return nil
}

// deliverNext delivers the next message that the SDK reads.
func (s *screen) deliverNext(conn mcp.Connection) (answered bool, err error) {
	msg, err := conn.Read(s.ctx)
	if err != nil {
		return false, err
	}
	select {
	case release := <-s.share:
		answered = s.deliver(msg)
		s.endShare(release, answered)
		s.delivered <- struct{}{}
		return answered, nil
	default: // not the server's message: the SDK makes up an error when it gives up on a stream
		return false, errHungUp
	}
}

// endShare releases a message's share, but leaves that of an answer to the caller, which goes on working with it.
func (s *screen) endShare(release func(), answered bool) {
	if answered {
		budget.HandOver(s.ctx, release)
	} else {
		release()
	}
}

// close returns once the SDK has closed its event stream. That has drainTimeout to end by itself.
func (s *screen) close() {
	timeout := time.AfterFunc(drainTimeout, func() { s.fail(nil) })
	defer timeout.Stop()
	s.reading <- struct{}{} // it is never taken out, so no further stream opens
	s.fail(nil)
	select {
	case release := <-s.share:
		release()
	default:
	}
}

// screenedEvents is an event stream as the SDK reads it. Each event is a message. At the end comes one with the last id
// and the time to wait, which the SDK needs to resume the stream.
type screenedEvents struct {
	screen *screen
	body   io.Closer

	mu            sync.Mutex // held during Read; guards the fields below
	events        *eventReader
	checkEndpoint func(string) error // set until the older transport's first event has come
	unread        io.Reader          // the rest of the current event
	undelivered   bool               // the current event is a message
	ended, closed bool
}

// events takes over body. at is updated as the stream is read. If checkEndpoint is set, the stream is one of the older
// transport, whose first event says where to post.
func (s *screen) events(body io.ReadCloser, at *cursor, checkEndpoint func(string) error) (io.ReadCloser, error) {
	select {
	case s.reading <- struct{}{}:
	case <-s.ctx.Done():
		_ = body.Close()
		return nil, s.ctx.Err()
	}
	return &screenedEvents{
		screen: s, body: body, events: newEventReader(s.ctx, body, s.bodies, at),
		checkEndpoint: checkEndpoint, unread: strings.NewReader(""),
	}, nil
}

func (e *screenedEvents) Read(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.closed {
		if n, _ := e.unread.Read(p); n > 0 {
			return n, nil
		}
		if e.ended {
			break
		}
		if err := e.advance(); err != nil {
			if errors.Is(err, ErrTooLarge) || errors.Is(err, budget.ErrDisk) {
				e.screen.fail(err)
			}
			at := e.events.at
			e.ended = true
			e.unread = strings.NewReader(fmt.Sprintf("id: %s\nretry: %d\n\n", at.lastID, max(at.retry, minRetry).Milliseconds()))
		}
	}
	return 0, io.EOF
}

// advance reads the server's next event, and sets unread if it is for the SDK.
func (e *screenedEvents) advance() error {
	s := e.screen
	if e.undelivered {
		select {
		case <-s.delivered:
			e.undelivered = false
		case <-s.ctx.Done():
		}
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	event, err := e.events.next()
	if err != nil {
		return err
	}
	switch {
	case e.checkEndpoint != nil && event.name == "endpoint":
		event.release()
		if err := e.checkEndpoint(string(event.data)); err != nil {
			s.fail(err)
			return err
		}
		e.checkEndpoint, e.unread = nil, encodeEvent("event: endpoint\ndata: ", event.data)
	case e.checkEndpoint != nil || !event.isMessage():
		event.release()
	default:
		if data := s.admit(event.data, event.release); data != nil {
			e.undelivered, e.unread = true, encodeEvent("data: ", data)
		}
	}
	return nil
}

// encodeEvent puts data on one line, in place. In JSON a space means the same as a line end.
func encodeEvent(fields string, data []byte) io.Reader {
	for rest := data; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			return io.MultiReader(strings.NewReader(fields), bytes.NewReader(data), strings.NewReader("\n\n"))
		}
		rest[end], rest = ' ', rest[end+1:]
	}
}

func (e *screenedEvents) Close() error {
	err := e.body.Close() // first, to interrupt a Read
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.closed = true
		<-e.screen.reading
	}
	return err
}
