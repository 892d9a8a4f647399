package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/internal/wellformed"
	"bulkhead/mcpsession/internal/wire"
)

// oneWayTimeout bounds the sending of a message that nobody waits for.
const oneWayTimeout = 30 * time.Second

// bridge is the session as the SDK's transport and connection.
type bridge struct{ *Session }

func (b bridge) Connect(context.Context) (mcp.Connection, error) { return b, nil }
func (bridge) SessionID() string                                 { return "" }

// Close is called with the SDK's lock held, so the waiting is left to Session.Close.
func (b bridge) Close() error {
	b.end(errors.New("the connection was closed"))
	return nil
}

func (b bridge) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case response := <-b.responses:
		return response, nil
	case <-b.life.Done():
		return nil, io.EOF
	}
}

// Write never fails, since the SDK would take that for the end of the
// connection. A request that cannot be sent is completed with the error.
func (b bridge) Write(ctx context.Context, msg jsonrpc.Message) error {
	req, _ := msg.(*jsonrpc.Request) // the SDK is given no request to respond to
	ex := exchangeOf(ctx)
	switch {
	case req == nil || ex == nil || b.life.Err() != nil:
	case req.IsCall():
		b.writeRequest(ctx, ex, req)
	case req.Method != "notifications/cancelled":
		_ = b.send(ctx, wire.Message{Body: req}) // if it matters, the next request fails too
	case !ex.opening && !b.Mirrors():
		// A request that opens the session must not be cancelled. Over HTTP in the
		// newest revision, closing the request's stream has already cancelled it.
		_ = b.send(ctx, wire.Message{Body: req})
	}
	return nil
}

func (s *Session) writeRequest(ctx context.Context, ex *exchange, req *jsonrpc.Request) {
	s.mu.Lock()
	ex.id, ex.method = req.ID, req.Method
	s.exchanges[req.ID] = ex
	s.sending++
	s.mu.Unlock()
	defer s.endSend()
	params, err := ex.extra.addTo(req.Params)
	if err != nil {
		s.complete(req.ID, nil, err)
		return
	}
	req.Params = params
	err = s.send(ctx, wire.Message{Body: req, Header: ex.header, Reply: func(msg jsonrpc.Message) bool {
		s.receive(msg, ex.call)
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.exchanges[req.ID] == nil
	}})
	if err != nil && ctx.Err() == nil && (s.life.Err() == nil || errors.Is(err, wire.ErrUnsent) || s.config.Fatal(err)) {
		s.complete(req.ID, nil, withRefusal(err))
	}
}

func (s *Session) endSend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending--
	if s.sending == 0 && s.allSent != nil {
		close(s.allSent)
		s.allSent = nil
	}
}

// send ends the session if the transport's error calls for that.
func (s *Session) send(ctx context.Context, m wire.Message) error {
	switch body := m.Body.(type) {
	case *jsonrpc.Request:
		body.Params = wellformed.JSON(body.Params)
	case *jsonrpc.Response:
		body.Result = wellformed.JSON(body.Result)
	}
	err := s.transport.Send(ctx, m)
	if err != nil && ctx.Err() == nil && (errors.Is(err, wire.ErrUnsent) || s.config.Fatal(err)) {
		s.end(err)
	}
	return err
}

// sendOneWay sends a notification or a response, and ignores a failure.
func (s *Session) sendOneWay(msg jsonrpc.Message) {
	<-s.dialed
	if s.transport == nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, oneWayTimeout)
	defer cancel()
	_ = s.send(ctx, wire.Message{Body: msg}) // there is nobody to tell
}

// withRefusal finds the JSON-RPC error that an HTTP error's body may hold.
func withRefusal(err error) error {
	status, ok := errors.AsType[*wire.StatusError](err)
	if !ok {
		return err
	}
	var body struct{ Error jsonrpc.Error }
	if notJSON := json.Unmarshal(status.Body, &body); notJSON != nil || body.Error.Message == "" {
		return err
	}
	return fmt.Errorf("%w: %w", &wire.StatusError{Code: status.Code}, refusal(&body.Error))
}

func refusal(err error) error {
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return &rpcError{Code: e.Code, Message: e.Message, data: e.Data}
	}
	return err
}
