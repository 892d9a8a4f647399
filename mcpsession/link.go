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

// link is a live connection, and what is known to be stale in its catalog.
type link struct {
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

// age says when a list is due to be fetched again unannounced.
type age struct {
	kind   client.Lists
	since  time.Time
	ttl    time.Duration
	failed bool
}

func (l *link) noteAge(method string, a age) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ages[method] = a
}

// expire marks as stale the lists that have outlived their TTL or could not be
// fetched. A TTL of 0 is what SDKs send unasked, so a subscription overrules it.
// It returns a channel if the tools are worth waiting for.
func (l *link) expire() (fresh <-chan struct{}) {
	subscribed := l.session.Subscribed()
	var due client.Lists
	l.mu.Lock()
	for method, a := range l.ages {
		if time.Since(a.since) >= max(a.ttl, minTTL) && (a.failed || a.ttl > 0 || a.kind&subscribed == 0) {
			due |= a.kind
			delete(l.ages, method) // so that it is asked for once
		}
	}
	l.mu.Unlock()
	if due != 0 {
		l.markStale(due)
	}
	if due&client.Tools == 0 {
		return nil
	}
	return l.freshness()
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
