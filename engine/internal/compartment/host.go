package compartment

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/config"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox"
)

// Host holds what the compartments of one engine share. It is safe for concurrent use.
type Host struct {
	keeper *proc.Keeper
	paths  config.Paths
	env    config.Env
	web    *httpclient.Transport
	tier   func() (sandbox.Tier, error)

	stopSweep context.CancelFunc
	sweeping  sync.WaitGroup

	mu      sync.Mutex            // guards servers
	servers map[string]*serverLog // of those that have been confined, by identity
}

// NewHost returns a host, which must be closed after its compartments.
func NewHost(keeper *proc.Keeper, paths config.Paths, env config.Env) *Host {
	h := &Host{
		keeper: keeper, paths: paths, env: env, servers: map[string]*serverLog{},
		web: httpclient.New(&http.Transport{DisableKeepAlives: true, DisableCompression: true}, env),
	}
	ctx, stop := context.WithCancel(context.Background())
	h.stopSweep = stop
	h.tier = sync.OnceValues(func() (sandbox.Tier, error) {
		if err := os.MkdirAll(h.tempRoot(), 0o700); err != nil {
			return sandbox.Tier{}, err
		}
		h.sweeping.Go(func() { sweep(ctx, h.tempRoot(), h.cacheRoot()) })
		return sandbox.Probe(keeper, h.tempRoot())
	})
	return h
}

// Tier returns the tier that holds on this machine, or why there is none. The first call tries them.
func (h *Host) Tier() (sandbox.Tier, error) { return h.tier() }

// Close waits for the removal of old caches to stop.
func (h *Host) Close() {
	h.stopSweep()
	h.sweeping.Wait()
}

// Both lie in the data folder, which no compartment can read but for its own parts.
func (h *Host) tempRoot() string  { return filepath.Join(h.paths.Data, "tmp") }
func (h *Host) cacheRoot() string { return filepath.Join(h.paths.Data, "caches") }

// home returns the user's home folder without links, or "".
func (h *Host) home() string {
	if h.paths.Home == "" {
		return ""
	}
	return fspath.ResolveOrClean(h.paths.Home)
}
