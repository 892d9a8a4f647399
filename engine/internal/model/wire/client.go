package wire

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/budget"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/textfmt"
	"bulkhead/internal/version"
)

const (
	maxErrorBody = 64 << 10
	// maxIdle is how many connections to one server are kept.
	maxIdle = 8
)

// Client holds the connections of all conversations.
type Client struct {
	transport *httpclient.Transport
	bodies    *budget.Budget
}

// NewClient returns a client that takes its proxies and private certificate authorities from environ. A large event or
// list of models waits for its share of bodies.
func NewClient(environ []string, bodies *budget.Budget) *Client {
	base := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, a connection that died while the machine slept would swallow every retry.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: maxIdle,
		IdleConnTimeout:     90 * time.Second,
		WriteBufferSize:     32 << 10,
		// Compression makes some gateways hold events back.
		DisableCompression: true,
	}
	return &Client{transport: httpclient.New(base, environ), bodies: bodies}
}

// Close ends the connections that are idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// do sends a request, a GET if it has no body, and turns any status but 2xx into a *Fault.
func (c *Client) do(ctx context.Context, t *Target, url string, header http.Header, body Body) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, &model.Error{Message: fmt.Sprintf("The baseURL of provider %s is not a valid URL.", t.Provider)}
	}
	req.Header = header
	header.Set("User-Agent", "bulkhead/"+version.Number)
	if body != nil {
		req.Method = http.MethodPost
		body.attach(req)
	}
	response, err := exchange(&http.Client{Transport: t.Transport(c.transport), CheckRedirect: sameRequest}, req)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough without it
		return nil, responseFault(response, textfmt.WholeWords(text, maxErrorBody))
	}
	return response, nil
}

// exchange sends req again if a kept connection proves dead, which net/http does not do for a POST. llama.cpp closes
// the connection after each stream without saying that it will, and a quick next step gets there first.
func exchange(client *http.Client, req *http.Request) (*http.Response, error) {
	for try := 0; ; try++ {
		var kept atomic.Bool
		trace := &httptrace.ClientTrace{
			GetConn:              func(string) { kept.Store(false) },
			GotConn:              func(conn httptrace.GotConnInfo) { kept.Store(conn.Reused) },
			GotFirstResponseByte: func() { kept.Store(false) },
		}
		attempt := req.WithContext(httptrace.WithClientTrace(req.Context(), trace))
		if req.GetBody != nil {
			attempt.Body, _ = req.GetBody() // a Body is in memory
		}
		response, err := client.Do(attempt)
		if err == nil || !kept.Load() || try == maxIdle || req.Context().Err() != nil {
			return response, err
		}
	}
}

// sameRequest follows a redirect only if the key stays with the same server and the request stays whole.
func sameRequest(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method {
		return http.ErrUseLastResponse
	}
	return nil
}

// Fetch reads the JSON at url into out. It posts body, if there is one.
func Fetch[T any](ctx context.Context, c *Client, t *Target, url string, header http.Header, body Body, out *T) error {
	response, err := c.do(ctx, t, url, header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer budget.Body
	defer answer.Reset()
	if _, err := io.Copy(&answer, io.LimitReader(response.Body, MaxEvent)); err != nil {
		return err
	}
	data, release, err := c.bodies.Load(ctx, &answer)
	if err != nil {
		return err
	}
	defer release()
	if Decode(data, out) != nil {
		return &notEventsError{data}
	}
	return nil
}
