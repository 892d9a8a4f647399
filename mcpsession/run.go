package mcpsession

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bulkhead/mcpsession/internal/client"
	"bulkhead/mcpsession/internal/wire"
)

const (
	// maxRestarts is how often a server is started again without once staying up
	// for stableTime.
	maxRestarts = 5
	stableTime  = time.Minute
	// briefSession is how long an HTTP session must last for its expiry not to
	// count as a restart.
	briefSession = 5 * time.Second
	// firstBackoff is the wait before a restart, and doubles with each.
	firstBackoff = 50 * time.Millisecond
	// maxProblem is how many bytes of a server's own words an error quotes.
	maxProblem = 2000
)

// run is one goroutine that keeps a server connected until it is stopped, goes
// idle or fails for good.
type run struct {
	*server
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	listed *catalog // the latest that the server gave, or that was remembered
}

// startIdle makes the server idle with its stored catalog, and reports whether there is one.
func (r *run) startIdle() bool {
	c := r.host.store.loadCatalog(r.catalogKey())
	if c != nil {
		r.publish(state{visible: visible{status: Idle, catalog: c}})
	}
	return c != nil
}

func (r *run) supervise() {
	for restarts := 0; r.ctx.Err() == nil; {
		output, began := client.NewOutput(r.log, r.mask), time.Now()
		conn, err := r.connect(output)
		if err == nil {
			err = r.serve(conn)
			if up := time.Since(began); up > stableTime || up > briefSession && errors.Is(err, wire.ErrExpired) {
				restarts = 0
			}
		}
		again := false
		if err != nil && r.ctx.Err() == nil {
			again = r.handleFailure(err, output, conn != nil, restarts, began)
		}
		if conn != nil {
			conn.session.Close()
		}
		if !again {
			return
		}
		_ = wire.Sleep(r.ctx, firstBackoff<<restarts) // the loop checks r.ctx
		restarts++
	}
}

// handleFailure publishes what an error means, and reports whether to start again.
func (r *run) handleFailure(err error, output *client.Output, wasUp bool, restarts int, began time.Time) (again bool) {
	next := state{visible: visible{status: Failed}, transient: r.Transport != Stdio, hung: !wasUp && time.Since(began) > settleTime}
	switch {
	case needsLogin(err):
		next.status, err = NeedsAuth, errors.New("it needs you to sign in")
	case wasUp && errors.Is(err, wire.ErrExpired) && restarts < maxRestarts: // routine, and no fault of the server's
		r.publish(pending(r.listed, ""))
		return true
	case restarts == maxRestarts:
		err = fmt.Errorf("it stopped %d times in a row and was not started again; the last time, %w", maxRestarts+1, err)
	case wasUp || restarts > 0 && r.Transport == Stdio:
		next, again = pending(r.listed, ""), true
	}
	next.problem = r.explain(err, output)
	r.log.Warn("MCP server is down", zap.String("cause", next.problem), zap.Bool("restarting", again))
	if !again && r.IdleTimeout > 0 { // otherwise later sessions would offer its stored tools, and not see that it fails
		r.host.store.deleteCatalogs(r.catalogKey())
	}
	r.publish(next)
	return again
}

// explain returns an error's text with secrets masked, and what the server last printed.
func (srv *server) explain(err error, output *client.Output) string {
	text := client.Clip(srv.mask(err.Error()), maxProblem)
	if output != nil {
		if tail := output.Tail(); tail != "" {
			text += ". Its last output:\n" + tail
		}
	}
	return text
}

// serve keeps a connection's catalog fresh. It returns nil if the server went
// idle or was stopped, and else why the connection ended.
func (r *run) serve(conn *connection) error {
	defer conn.markFresh()
	r.publishConnected(conn)
	if r.roots.Load() != conn.roots { // they changed while it was connecting
		conn.session.RootsChanged()
	}
	var idle, relist <-chan time.Time
	if r.IdleTimeout > 0 {
		idle = time.After(r.IdleTimeout)
	}
	for {
		select {
		case <-r.ctx.Done():
			return nil
		case <-conn.session.Done():
			return conn.session.Err()
		case <-idle:
			wait := r.idleIfUnused()
			if wait <= 0 {
				return nil
			}
			idle = time.After(wait)
		case <-conn.staleSignal:
			if relist == nil {
				relist = time.After(conn.pause())
			}
		case <-relist:
			relist = nil
			r.refresh(conn)
		}
	}
}

// publishConnected publishes the connection with the latest catalog.
func (r *run) publishConnected(conn *connection) {
	r.publish(state{visible: visible{status: Connected, pid: conn.session.PID, catalog: r.listed}, conn: conn})
	if r.IdleTimeout > 0 {
		r.host.store.saveCatalog(r.catalogKey(), r.listed, r.mask)
	}
}

// idleIfUnused makes the server idle if it has been unused for long enough, and returns 0.
// Otherwise it returns how long to wait before trying again.
func (r *run) idleIfUnused() time.Duration {
	r.use.Lock()
	defer r.use.Unlock()
	if r.calls > 0 {
		return max(r.IdleTimeout, firstBackoff)
	}
	if wait := r.IdleTimeout - time.Since(r.lastUsed); wait > 0 {
		return wait
	}
	r.publish(state{visible: visible{status: Idle, catalog: r.listed}})
	return 0
}

// publish sets the state, unless the run has been replaced or stopped.
func (r *run) publish(next state) {
	r.host.mu.Lock()
	defer r.host.mu.Unlock()
	if r.ctx.Err() == nil {
		r.set(next)
	}
}
