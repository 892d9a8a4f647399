package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/internal/budget"
	"bulkhead/internal/httpclient"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"

	// deleteTimeout bounds the request that ends a session.
	deleteTimeout = time.Second
	// maxReopens is how often in a row a stream is opened again without progress.
	maxReopens = 5
	// stableStream is how long a silent stream must last to count as progress.
	stableStream = 10 * time.Second
)

var errHungUp = errors.New("the server hung up before it answered")

// Streamable is the Streamable HTTP transport.
type Streamable struct {
	endpoint  Endpoint
	sink      Sink
	life      context.Context
	end       context.CancelFunc
	listening sync.WaitGroup

	mu      sync.Mutex // guards the rest
	session string
	version string
	expired bool
}

// NewStreamable makes no request yet.
func NewStreamable(endpoint Endpoint, sink Sink) *Streamable {
	s := &Streamable{endpoint: endpoint, sink: sink}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// SetVersion names the revision of the protocol in every later request.
func (s *Streamable) SetVersion(version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = version
}

// header returns the session's headers, with more.
func (s *Streamable) header(more http.Header) http.Header {
	header := make(http.Header, len(more)+2)
	maps.Copy(header, more)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != "" {
		header.Set(sessionHeader, s.session)
	}
	if s.version != "" {
		header.Set(versionHeader, s.version)
	}
	return header
}

// Send implements [Transport].
func (s *Streamable) Send(ctx context.Context, m Message) error {
	ctx, cancel := within(ctx, s.life)
	defer cancel()
	p := &post{transport: s, message: m, screen: newScreen(ctx, s.endpoint.Bodies, m.Reply), at: cursor{retry: defaultRetry}}
	defer p.screen.close()
	err := p.run()
	if err != nil && p.screen.ctx.Err() != nil {
		err = context.Cause(p.screen.ctx)
	}
	if errors.Is(err, errAnswered) {
		return nil
	}
	return err
}

// post is the sending of one message. It is the http.RoundTripper of the SDK's connection for that message.
type post struct {
	transport *Streamable
	message   Message
	screen    *screen

	// Set by the POST.
	status int
	media  string

	// For resuming the stream. After the POST, only the SDK's reader uses these.
	at      cursor
	from    string // at.lastID when the stream was last opened
	opened  time.Time
	reopens int // since the last progress
}

func (p *post) run() error {
	transport := &mcp.StreamableClientTransport{
		Endpoint: p.transport.endpoint.URL.String(), HTTPClient: &http.Client{Transport: p},
		MaxEventSize: maxEventSize, MaxRetries: math.MaxInt32, // resume counts them
	}
	conn, err := transport.Connect(p.screen.ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Write(p.screen.ctx, p.message.Body); err != nil {
		return httpclient.WithoutURL(err)
	}
	for answered := p.message.Reply == nil; !answered; {
		answered, err = p.screen.deliverNext(conn)
		if err != nil {
			return errHungUp
		}
		if !answered && p.media != eventStream {
			return p.noAnswer()
		}
	}
	return nil
}

func (p *post) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet {
		resp, err := p.resume(req)
		if err != nil {
			p.screen.fail(err) // or the SDK would try again
		}
		return resp, err
	}
	s := p.transport
	resp, err := s.endpoint.send(req, s.header(p.message.Header))
	if err != nil {
		return nil, s.checkExpiry(err)
	}
	s.takeSession(resp.Header)
	p.status, p.media = resp.StatusCode, mediaType(resp)
	switch {
	case p.message.Reply == nil:
		drain(resp.Body, func() { p.screen.fail(nil) })
		resp.Body = http.NoBody
	case p.media == eventStream:
		err = p.screenEvents(resp)
	default:
		err = p.screenBody(resp)
	}
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// screenBody reads a body that should be one message, whatever type the server has given it.
func (p *post) screenBody(resp *http.Response) error {
	defer resp.Body.Close()
	var body budget.Body
	defer body.Reset()
	size, err := io.Copy(&body, io.LimitReader(resp.Body, MaxMessage+1))
	if err != nil {
		return fmt.Errorf("the answer broke off: %w", err)
	}
	if size > MaxMessage {
		return ErrTooLarge
	}
	data, release, err := p.screen.bodies.Load(p.screen.ctx, &body)
	if err != nil {
		return err
	}
	data = p.screen.admit(data, release)
	if data == nil {
		return p.noAnswer()
	}
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(data))
	return nil
}

func (p *post) screenEvents(resp *http.Response) (err error) {
	p.from, p.opened = p.at.lastID, time.Now()
	resp.Header.Set("Content-Type", eventStream)
	resp.Body, err = p.screen.events(resp.Body, &p.at, nil)
	return err
}

// noAnswer returns the outcome of a body that does not hold the answer.
func (p *post) noAnswer() error {
	if p.status == http.StatusAccepted {
		return errAnswered // on the listening stream
	}
	return fmt.Errorf("%w: it sent %q with no JSON-RPC answer in it", errNotMCP, p.media)
}

// resume makes the SDK's request for the rest of a stream that broke off.
func (p *post) resume(req *http.Request) (*http.Response, error) {
	if p.at.lastID != p.from || time.Since(p.opened) > stableStream {
		p.reopens = 0
	}
	if p.reopens == maxReopens {
		return nil, errHungUp
	}
	p.reopens++
	resp, err := p.transport.endpoint.openStream(req, p.transport.header(nil))
	if err != nil {
		// Not wrapped: even if this request was unsent, the POST was not.
		return nil, fmt.Errorf("%w, and then: %s", errHungUp, err.Error())
	}
	if err := p.screenEvents(resp); err != nil {
		return nil, err
	}
	return resp, nil
}

// takeSession notes the session's id, and hides it from the SDK, which would end the session when its connection closes.
func (s *Streamable) takeSession(header http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == "" {
		s.session = header.Get(sessionHeader)
	}
	header.Del(sessionHeader)
}

// checkExpiry turns the refusal of a forgotten session into ErrExpired. The protocol says 404, but the servers that follow
// the TypeScript SDK's example say 400. Some also answer 404 to a method that they lack, with JSON-RPC's code for that.
func (s *Streamable) checkExpiry(err error) error {
	status, ok := errors.AsType[*StatusError](err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !ok || s.session == "" {
		return err
	}
	if status.Code == http.StatusNotFound && !bytes.Contains(status.Body, []byte("-32601")) ||
		status.Code == http.StatusBadRequest && bytes.Contains(bytes.ToLower(status.Body), []byte("valid session")) {
		s.expired = true
		return ErrExpired
	}
	return err
}

// Close implements [Transport], and ends the session on the server.
func (s *Streamable) Close() {
	s.end()
	s.listening.Wait()
	s.mu.Lock()
	live := s.session != "" && !s.expired
	s.mu.Unlock()
	if !live {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), deleteTimeout)
	defer cancel()
	req := s.endpoint.newRequest(ctx, http.MethodDelete, "application/json, "+eventStream)
	if resp, err := s.endpoint.send(req, s.header(nil)); err == nil { //nolint:bodyclose // drain does
		drain(resp.Body, cancel)
	}
}
