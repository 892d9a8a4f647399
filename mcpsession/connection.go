package mcpsession

import (
	"context"
	"sync"
	"time"

	"bulkhead/mcpsession/internal/client"
)

const (
	// A server that announces changes without a break is listed at growing
	// intervals, from minRelistPause up to maxRelistPause.
	minRelistPause = 10 * time.Millisecond
	maxRelistPause = 5 * time.Second
	// freshTime is how long a call that changed the tools, or a turn that finds
	// them expired, waits for the new list.
	freshTime = time.Second
	// minTTL is how long a list counts as fresh, whatever its server says.
	minTTL = 10 * time.Second
)

// connection is an open session with a server, and what is known to be stale in its catalog.
type connection struct {
	session     *client.Session
	output      *client.Output
	staleSignal chan struct{}
	roots       *[]string // as they were when it began to connect

	// Only the run uses these.
	lastListed time.Time
	lastPause  time.Duration

	mu    sync.Mutex // guards the rest
	stale client.Lists
	fresh chan struct{}  // set while tools are stale or being listed; closed after
	ages  map[string]age // by the method that lists
}

// age says when a list must be fetched again, even if the server announces no change.
type age struct {
	kind   client.Lists
	since  time.Time
	ttl    time.Duration
	failed bool
}

func (conn *connection) noteAge(method string, a age) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.ages[method] = a
}

// expire marks as stale the lists that have outlived their TTL or could not be
// fetched. Servers send a TTL of 0 by default, so that is ignored for a list whose
// changes a subscription reports. If the tools have expired, it returns a channel
// that is closed when they are listed again.
func (conn *connection) expire() (fresh <-chan struct{}) {
	subscribed := conn.session.Subscribed()
	var due client.Lists
	conn.mu.Lock()
	for method, a := range conn.ages {
		if time.Since(a.since) >= max(a.ttl, minTTL) && (a.failed || a.ttl > 0 || a.kind&subscribed == 0) {
			due |= a.kind
			delete(conn.ages, method) // so that it is asked for once
		}
	}
	conn.mu.Unlock()
	if due != 0 {
		conn.markStale(due)
	}
	if due&client.Tools == 0 {
		return nil
	}
	return conn.freshness()
}

func (conn *connection) markStale(lists client.Lists) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.stale |= lists
	if lists&client.Tools != 0 && conn.fresh == nil {
		conn.fresh = make(chan struct{})
	}
	select {
	case conn.staleSignal <- struct{}{}:
	default:
	}
}

// takeStale returns the lists to fetch. A change announced after it is fetched
// in the next round.
func (conn *connection) takeStale() client.Lists {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	stale := conn.stale
	conn.stale = 0
	return stale
}

// markFresh releases those who wait for the tools, unless these are stale again.
func (conn *connection) markFresh() {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.fresh != nil && conn.stale&client.Tools == 0 {
		close(conn.fresh)
		conn.fresh = nil
	}
}

// freshness returns nil if the listed tools are current, and otherwise a channel
// that is closed when they are.
func (conn *connection) freshness() <-chan struct{} {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	return conn.fresh
}

func (conn *connection) awaitFresh(ctx context.Context, fresh <-chan struct{}) {
	select {
	case <-fresh:
	case <-ctx.Done():
	case <-conn.session.Done():
	case <-time.After(freshTime):
	}
}

// pause returns how long to wait before listing again.
func (conn *connection) pause() time.Duration {
	if time.Since(conn.lastListed) > max(conn.lastPause, minRelistPause) {
		conn.lastPause = 0
	} else {
		conn.lastPause = min(max(2*conn.lastPause, minRelistPause), maxRelistPause)
	}
	return conn.lastPause
}
