package engine

import (
	"context"
	"sync"
)

// lifetime keeps a session from closing under the work that is being done in it.
type lifetime struct {
	sessionID string
	ctx       context.Context // ends when closing begins
	done      chan struct{}   // closed when closing has finished

	mu     sync.Mutex // orders enter against stop; no other lock is taken while it is held
	cancel context.CancelFunc
	work   sync.WaitGroup
}

func newLifetime(sessionID string) *lifetime {
	l := &lifetime{sessionID: sessionID, done: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *lifetime) closing() bool { return l.ctx.Err() != nil }

// enter makes stop wait until the caller calls leave. What the caller does meanwhile must end with l.ctx.
func (l *lifetime) enter() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing() {
		return errSessionClosed(l.sessionID)
	}
	l.work.Add(1)
	return nil
}

func (l *lifetime) leave() { l.work.Done() }

// within is enter for work that may block: the context that it returns ends with ctx or with the session.
func (l *lifetime) within(ctx context.Context) (_ context.Context, leave func(), err error) {
	if err := l.enter(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(l.ctx, cancel)
	return ctx, func() {
		unlink()
		cancel()
		l.leave()
	}, nil
}

// stop cancels all work, refuses more, and waits until it has ended.
func (l *lifetime) stop() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.work.Wait()
}
