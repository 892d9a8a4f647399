package mcpsession

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"bulkhead/internal/budget"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/proc"
)

// maxStartDelay is the longest that one start against a URL holds up the next.
const maxStartDelay = 500 * time.Millisecond

// Options configure a [Host].
type Options struct {
	// Environ is the whole environment that Stdio servers start from, as from
	// os.Environ. Nothing else is inherited. It also names the proxies and
	// certificate authorities for remote servers; where it names none, the
	// process's environment does.
	Environ []string
	// DataDir keeps OAuth tokens, remembered catalogs and the key of
	// ServerInfo.Identity. If it is empty, nothing is stored.
	DataDir string
	// Log takes what servers print and log, masked. It may be nil.
	Log *zap.Logger
	// Keeper lets the engine share one keeper process with its other children.
	// Other programs leave it nil, and the host has its own.
	Keeper *proc.Keeper
}

// Host holds what the scopes of one process share. It starts nothing until a
// scope has a server.
type Host struct {
	options   Options
	ownKeeper bool
	web       *http.Transport
	transport *httpclient.Transport // web, with the proxies and certificate authorities
	bodies    *budget.Budget        // for large messages over HTTP
	store     *store

	// mu guards what follows, and the marked fields of every Scope and server. It
	// is never held across I/O or a callback, and no View or running call needs it.
	mu        sync.Mutex
	closed    bool
	topScopes map[*Scope]struct{}
	servers   map[string]*server // by entry.key; each has at least one viewer
	starts    map[string]context.Context
	serial    int
}

// NewHost returns a host, which must be closed.
func NewHost(o Options) *Host {
	h := &Host{
		options:   o,
		bodies:    budget.ForBodies(),
		topScopes: map[*Scope]struct{}{},
		servers:   map[string]*server{},
		starts:    map[string]context.Context{},
		web: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSHandshakeTimeout: 15 * time.Second,
			IdleConnTimeout:     30 * time.Second,
			MaxIdleConnsPerHost: 16,
			ForceAttemptHTTP2:   true,
			// Without pings, a connection lost in a laptop's sleep would swallow
			// every request that is multiplexed onto it.
			HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
		},
	}
	h.transport = httpclient.New(h.web, slices.Concat(os.Environ(), o.Environ))
	if o.Log == nil {
		h.options.Log = zap.NewNop()
	}
	if o.Keeper == nil {
		h.options.Keeper, h.ownKeeper = proc.NewKeeper(), true
	}
	h.store = newStore(o.DataDir, h.options.Log)
	return h
}

// Close closes every scope, and returns when their servers are gone.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	scopes := slices.Collect(maps.Keys(h.topScopes))
	for _, s := range scopes {
		s.markClosed()
	}
	h.mu.Unlock()
	for _, s := range scopes {
		s.Close()
	}
	h.transport.CloseIdleConnections()
	if h.ownKeeper {
		h.options.Keeper.Close()
	}
}

// queueStart queues a start behind the others against the same URL, because some
// servers mishandle simultaneous handshakes. A place in the queue expires after
// maxStartDelay, so no start waits longer than that, however many hang before it.
func (h *Host) queueStart(ctx context.Context, url string) (done func()) {
	place, end := context.WithTimeout(ctx, maxStartDelay)
	h.mu.Lock()
	previous := h.starts[url]
	h.starts[url] = place
	h.mu.Unlock()
	if previous != nil {
		select {
		case <-previous.Done():
		case <-place.Done():
		}
	}
	return func() {
		end()
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.starts[url] == place {
			delete(h.starts, url)
		}
	}
}
