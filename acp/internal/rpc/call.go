package rpc

import (
	"context"
	"errors"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
)

var errEditorGone = errors.New("the editor has gone")

// Call is a request of ours to the editor.
type Call struct {
	conn    *Conn
	id      uint64
	waiter  jsonrpc2.Waiter
	sendErr error
	ended   atomic.Bool // answered, abandoned or never sent
}

// Call sends a request once the editor has room for it, and waits as [Call.Wait] does.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	if !c.AwaitRoom(ctx) {
		return context.Canceled
	}
	return c.StartCall(method, params).Wait(ctx, result)
}

// StartCall queues a request without blocking. The caller must call Wait.
func (c *Conn) StartCall(method string, params any) *Call {
	call := &Call{conn: c, id: c.lastID.Add(1)} // $/cancel_request needs the id, and the library does not reveal its own.
	call.waiter, call.sendErr = c.library.DispatchCall(c.ctx, method, params, jsonrpc2.PickID(jsonrpc2.ID{Num: call.id}))
	call.ended.Store(call.sendErr != nil)
	return call
}

// Wait decodes the answer into result. If ctx or the input ends first, it abandons the call. The editor's
// "resource not found" matches fs.ErrNotExist.
func (c *Call) Wait(ctx context.Context, result any) error {
	if c.sendErr != nil {
		return c.sendErr
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.conn.input, func() { cancel(errEditorGone) })()
	err := c.waiter.Wait(ctx, result)
	if err != nil && ctx.Err() != nil {
		c.Abandon()
		return context.Cause(ctx)
	}
	c.ended.Store(true)
	if answer, ok := errors.AsType[*Error](err); ok {
		return editorError{answer}
	}
	return err
}

// Abandon sends $/cancel_request, unless the call has ended.
func (c *Call) Abandon() {
	hadEnded := c.ended.Swap(true)
	if hadEnded || !c.conn.options.SendsCancel() {
		return
	}
	id := sdk.RequestId{Number: new(sdk.RequestIdNumber(c.id))}
	c.conn.Notify(sdk.ProtocolMethodCancelRequest, sdk.CancelRequestNotification{RequestId: id})
}
