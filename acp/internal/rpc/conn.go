package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"
)

// DrainTimeout is how long Serve goes on answering after the input has ended.
const DrainTimeout = 2 * time.Second

// Options is what a Conn needs from the protocol above it. All fields are required.
type Options struct {
	// Route says how to serve a request. It runs in the read loop. Without a Handler, the request is dropped.
	Route func(*Request) Route
	// ToError turns a handler's error into the one that is sent. session is the id that the request names, if any.
	ToError func(err error, session string) *Error
	// SendsCancel reports whether to send $/cancel_request for a call that we abandon.
	SendsCancel func() bool
	Log         *zap.Logger
}

// Conn is our end of a connection. Its methods are safe for concurrent use, but only once Serve has routed a request.
type Conn struct {
	options Options
	library *jsonrpc2.Conn
	out     *outbox

	ctx      context.Context // ends when the connection closes
	close    context.CancelFunc
	input    context.Context // ends with the input, or with ctx
	endInput context.CancelFunc
	lastID   atomic.Uint64 // of our calls
	handlers sync.WaitGroup

	mu       sync.Mutex // guards the fields below; no other lock is taken under it
	draining bool       // no further request is started
	running  map[jsonrpc2.ID]*Request
	pending  tally
	queues   map[string]*Request // the last request in each session's queue
}

// NewConn returns a connection that lasts at most as long as ctx. The caller must call Serve.
func NewConn(ctx context.Context, options Options) *Conn {
	c := &Conn{options: options, running: map[jsonrpc2.ID]*Request{}, queues: map[string]*Request{}}
	c.ctx, c.close = context.WithCancel(ctx)
	c.input, c.endInput = context.WithCancel(c.ctx)
	return c
}

// Serve handles messages until the input ends, a write fails or the context ends. After the end of the input, handlers
// have DrainTimeout to answer. Serve waits for them, but not for a Read or Write that is blocked. It returns an error
// only if reading failed.
func (c *Conn) Serve(in io.Reader, out io.Writer) error {
	defer c.close()
	c.out = newOutbox(c.ctx, out, func(err error) {
		c.options.Log.Info("the editor's end of the output is closed", zap.Error(err))
		c.close()
	})
	s := newStream(c.ctx, in, c.out, c.dispatch)
	// The library starts reading before NewConn returns, but after it has applied its options.
	keep := func(library *jsonrpc2.Conn) { c.library = library }
	jsonrpc2.NewConn(c.ctx, s, handler{c}, keep, jsonrpc2.SetLogger(zap.NewStdLog(c.options.Log)))

	var err error
	select {
	case err = <-s.ended:
	case <-c.ctx.Done():
	}
	c.mu.Lock()
	c.draining = true
	c.mu.Unlock()
	c.endInput()
	timeout := time.AfterFunc(DrainTimeout, c.close)
	defer timeout.Stop()
	c.handlers.Wait()
	c.out.flush()
	return err
}

// Context ends when the connection closes.
func (c *Conn) Context() context.Context { return c.ctx }

// InputEnded is closed once the editor can send nothing more.
func (c *Conn) InputEnded() <-chan struct{} { return c.input.Done() }

// AwaitRoom blocks while the editor is behind in reading. It returns false if ctx ends or the connection closes first.
func (c *Conn) AwaitRoom(ctx context.Context) bool { return c.out.awaitRoom(ctx) }

// Notify queues a notification without blocking.
func (c *Conn) Notify(method string, params any) {
	c.logUnsent(method, c.library.Notify(c.ctx, method, params))
}

func (c *Conn) logUnsent(method string, err error) {
	if err != nil && !errors.Is(err, jsonrpc2.ErrClosed) {
		c.options.Log.Error("not sent", zap.String("method", method), zap.Error(err))
	}
}
