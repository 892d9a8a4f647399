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
	// freshTime is how long a call that changed the tools waits for the new list.
	freshTime = time.Second
)

// link is a live connection, and what is known to be stale in its catalog.
type link struct {
	session     *client.Session
	output      *client.Output
	staleSignal chan struct{}

	// Only the run uses these.
	lastListed time.Time
	lastPause  time.Duration

	mu    sync.Mutex // guards the rest
	stale client.Lists
	fresh chan struct{} // set while tools are stale or being listed; closed after
}

func (l *link) markStale(lists client.Lists) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale |= lists
	if lists&client.Tools != 0 && l.fresh == nil {
		l.fresh = make(chan struct{})
	}
	select {
	case l.staleSignal <- struct{}{}:
	default:
	}
}

// takeStale returns the lists to fetch. A change announced after it is fetched
// in the next round.
func (l *link) takeStale() client.Lists {
	l.mu.Lock()
	defer l.mu.Unlock()
	stale := l.stale
	l.stale = 0
	return stale
}

// markFresh releases those who wait for the tools, unless these are stale again.
func (l *link) markFresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fresh != nil && l.stale&client.Tools == 0 {
		close(l.fresh)
		l.fresh = nil
	}
}

// freshness returns nil if the listed tools are current.
func (l *link) freshness() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fresh
}

func (l *link) awaitFresh(ctx context.Context, fresh <-chan struct{}) {
	select {
	case <-fresh:
	case <-ctx.Done():
	case <-l.session.Done():
	case <-time.After(freshTime):
	}
}

// pause returns how long to wait before listing again.
func (l *link) pause() time.Duration {
	if time.Since(l.lastListed) > max(l.lastPause, minRelistPause) {
		l.lastPause = 0
	} else {
		l.lastPause = min(max(2*l.lastPause, minRelistPause), maxRelistPause)
	}
	return l.lastPause
}
