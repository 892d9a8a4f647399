package mcpsession

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"bulkhead/mcpsession/internal/oauth"
)

// settleTime is how long after a server's start Settle stops waiting for it.
const settleTime = 10 * time.Second

// visible is the part of a server's state that a View shows. A catalog keeps its
// address until its content changes, so == compares everything.
type visible struct {
	status  Status
	pid     int
	problem string
	catalog *catalog
}

// state is a server at one moment.
type state struct {
	visible
	conn *connection // set while Connected
	// starting is set while a start is under way. The status is then Pending, but
	// for the retry of a transient failure: that shows as failed until it succeeds.
	starting       bool
	settleDeadline time.Time // when Settle stops waiting for the start
	// transient marks a failure that may pass, and is retried when next needed.
	transient bool
	hung      bool // that failure took longer than Settle would wait
}

func (s state) down() bool { return s.status == Failed || s.status == NeedsAuth }

// server is one definition being kept connected.
type server struct {
	*prepared
	host  *Host
	key   string
	log   *zap.Logger
	auth  *oauth.Client // nil unless it may use a stored token
	roots atomic.Pointer[[]string]
	// inherited holds the credentials in the environment that it last started from.
	inherited atomic.Pointer[secrets]

	// Guarded by host.mu.
	viewers map[*Scope]struct{}
	state   state
	run     *run // the latest; nil if it never started

	use      sync.Mutex // guards calls and lastUsed; taken before host.mu
	calls    int
	lastUsed time.Time
}

// newServer and the methods down to setRoots need host.mu.
func (h *Host) newServer(key string, e *entry) *server {
	srv := &server{
		prepared: e.prepared, host: h, key: key,
		log:     h.options.Log.WithLazy(zap.String("server", e.Name)),
		auth:    h.newAuthorizer(e.prepared),
		viewers: map[*Scope]struct{}{},
	}
	srv.roots.Store(new(e.owner.roots))
	srv.inherited.Store(new(secrets))
	h.servers[key] = srv
	return srv
}

// start gives a new server its first state, which the caller must publish, and starts it.
func (srv *server) start(after []<-chan struct{}) {
	if srv.problem != nil {
		srv.state = state{visible: visible{status: Failed, problem: srv.problem.Error()}}
		return
	}
	srv.state = pending(nil, "")
	srv.launch(after, srv.IdleTimeout > 0)
}

func pending(listed *catalog, problem string) state {
	return state{
		visible:        visible{status: Pending, catalog: listed, problem: problem},
		starting:       true,
		settleDeadline: time.Now().Add(settleTime),
	}
}

// restart replaces whatever connection the server has.
func (srv *server) restart() {
	if srv.problem == nil {
		srv.set(pending(srv.state.catalog, ""))
		srv.launch(nil, false)
	}
}

// retryTransient starts a server that is down for a reason that may have passed.
func (srv *server) retryTransient() {
	next := srv.state
	if !next.transient || next.starting || len(srv.viewers) == 0 {
		return
	}
	next.starting = true
	next.settleDeadline = time.Now()
	if !next.hung { // a dead host must not slow every turn
		next.settleDeadline = next.settleDeadline.Add(settleTime)
	}
	srv.set(next)
	srv.launch(nil, false)
}

// wake starts a server for a call, if it is idle or its failure was transient.
func (srv *server) wake() {
	if srv.state.status == Idle && len(srv.viewers) > 0 {
		srv.restart()
	}
	srv.retryTransient()
}

// launch begins a run once the previous one, and those in after, are gone.
func (srv *server) launch(after []<-chan struct{}, lazily bool) {
	after = append(after, srv.stop())
	r := &run{server: srv, listed: srv.state.catalog, done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	srv.run = r
	go func() {
		defer close(r.done)
		defer r.cancel()
		for _, gone := range after {
			<-gone
		}
		if lazily {
			if idle := r.startIdle(); idle {
				return
			}
		}
		r.supervise()
	}()
}

// stop ends the latest run. The channel is closed when all are gone.
func (srv *server) stop() <-chan struct{} {
	if srv.run == nil {
		gone := make(chan struct{})
		close(gone)
		return gone
	}
	srv.run.cancel()
	return srv.run.done
}

func (srv *server) set(next state) {
	srv.state = next
	for s := range srv.viewers {
		s.publishSnapshot(slices.Clone(s.now.Load().bindings))
	}
}

func (srv *server) setRoots(roots []string) {
	if old := srv.roots.Swap(&roots); !slices.Equal(*old, roots) && srv.state.conn != nil {
		srv.state.conn.session.RootsChanged()
	}
}

// catalogKey names the server's stored catalog. It covers the roots, since a catalog
// can depend on them.
// It is empty for a Dial, whose ID may mean another server in the next process.
func (srv *server) catalogKey() string {
	if srv.Transport == Custom {
		return ""
	}
	return srv.identity + "-" + srv.host.store.digest(append([]string{srv.Protocol}, *srv.roots.Load()...))
}

// beginCall keeps the server from going idle until release is called.
func (srv *server) beginCall() (release func()) {
	srv.use.Lock()
	defer srv.use.Unlock()
	srv.calls++
	return func() {
		srv.use.Lock()
		defer srv.use.Unlock()
		srv.calls--
		srv.lastUsed = time.Now()
	}
}
