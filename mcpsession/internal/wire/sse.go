package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/internal/budget"
	"bulkhead/internal/httpclient"
)

var (
	errStreamClosed = errors.New("the server closed its event stream")
	errOtherOrigin  = errors.New("the server wants its messages sent to another origin, which is not allowed")
)

// SSE is the older HTTP+SSE transport: one stream from the server, and a POST for each message to it.
type SSE struct {
	endpoint Endpoint
	screen   *screen
	conn     mcp.Connection
	life     context.Context
	end      context.CancelFunc
	done     chan struct{}
}

// DialSSE opens the stream and waits for it to say where to post.
func DialSSE(ctx context.Context, endpoint Endpoint, sink Sink) (*SSE, error) {
	s := &SSE{endpoint: endpoint, done: make(chan struct{})}
	s.life, s.end = context.WithCancel(context.Background())
	s.screen = newScreen(s.life, endpoint.Bodies, func(msg jsonrpc.Message) bool {
		sink.Receive(msg)
		return false
	})
	defer context.AfterFunc(ctx, s.end)()
	transport := &mcp.SSEClientTransport{Endpoint: endpoint.URL.String(), HTTPClient: &http.Client{Transport: s}, MaxEventSize: maxEventSize}
	conn, err := transport.Connect(ctx)
	if err != nil {
		s.end()
		s.screen.close()
		if failed, ok := errors.AsType[*url.Error](err); ok {
			return nil, failed.Err
		}
		if errors.Is(context.Cause(s.screen.ctx), errOtherOrigin) {
			return nil, errOtherOrigin
		}
		return nil, fmt.Errorf("%w: its event stream named no endpoint", errNotMCP)
	}
	s.conn = conn
	go s.read(sink)
	return s, nil
}

func (s *SSE) read(sink Sink) {
	defer close(s.done)
	var err error
	for err == nil {
		_, err = s.screen.deliverNext(s.conn)
	}
	err = context.Cause(s.screen.ctx)
	if !errors.Is(err, ErrTooLarge) && !errors.Is(err, budget.ErrDisk) {
		err = errStreamClosed
	}
	sink.Broken(err)
}

// checkEndpoint keeps headers, tokens and arguments at the configured origin. The SDK would post them anywhere.
func (s *SSE) checkEndpoint(address string) error {
	if to, err := s.endpoint.URL.Parse(address); err != nil || !sameOrigin(to, s.endpoint.URL) {
		return errOtherOrigin
	}
	return nil
}

// RoundTrip makes the SDK's requests.
func (s *SSE) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet {
		resp, err := s.endpoint.openStream(req, nil)
		if err != nil {
			return nil, err
		}
		resp.Body, err = s.screen.events(resp.Body, new(cursor), s.checkEndpoint)
		if err != nil {
			return nil, err
		}
		return resp, nil
	}
	ctx, cancel := within(req.Context(), s.life)
	defer cancel()
	resp, err := s.endpoint.send(req.WithContext(ctx), http.Header{"Accept": {"application/json, " + eventStream}})
	if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusNotFound {
		return nil, ErrExpired
	}
	if err != nil {
		return nil, err
	}
	drain(resp.Body, cancel)
	resp.Body = http.NoBody
	return resp, nil
}

// Send implements [Transport].
func (s *SSE) Send(ctx context.Context, m Message) error {
	err := s.conn.Write(ctx, m.Body)
	if err == io.EOF { //nolint:errorlint // a wrapped one is of a POST, which the server may have acted on
		<-s.done
		return Unsent(errStreamClosed)
	}
	return httpclient.WithoutURL(err)
}

// Close implements [Transport].
func (s *SSE) Close() {
	s.end()
	_ = s.conn.Close() // it has no error to give
	<-s.done
	s.screen.close()
}
