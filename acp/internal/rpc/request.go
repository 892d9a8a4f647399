package rpc

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"
)

// The most that unanswered requests may add up to.
const (
	maxRequests     = 1024
	maxRequestBytes = 4 * maxMessage
)

// Handler serves a request. What it returns is the answer, unless [Request.Answer] has been called.
type Handler func(*Request) (result any, err error)

// Route says how a request is served.
type Route struct {
	Handler Handler
	// Inline runs the handler in the read loop. It must be quick, and every later message sees what it did.
	Inline bool
	// Urgent doubles the limits on unanswered requests. It is for the methods that end other requests.
	Urgent bool
}

// Request is a request or a notification from the editor.
//
// Requests that name the same session form a queue: each starts when the one before it has been answered or has called
// LeaveQueue. So a cancel never overtakes its prompt, nor a load its close.
type Request struct {
	Method       string
	Session      string // params.sessionId, if that is a string
	Notification bool

	conn   *Conn
	ctx    context.Context
	cancel context.CancelFunc
	id     jsonrpc2.ID
	params json.RawMessage

	answerOnce, leaveOnce sync.Once
	answered, leftQueue   chan struct{}
}

// tally counts unanswered requests and the bytes of their parameters.
type tally struct{ requests, bytes int }

// handler is the connection as the library's handler.
type handler struct{ conn *Conn }

func (h handler) Handle(_ context.Context, _ *jsonrpc2.Conn, m *jsonrpc2.Request) { h.conn.dispatch(m) }

// dispatch starts serving a request. The read loop calls it for each in turn.
func (c *Conn) dispatch(m *jsonrpc2.Request) {
	r := c.newRequest(m)
	route := c.options.Route(r)
	switch {
	case route.Handler == nil:
		r.cancel()
	case route.Inline:
		r.serve(route.Handler)
	default:
		if err := c.enqueue(r, route); err != nil {
			r.serve(func(*Request) (any, error) { return nil, err })
		}
	}
}

func (c *Conn) newRequest(m *jsonrpc2.Request) *Request {
	r := &Request{
		Method: m.Method, Notification: m.Notif, conn: c, id: m.ID,
		answered: make(chan struct{}), leftQueue: make(chan struct{}),
	}
	r.ctx, r.cancel = context.WithCancel(c.ctx)
	if m.Params != nil {
		var named struct {
			Session string `json:"sessionId"`
		}
		_ = json.Unmarshal(*m.Params, &named) // The handler reports what is wrong with its parameters.
		r.params, r.Session = *m.Params, named.Session
	}
	return r
}

// enqueue serves r on a goroutine of its own, after the requests ahead of it in its session's queue. It fails if too
// many requests are unanswered.
func (c *Conn) enqueue(r *Request, route Route) error {
	size, limit := len(r.params), tally{maxRequests, maxRequestBytes}
	if route.Urgent {
		limit = tally{2 * limit.requests, 2 * limit.bytes}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining || c.pending.requests >= limit.requests || c.pending.bytes+size > limit.bytes {
		return Errorf(CodeInvalidRequest, "Too much is waiting: the limit is %d requests or %d MiB. Try again when some are answered.",
			maxRequests, maxRequestBytes>>20)
	}
	c.pending = tally{c.pending.requests + 1, c.pending.bytes + size}
	var ahead <-chan struct{}
	if previous := c.queues[r.Session]; previous != nil {
		ahead = previous.leftQueue
	}
	if r.Session != "" {
		c.queues[r.Session] = r
	}
	if !r.Notification {
		c.running[r.id] = r
	}
	c.handlers.Go(func() {
		defer c.remove(r, size)
		if ahead != nil {
			<-ahead
		}
		r.serve(route.Handler)
	})
	return nil
}

func (c *Conn) remove(r *Request, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = tally{c.pending.requests - 1, c.pending.bytes - size}
	if c.running[r.id] == r {
		delete(c.running, r.id)
	}
}

// Cancel ends the context of the editor's request with the given id, if it is unanswered.
func (c *Conn) Cancel(requestID sdk.RequestId) {
	var id jsonrpc2.ID
	switch {
	case requestID.Number != nil:
		id = jsonrpc2.ID{Num: uint64(*requestID.Number)}
	case requestID.Str != nil:
		id = jsonrpc2.ID{Str: string(*requestID.Str), IsString: true}
	default:
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.running[id]; r != nil {
		r.cancel()
	}
}

// serve answers r, and then waits until the editor has room for more. That bounds the answers that an editor which
// does not read can pile up.
func (r *Request) serve(h Handler) {
	defer r.cancel()
	r.run(h)
	if !r.Notification {
		r.conn.AwaitRoom(r.conn.ctx)
	}
}

func (r *Request) run(h Handler) {
	defer func() {
		if cause := recover(); cause != nil {
			r.conn.options.Log.Error("panic", zap.String("during", r.Method), zap.Any("cause", cause), zap.Stack("stack"))
			r.Answer(nil, Errorf(CodeInternalError, "bulkhead hit a bug during %s. Its log has the details; please report it.", r.Method))
		}
	}()
	r.Answer(h(r))
}

// Context ends when the editor cancels the request, or the connection closes.
func (r *Request) Context() context.Context { return r.ctx }

// TakeParams returns the parameters, or nil if there are none. The request lets go of them, because they can be large
// and it can live as long as a turn.
func (r *Request) TakeParams() json.RawMessage {
	params := r.params
	r.params = nil
	return params
}

// LeaveQueue lets the session's next request start. A handler calls it before anything that can take long.
func (r *Request) LeaveQueue() {
	r.leaveOnce.Do(func() {
		c := r.conn
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.queues[r.Session] == r {
			delete(c.queues, r.Session)
		}
		close(r.leftQueue)
	})
}

// Answered is closed once the response is queued.
func (r *Request) Answered() <-chan struct{} { return r.answered }

// Answer queues the response without blocking. Only the first call counts.
func (r *Request) Answer(result any, err error) {
	r.answerOnce.Do(func() {
		defer close(r.answered)
		defer r.LeaveQueue()
		if err != nil {
			r.conn.options.Log.Debug("refused", zap.String("method", r.Method), zap.Error(err))
		}
		if !r.Notification {
			r.conn.logUnsent(r.Method, r.respond(result, err))
		}
	})
}

func (r *Request) respond(result any, err error) error {
	c, response := r.conn, &jsonrpc2.Response{ID: r.id}
	if err == nil {
		err = response.SetResult(result)
	}
	if err != nil {
		response.Error = c.options.ToError(err, r.Session)
	}
	if id := int64(r.id.Num); id < 0 {
		return rawResponse{ID: strconv.AppendInt(nil, id, 10), Result: response.Result, Error: response.Error}.sendTo(c.out)
	}
	return c.library.SendResponse(c.ctx, response)
}
