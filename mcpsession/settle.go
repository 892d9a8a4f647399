package mcpsession

import (
	"context"
	"sync"
	"time"
)

// Settle is for the start of a turn. It tries again the remote servers that are
// down, and waits for those that are starting, each for at most 10 s from its
// start. It has lists that expired fetched again, and gives their tools a second
// to arrive. It does not wake an idle server.
func (s *Scope) Settle(ctx context.Context) {
	var relisted sync.WaitGroup
	defer relisted.Wait()
	for _, b := range s.now.Load().bindings {
		if conn := b.state.conn; conn != nil {
			if fresh := conn.expire(); fresh != nil {
				relisted.Go(func() { conn.awaitFresh(ctx, fresh) })
			}
		}
		if b.state.transient {
			s.host.mu.Lock()
			b.server.retryTransient()
			s.host.mu.Unlock()
		}
	}
	// A server that keeps restarting must not renew the wait.
	limit := time.Now().Add(settleTime)
	for {
		now := s.now.Load()
		var wait time.Duration
		for _, b := range now.bindings {
			if b.state.starting {
				wait = max(wait, time.Until(b.state.settleDeadline))
			}
		}
		wait = min(wait, time.Until(limit))
		if wait <= 0 {
			return
		}
		select {
		case <-now.replaced:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// await returns once a snapshot satisfies done, or the scope has closed.
func (s *Scope) await(ctx context.Context, done func(*snapshot) bool) error {
	for {
		now := s.now.Load()
		if now.closed {
			return ErrClosed
		}
		if done(now) {
			return nil
		}
		select {
		case <-now.replaced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitStart returns once no server of that name is starting.
func (s *Scope) awaitStart(ctx context.Context, name string) error {
	return s.await(ctx, func(now *snapshot) bool {
		b, err := now.find(name)
		return err != nil || !b.state.starting
	})
}
