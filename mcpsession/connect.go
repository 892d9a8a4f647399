package mcpsession

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"bulkhead/internal/proc"
	"bulkhead/mcpsession/internal/client"
	"bulkhead/mcpsession/internal/secret"
	"bulkhead/mcpsession/internal/wire"
)

// connect opens a connection and lists what it offers.
func (r *run) connect(output *client.Output) (*connection, error) {
	conn := &connection{output: output, staleSignal: make(chan struct{}, 1), ages: map[string]age{}, roots: r.roots.Load()}
	config := client.Config{
		Dial:   r.dialer(r.Transport),
		Fatal:  needsLogin,
		Roots:  func() []string { return *r.roots.Load() },
		Stale:  conn.markStale,
		Output: output,
		Log:    r.log,
	}
	switch r.Protocol {
	case ProtocolLegacy:
		config.Opening = client.Legacy
	case ProtocolAuto:
		config.Opening = client.Auto
	case Protocol20260728:
		config.Opening = client.Modern
	}
	if r.Transport == HTTP {
		config.Fallback = r.dialer(SSE)
	}
	var err error
	conn.session, err = r.open(config)
	if err != nil {
		return nil, err
	}
	if err := r.listFirst(conn); err != nil {
		conn.session.Close()
		return nil, err
	}
	return conn, nil
}

func (r *run) open(config client.Config) (*client.Session, error) {
	if r.remote() {
		defer r.host.queueStart(r.ctx, r.URL)()
	}
	late := fmt.Errorf(`it did not answer within %v of starting; check that it is an MCP server, or raise its "timeout.startup"`, r.Timeouts.Startup)
	ctx, cancel := context.WithTimeoutCause(r.ctx, r.Timeouts.Startup, late)
	defer cancel()
	session, err := client.Connect(ctx, config)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return session, err
}

func (srv *server) dialer(transport Transport) client.Dialer {
	return func(ctx context.Context, sink wire.Sink) (wire.Transport, error) {
		switch transport {
		case Stdio:
			if srv.confinement != nil {
				return srv.startConfined(sink)
			}
			return wire.StartStdio(srv.host.options.Keeper, srv.spec(), srv.Timeouts.Execution, sink)
		case HTTP:
			return wire.NewStreamable(srv.endpoint(), sink), nil
		case SSE:
			return wire.DialSSE(ctx, srv.endpoint(), sink)
		default:
			conn, err := srv.Dial(ctx)
			if err != nil {
				return nil, err
			}
			return wire.NewCustom(conn, sink), nil
		}
	}
}

func (srv *server) spec() proc.Spec {
	return proc.Spec{Command: srv.Command, Dir: srv.Dir, Env: slices.Concat(srv.variables())}
}

// variables returns the environment that the server inherits, and the entries that its definition adds.
func (srv *server) variables() (inherited, own []string) {
	inherited = srv.environ()
	srv.inherited.Store(new(secret.InEnvironment(inherited)))
	if filepath.IsAbs(srv.Dir) {
		own = append(own, "PWD="+srv.Dir) // ours would mislead a program that trusts it
	}
	for _, name := range slices.Sorted(maps.Keys(srv.Env)) {
		own = append(own, name+"="+srv.Env[name])
	}
	return inherited, own
}

func (srv *server) endpoint() wire.Endpoint {
	address, _ := url.Parse(srv.URL) // checked with the definition
	e := wire.Endpoint{URL: address, Headers: srv.Headers, Via: srv.host.transport, Bodies: srv.host.bodies}
	if srv.auth != nil {
		e.Via = srv.auth.Transport(e.Via)
	}
	return e
}
