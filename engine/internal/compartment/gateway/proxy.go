package gateway

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/httpclient"
)

const (
	// dialTimeout is how long one address of a host may take to answer.
	dialTimeout = 15 * time.Second
	// maxHead bounds a request's line and headers, in bytes.
	maxHead = 1 << 20
)

// Judge returns an error unless a connection may be made. It may wait for the user.
type Judge func(ctx context.Context, connection permission.Need) error

// refusal is an error of a Judge.
type refusal struct{ error }

// proxy is an HTTP proxy that takes one request on each connection.
type proxy struct {
	web   *httpclient.Transport
	judge Judge
}

// Proxy serves HTTP's CONNECT and plain requests. It goes on through the user's own proxy, if web has one.
func Proxy(listener net.Listener, web *httpclient.Transport, judge Judge) *Gate {
	return open(listener, proxy{web, judge}.serve)
}

func (p proxy) serve(ctx context.Context, near net.Conn) {
	limited := &io.LimitedReader{R: near, N: maxHead}
	reader := bufio.NewReader(limited)
	request, err := http.ReadRequest(reader)
	if err != nil {
		fail(near, http.StatusBadRequest, errors.New("this is an HTTP proxy, and that was no HTTP request"))
		return
	}
	limited.N = math.MaxInt64
	target := request.URL
	if request.Method == http.MethodConnect {
		target = &url.URL{Scheme: "https", Host: target.Host}
	}
	host, port, err := destination(target)
	if err != nil {
		fail(near, http.StatusBadRequest, err)
		return
	}
	via, err := p.web.Proxy(target)
	if err != nil {
		fail(near, http.StatusBadGateway, errors.New("the proxy that bulkhead's environment names is not a valid URL"))
		return
	}
	if via != nil && request.Method != http.MethodConnect { // many proxies refuse a tunnel to port 80
		err = p.relayRequest(ctx, near, request.WithContext(ctx), permission.Connection(host, port))
	} else {
		err = p.connect(ctx, near, reader, request, route{host, port, via})
	}
	if _, refused := errors.AsType[refusal](err); refused {
		fail(near, http.StatusForbidden, err)
	} else if err != nil {
		fail(near, http.StatusBadGateway, err)
	}
}

// destination refuses a host that is not a plain name or address, since the user may be shown it.
func destination(target *url.URL) (host string, port int, err error) {
	host = target.Hostname()
	number, err := strconv.ParseUint(cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme]), 10, 16)
	if err != nil || !permission.IsHost(host) {
		return "", 0, fmt.Errorf("%.100q is not a host and a port", target.Host)
	}
	return host, int(number), nil
}

func fail(near net.Conn, status int, err error) {
	body := "bulkhead's sandbox: " + err.Error() + "\n"
	response := http.Response{
		StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Close: true, ContentLength: int64(len(body)),
		Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: io.NopCloser(strings.NewReader(body)),
	}
	_ = response.Write(near) // the client may have gone
}

// route is where a connection goes. via is nil for a direct one.
type route struct {
	host string
	port int
	via  *url.URL
}

// connect opens a connection and joins the client to it. All that follows reaches only that address, whatever it says.
func (p proxy) connect(ctx context.Context, near net.Conn, reader *bufio.Reader, request *http.Request, to route) error {
	far, err := p.dial(ctx, to)
	if err != nil {
		return err
	}
	defer closeWith(ctx, far)()
	if request.Method == http.MethodConnect {
		_, err = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	} else {
		err = writeHead(far, request)
	}
	if err == nil {
		join(near, reader, far)
	}
	return err
}

// writeHead sends a request on without its body, which follows as it is. The server is asked to close afterwards, or the
// client would send its next request, which may be for another host, the same way.
func writeHead(far net.Conn, request *http.Request) error {
	header := request.Header
	header.Del("Proxy-Authorization")
	header.Del("Proxy-Connection")
	header.Set("Host", request.URL.Host)
	if header.Get("Upgrade") == "" {
		header.Set("Connection", "close")
	}
	if len(request.TransferEncoding) > 0 {
		header.Set("Transfer-Encoding", "chunked")
	}
	w := bufio.NewWriter(far)
	_, _ = fmt.Fprintf(w, "%s %s %s\r\n", request.Method, request.URL.RequestURI(), request.Proto)
	_ = header.Write(w)
	_, _ = w.WriteString("\r\n")
	return w.Flush() // it reports the errors above too
}

// relayRequest sends a plain request through the user's own proxy.
func (p proxy) relayRequest(ctx context.Context, near net.Conn, request *http.Request, connection permission.Need) error {
	if err := p.judge(ctx, connection); err != nil {
		return refusal{err}
	}
	request.RequestURI = ""
	request.Header.Del("Proxy-Authorization")
	response, err := p.web.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	response.Close = true
	_ = response.Write(near) // the client may have gone
	return nil
}

// dial judges the name before it looks it up, since a look-up can itself carry data out. It then connects to the very addresses
// that it has judged.
func (p proxy) dial(ctx context.Context, to route) (net.Conn, error) {
	named := permission.Connection(to.host, to.port)
	if err := p.judge(ctx, named); err != nil {
		return nil, refusal{err}
	}
	if named == permission.Connection(permission.Localhost, to.port) {
		return DialHost(ctx, to.port)
	}
	if to.via != nil {
		return p.web.Tunnel(ctx, to.via, named.Resource)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", to.host)
	for _, address := range addresses {
		if permission.IsPrivate(address) {
			if err := p.judge(ctx, permission.Connection(address.String(), to.port)); err != nil {
				return nil, refusal{err}
			}
		}
		var conn net.Conn
		conn, err = dialAddress(ctx, address, to.port)
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// DialHost connects to a port of the host's loopback.
func DialHost(ctx context.Context, port int) (net.Conn, error) {
	conn, err := dialAddress(ctx, netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
	if err == nil {
		return conn, nil
	}
	if conn, err := dialAddress(ctx, netip.IPv6Loopback(), port); err == nil {
		return conn, nil
	}
	return nil, err
}

func dialAddress(ctx context.Context, address netip.Addr, port int) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), strconv.Itoa(port)))
}
