package httpapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine"
)

// idleCloser closes the sessions opened over HTTP that nobody has used for a while. A session is in use during a
// request that names it, while a turn of it is at work, and while one of its children is in use. A turn that waits for
// an answer is not at work: a host that has gone will never give one.
type idleCloser struct {
	timeout  time.Duration // not positive: never
	log      *zap.Logger
	watchers sync.WaitGroup

	mu     sync.Mutex // guards leases, and the users and timer of each
	leases map[string]*lease
}

// lease is the time that one session has left. Its timer runs while it has no users.
type lease struct {
	session *engine.Session
	parent  *lease
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	users   int
}

var errUnused = errors.New("the session went unused")

func newIdleCloser(timeout time.Duration, log *zap.Logger) *idleCloser {
	return &idleCloser{timeout: timeout, log: log, leases: map[string]*lease{}}
}

// watch starts the clock of a session that was just opened.
func (c *idleCloser) watch(s *engine.Session) {
	if c.timeout <= 0 {
		return
	}
	parentID, from := s.Info().ParentID, s.Attached()
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.leases[s.ID()]; old != nil {
		if old.session == s {
			return
		}
		old.cancel(nil)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	l := &lease{session: s, parent: c.leases[parentID], cancel: cancel}
	l.timer = time.AfterFunc(c.timeout, func() { cancel(errUnused) })
	c.leases[s.ID()] = l
	c.watchers.Go(func() {
		defer c.forget(l)
		c.followTurns(ctx, l, from)
		// An editor that has loaded the session since is the one to close it.
		if errors.Is(context.Cause(ctx), errUnused) && !s.Attended() {
			c.log.Info("closing an unused session", zap.String("session", s.ID()))
			if err := s.Close(); err != nil {
				c.log.Warn("cannot close an unused session", zap.String("session", s.ID()), zap.Error(err))
			}
		}
	})
}

// followTurns counts the session's turn as a user while it is at work, until the session closes or ctx ends.
func (c *idleCloser) followTurns(ctx context.Context, l *lease, from engine.Cursor) {
	running, counted := false, 0
	defer func() { c.use(l, -counted) }()
	for event, err := range l.session.Events(ctx, from) {
		if err != nil {
			return
		}
		switch event.Type {
		case engine.EventTurnStarted, engine.EventTurnEnded:
			running = event.Type == engine.EventTurnStarted
		case engine.EventRequest, engine.EventRequestEnded:
		default:
			continue
		}
		working := 0
		if running && len(l.session.Requests()) == 0 {
			working = 1
		}
		c.use(l, working-counted)
		counted = working
	}
}

// hold keeps a session open until release is called. An id that is not watched is ignored.
func (c *idleCloser) hold(id string) (release func()) {
	c.mu.Lock()
	l := c.leases[id]
	c.mu.Unlock()
	c.use(l, 1)
	return func() { c.use(l, -1) }
}

// use changes the number of users of l and of its ancestors, since a child closes with its parent.
func (c *idleCloser) use(l *lease, change int) {
	if change == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; l != nil; l = l.parent {
		l.users += change
		if l.users > 0 {
			l.timer.Stop()
		} else {
			l.timer.Reset(c.timeout)
		}
	}
}

func (c *idleCloser) forget(l *lease) {
	l.cancel(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	l.users++ // for good, so that no later release starts the timer again
	l.timer.Stop()
	if id := l.session.ID(); c.leases[id] == l {
		delete(c.leases, id)
	}
}

// stop ends the watching and leaves the sessions open. No handler may be running.
func (c *idleCloser) stop() {
	c.mu.Lock()
	for _, l := range c.leases {
		l.cancel(nil)
	}
	c.mu.Unlock()
	c.watchers.Wait()
}
