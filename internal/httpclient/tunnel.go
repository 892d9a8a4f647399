package httpclient

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// Proxy returns the proxy that the environment names for a URL, or nil.
func (t *Transport) Proxy(target *url.URL) (*url.URL, error) { return t.proxy(target) }

// Tunnel opens a TCP connection to an address by way of a proxy.
func (t *Transport) Tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	if via.Scheme != "http" && via.Scheme != "https" {
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := t.dialProxy(ctx, via)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if err := connectThrough(conn, via, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (t *Transport) dialProxy(ctx context.Context, via *url.URL) (net.Conn, error) {
	if via.Scheme == "http" {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	}
	roots, err := loadRoots(t.env)
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443")))
}

func connectThrough(conn net.Conn, via *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Reading byte by byte leaves what follows the answer in the connection.
	response, err := http.ReadResponse(bufio.NewReader(byteReader{conn}), request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy %s answered %s", via.Host, response.Status)
	}
	return nil
}

type byteReader struct{ conn net.Conn }

func (r byteReader) Read(p []byte) (int, error) { return r.conn.Read(p[:min(len(p), 1)]) }
