// Package gateway carries the connections that cross a compartment's wall: out through an HTTP proxy that judges each
// address, and either way through a relay for one port.
package gateway

import (
	"context"
	"io"
	"net"
	"sync"
)

// Gate serves one listener.
type Gate struct {
	// Port is where it listens.
	Port int

	stop    context.CancelFunc
	serving sync.WaitGroup
}

// open calls serve for each connection, with a context that ends at Close. It closes the connection afterwards.
func open(listener net.Listener, serve func(context.Context, net.Conn)) *Gate {
	ctx, stop := context.WithCancel(context.Background())
	g := &Gate{Port: listener.Addr().(*net.TCPAddr).Port, stop: stop}
	g.serving.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})
	g.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			g.serving.Go(func() {
				defer closeWith(ctx, conn)()
				serve(ctx, conn)
			})
		}
	})
	return g
}

// Close ends the listener and its connections, and waits for them.
func (g *Gate) Close() {
	g.stop()
	g.serving.Wait()
}

// closeWith closes conn when ctx ends, or when the returned function is called.
func closeWith(ctx context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// Relay joins each connection that arrives with one that dial makes.
func Relay(listener net.Listener, dial func(context.Context) (net.Conn, error)) *Gate {
	return open(listener, func(ctx context.Context, near net.Conn) {
		far, err := dial(ctx)
		if err != nil {
			return
		}
		defer closeWith(ctx, far)()
		join(near, near, far)
	})
}

// join copies both ways until both have ended. fromNear is near, with any bytes that were already read from it.
func join(near net.Conn, fromNear io.Reader, far net.Conn) {
	var sending sync.WaitGroup
	sending.Go(func() { forward(far, fromNear) })
	forward(near, far)
	sending.Wait()
}

// forward passes the end of its input on, so that a client which only waits for the answer still gets it.
func forward(to net.Conn, from io.Reader) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite()
	} else {
		_ = to.Close()
	}
}
