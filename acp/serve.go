package acp

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
	"bulkhead/engine"
)

// agent serves one editor.
type agent struct {
	engine *engine.Engine
	log    *zap.Logger
	conn   *rpc.Conn

	editor        atomic.Pointer[editor] // nil until initialize
	lastTunnelled atomic.Uint64          // the id of the latest MCP request through any tunnel
	background    sync.WaitGroup         // the followers of threads, and the waits for the user's answers

	mu        sync.Mutex // guards the fields below; no other lock is taken under it
	threads   map[string]*thread
	tunnelled map[sdk.UnstableMcpRequestId]*tunnel // the tunnel of each open MCP request, by its id in ACP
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
	a := &agent{engine: e, log: log, threads: map[string]*thread{}, tunnelled: map[sdk.UnstableMcpRequestId]*tunnel{}}
	a.conn = rpc.NewConn(ctx, rpc.Options{
		Route:       a.route,
		ToError:     toRPC,
		SendsCancel: func() bool { return !a.editor.Load().warnsOfCancelRequest },
		Log:         log,
	})
	err := a.conn.Serve(in, out)
	a.background.Wait()
	return err
}
