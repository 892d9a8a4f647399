package acp

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"bulkhead/engine"
)

// parting is how long Serve goes on answering once the input has ended.
const parting = 2 * time.Second

// agent is our end of one connection.
type agent struct {
	engine *engine.Engine
	log    *zap.Logger
	stream *stream
	out    *outbox
	rpc    *jsonrpc2.Conn

	ctx       context.Context        // ends when Serve gives up
	listening context.Context        // ends with the input too: after that the editor can answer nothing
	client    atomic.Pointer[client] // nil until initialize
	lastCall  atomic.Uint64
	requests  sync.WaitGroup // handlers
	followers sync.WaitGroup // the goroutines of threads

	mu       sync.Mutex // guards the fields below; no other lock is taken under it
	ended    bool       // no further request is taken
	running  map[jsonrpc2.ID]*request
	load     load
	lanes    map[string]*request // the latest request of each session that has not stepped aside
	threads  map[string]*thread
	inFlight map[string]*tunnel // by the id of the inner MCP request
}

// Serve speaks ACP on in and out until the input ends, a write fails or ctx ends. At the end of the input it cancels
// the running turns and answers what it has read, for at most two seconds. The caller then closes the engine.
//
// Serve closes neither in nor out, and does not wait for a Read or Write that is blocked on them. It returns an error
// only if reading failed: an editor that goes away is the usual end. A nil log discards.
func Serve(ctx context.Context, e *engine.Engine, in io.Reader, out io.Writer, log *zap.Logger) error {
	if log == nil {
		log = zap.NewNop()
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()

	a := &agent{
		engine: e, log: log, ctx: ctx, listening: listening,
		running:  map[jsonrpc2.ID]*request{},
		lanes:    map[string]*request{},
		threads:  map[string]*thread{},
		inFlight: map[string]*tunnel{},
	}
	a.out = newOutbox(ctx, out, func(err error) {
		log.Info("the editor's end of the output is closed", zap.Error(err))
		giveUp()
	})
	a.stream = newStream(ctx, in, a.out)
	a.rpc = jsonrpc2.NewConn(ctx, a.stream, a, jsonrpc2.SetLogger(zap.NewStdLog(log)))
	a.stream.start()

	var err error
	select {
	case err = <-a.stream.ended:
	case <-ctx.Done():
	}
	a.mu.Lock()
	a.ended = true
	a.mu.Unlock()
	stopListening()
	defer time.AfterFunc(parting, giveUp).Stop()
	a.requests.Wait()
	a.out.flush()
	giveUp()
	a.followers.Wait()
	return err
}
