// Package httpclient applies the user's network set-up to every connection that bulkhead opens: to models, MCP servers,
// OAuth servers and the pages that fetch reads. The set-up is the proxies and the private certificate authorities that
// the environment names. Timeouts and pooling differ from one use to the next, so each caller brings its own.
package httpclient

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"golang.org/x/net/http/httpproxy"
)

// Transport is an http.RoundTripper that follows an environment's proxies and certificate authorities.
type Transport struct {
	env   environment
	proxy func(*url.URL) (*url.URL, error)
	base  *http.Transport

	// mu guards secure, which is made on first use because loading certificates costs time and memory.
	mu     sync.Mutex
	secure *http.Transport
}

// New returns a transport that is base with the set-up of environ, which has the form of os.Environ. Of two entries with
// one name, the last counts, as in os/exec. New takes base over.
func New(base *http.Transport, environ []string) *Transport {
	env := environment(environ)
	all := env.get("ALL_PROXY")
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(env.get("HTTP_PROXY"), all),
		HTTPSProxy: cmp.Or(env.get("HTTPS_PROXY"), all),
		NoProxy:    env.get("NO_PROXY"),
	}
	t := &Transport{env: env, proxy: proxies.ProxyFunc(), base: base}
	base.Proxy = func(r *http.Request) (*url.URL, error) { return t.proxy(r.URL) }
	return t
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	transport, err := t.transportFor(r.URL)
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	response, err := transport.RoundTrip(r)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w. For a private authority, set SSL_CERT_FILE or NODE_EXTRA_CA_CERTS to a readable PEM file", err)
	}
	return response, err
}

// CloseIdleConnections ends the connections that no request is using.
func (t *Transport) CloseIdleConnections() {
	t.base.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.secure != nil {
		t.secure.CloseIdleConnections()
	}
}

func (t *Transport) transportFor(u *url.URL) (*http.Transport, error) {
	if !t.usesTLS(u) {
		return t.base, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.secure != nil {
		return t.secure, nil
	}
	roots, err := loadRoots(t.env)
	if err != nil {
		return nil, err
	}
	t.secure = t.base.Clone()
	t.secure.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return t.secure, nil
}

func (t *Transport) usesTLS(u *url.URL) bool {
	proxy, _ := t.proxy(u) // the request itself reports a proxy that is not valid
	return u.Scheme == "https" || proxy != nil && proxy.Scheme == "https"
}

// WithoutURL strips the URL, which may hold a credential, from the error of a request.
func WithoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
