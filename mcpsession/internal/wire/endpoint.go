package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bulkhead/internal/budget"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/textfmt"
	"bulkhead/internal/version"
)

const (
	maxRedirects = 5
	maxRefusal   = 16 << 10 // bytes read of an error's body
	eventStream  = "text/event-stream"
	// drainTimeout is how long a response may take to end once nothing more is wanted from it.
	drainTimeout = 20 * time.Millisecond
)

// Endpoint is a remote server's address and the means to reach it.
type Endpoint struct {
	URL     *url.URL
	Headers map[string]string
	Via     http.RoundTripper
	// Bodies is what large messages wait for, once they have arrived.
	Bodies *budget.Budget
}

// StatusError is an HTTP answer that is not a success.
type StatusError struct {
	Code int
	Body []byte // its beginning
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden {
		text += " (check the credentials in its headers)"
	}
	if body := bytes.TrimSpace(e.Body); len(body) > 0 && body[0] != '<' { // a web page explains nothing
		text += ": " + string(body)
	}
	return text
}

// newRequest returns a request without a body.
func (e Endpoint) newRequest(ctx context.Context, method, accept string) *http.Request {
	req := &http.Request{Method: method, URL: e.URL, Header: http.Header{"Accept": {accept}}}
	return req.WithContext(ctx)
}

// send makes a request with the configured headers and with more. It returns a successful response or an error. Errors
// name the host and not the URL, which may hold a credential.
func (e Endpoint) send(original *http.Request, more http.Header) (*http.Response, error) {
	req := original.WithContext(original.Context())
	req.Header = http.Header{"User-Agent": {"bulkhead/" + version.Number}}
	for name, value := range e.Headers {
		req.Header.Set(name, value)
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	for name, values := range original.Header {
		if name != "Authorization" { // that comes from a password in the URL, which must not replace a configured header
			req.Header[name] = values
		}
	}
	maps.Copy(req.Header, more)
	resp, err := (&http.Client{Transport: e.Via, CheckRedirect: checkRedirect}).Do(req)
	if err != nil {
		return nil, explain(err, req.URL.Host)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // the status is what matters
		return nil, &StatusError{Code: resp.StatusCode, Body: textfmt.WholeWords(body, maxRefusal)}
	}
	return resp, nil
}

// drain reads a body to its end and closes it, so that the next request can use the same connection. After drainTimeout
// it calls cancel, which must end the body's request.
func drain(body io.ReadCloser, cancel func()) {
	timeout := time.AfterFunc(drainTimeout, cancel)
	defer timeout.Stop()
	_, _ = io.CopyN(io.Discard, body, readBuffer) // a failure costs only the connection
	_ = body.Close()
}

// explain names the host in the error of a request, and marks it as ErrUnsent if no connection was made.
func explain(err error, host string) error {
	err = httpclient.WithoutURL(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		if err.Error() != op.Error() { // it was another host, such as the one that renews a token
			return Unsent(err)
		}
		return Unsent(fmt.Errorf("cannot connect to %s: %w", host, op.Err))
	}
	return fmt.Errorf("%s: %w", host, err)
}

// checkRedirect keeps headers, tokens and arguments at the configured origin.
func checkRedirect(req *http.Request, via []*http.Request) error {
	switch first := via[0]; {
	case !sameOrigin(req.URL, first.URL):
		return fmt.Errorf("it redirects to another origin, %s://%s; if you trust that one, make it the server's URL", req.URL.Scheme, req.URL.Host)
	case req.Method != first.Method:
		return fmt.Errorf("it has moved to the path %s; correct the server's URL", req.URL.Path)
	case len(via) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		switch {
		case u.Port() != "":
			return u.Port()
		case u.Scheme == "https":
			return "443"
		}
		return "80"
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func mediaType(resp *http.Response) string {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")) // "" serves for a bad one
	return media
}

// openStream is send for a request that must be answered with events.
func (e Endpoint) openStream(req *http.Request, more http.Header) (*http.Response, error) {
	resp, err := e.send(req, more)
	if err != nil {
		return nil, err
	}
	if mediaType(resp) != eventStream {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("%w: it sent %q where an event stream was due", errNotMCP, mediaType(resp))
	}
	return resp, nil
}

var errNotMCP = errors.New("the URL does not seem to be an MCP server's")
