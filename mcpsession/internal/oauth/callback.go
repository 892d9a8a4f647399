package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"go.uber.org/zap"
)

// callback is the loopback server that the browser comes back to.
type callback struct {
	redirectURI string
	state       string
	path        string
	authority   *authority

	server  *http.Server
	serving sync.WaitGroup
	answer  chan answer // holds the first with the right state
}

type answer struct {
	code string
	err  error
}

// redirectFor returns the URL to come back to; its port is 0 if any will do. With a fixed port the host is localhost,
// because that is how clients made for other programs are registered.
func redirectFor(config Config) (*url.URL, error) {
	address := "http://127.0.0.1:0/callback"
	if config.CallbackPort != 0 {
		address = "http://localhost:" + strconv.Itoa(config.CallbackPort) + "/callback"
	}
	u, err := url.Parse(cmp.Or(config.RedirectURI, address))
	if err != nil || u.Scheme != "http" || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil, errors.New(`"redirect_uri" must be a loopback address like http://127.0.0.1:8976/callback`)
	}
	if u.Port() == "" {
		u.Host += ":" + strconv.Itoa(config.CallbackPort)
	}
	return u, nil
}

func listen(config Config, a *authority) (*callback, error) {
	u, err := redirectFor(config)
	if err != nil {
		return nil, err
	}
	host := strings.Replace(u.Hostname(), "localhost", "127.0.0.1", 1)
	first, err := net.Listen("tcp", net.JoinHostPort(host, u.Port()))
	if err != nil {
		return nil, fmt.Errorf(`cannot wait for the browser: %w; finish the other sign-in, or change "callback_port"`, err)
	}
	_, port, _ := net.SplitHostPort(first.Addr().String())
	u.Host = net.JoinHostPort(u.Hostname(), port)
	listeners := []net.Listener{first}
	if u.Hostname() == "localhost" { // a browser may try either family
		if second, err := net.Listen("tcp", net.JoinHostPort("::1", port)); err == nil {
			listeners = append(listeners, second)
		}
	}

	c := &callback{redirectURI: u.String(), state: rand.Text(), path: cmp.Or(u.Path, "/"), authority: a, answer: make(chan answer, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout, ErrorLog: zap.NewStdLog(zap.NewNop())}
	for _, l := range listeners {
		c.serving.Go(func() { _ = c.server.Serve(l) })
	}
	return c, nil
}

// ServeHTTP answers in plain text, so that nothing from the query can become markup.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	// Any page can send the browser here, so a request without our state must not end the wait.
	if r.URL.Path != c.path || subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) != 1 {
		http.Error(w, "This is not the sign-in that bulkhead is waiting for.", http.StatusBadRequest)
		return
	}
	a := c.parseAnswer(query)
	text, status := "You can close this tab and return to bulkhead.", http.StatusOK
	if a.err != nil {
		text, status = "The sign-in failed: "+a.err.Error(), http.StatusBadRequest
	}
	// The page is sent whole before the answer is handed over, since that closes the server.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
	select {
	case c.answer <- a:
	default:
	}
}

// parseAnswer checks the issuer first, as RFC 9207 asks: not even an error from another one may be shown.
func (c *callback) parseAnswer(query url.Values) answer {
	switch {
	case (query.Has("iss") || c.authority.AuthorizationResponseIssParameterSupported) && query.Get("iss") != c.authority.Issuer:
		return answer{err: errors.New("the answer did not come from the authorization server that was asked")}
	case query.Has("error"):
		return answer{err: errors.New("the authorization server answered: " + oneLine(strings.TrimSpace(query.Get("error")+" "+query.Get("error_description"))))}
	case query.Get("code") == "":
		return answer{err: errors.New("the authorization server's answer has no code")}
	}
	return answer{code: query.Get("code")}
}

func (c *callback) wait(ctx context.Context) (code string, err error) {
	select {
	case a := <-c.answer:
		return a.code, a.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *callback) close() {
	_ = c.server.Close()
	c.serving.Wait()
}
