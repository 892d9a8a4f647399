package undo

import (
	"context"
	"slices"
	"sync"
	"time"

	"bulkhead/engine/internal/activity"
	"bulkhead/engine/internal/git"
)

// closeGrace is how long closing waits for a command's changes to be recorded.
const closeGrace = 2 * time.Second

// Scope says which files are watched for the changes that a session's commands make.
type Scope struct {
	Folders []string
	// MayRead reports whether the session may read a file without asking. No other is copied.
	MayRead func(path string) bool
	// Rules is a fingerprint of MayRead. Scopes with the same fingerprint share their scans.
	Rules string
	Git   git.Runner
}

func (s Scope) resolved() (dirs []string) {
	for _, folder := range s.Folders {
		dir, _ := resolve(folder)
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Session keeps the recordings of one session and its subagents. It is safe for concurrent use.
type Session struct {
	store   *Store
	id, dir string

	ctx  context.Context // ends when closing has waited long enough
	stop context.CancelFunc
	work sync.WaitGroup

	mu       sync.Mutex // guards trackers and pending
	trackers []*tracker // kept between commands, so that each scan is a small one
	// pending has a channel for each command that has ended and is not recorded yet, which is closed when it is.
	pending []chan struct{}
}

// Session returns the recordings of the session that keeps its data in dir. The caller must call Close.
func (s *Store) Session(id, dir string) *Session {
	session := &Session{store: s, id: id, dir: dir}
	session.ctx, session.stop = context.WithCancel(context.Background())
	return session
}

// Close must come after the session's calls and jobs have ended.
func (s *Session) Close() {
	grace, cancel := context.WithTimeout(s.ctx, closeGrace)
	defer cancel()
	_ = s.Wait(grace) // what is cut short is reported by Undo
	s.stop()
	s.work.Wait()
	s.keep(nil)
}

// Prepare starts to scan a scope, and does not wait. It is for the time in which the model thinks.
func (s *Session) Prepare(scope Scope) {
	trackers := s.store.acquire(scope)
	for _, t := range trackers {
		t.Prepare()
	}
	s.keep(trackers)
	s.store.sweep()
}

// keep takes over trackers, in the place of those that the session had.
func (s *Session) keep(trackers []*tracker) {
	s.mu.Lock()
	old := s.trackers
	s.trackers = trackers
	s.mu.Unlock()
	s.store.release(old)
}

// Wait returns when the commands that have ended are recorded, or with ctx's error.
func (s *Session) Wait(ctx context.Context) error {
	s.mu.Lock()
	pending := slices.Clone(s.pending)
	s.mu.Unlock()
	for _, done := range pending {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// background runs the recording of a command, and returns a channel that is closed when that has ended.
func (s *Session) background(record func(context.Context)) <-chan struct{} {
	done := make(chan struct{})
	s.mu.Lock()
	s.pending = append(s.pending, done)
	s.mu.Unlock()
	s.work.Go(func() {
		record(s.ctx)
		s.mu.Lock()
		s.pending = slices.DeleteFunc(s.pending, func(other chan struct{}) bool { return other == done })
		s.mu.Unlock()
		close(done)
	})
	return done
}

// ServerCall tells other sessions that an MCP server may change files in folders, until end is called. What it changes is
// not recorded, but must not pass for the work of their commands.
func (s *Session) ServerCall(folders []string) (end func()) {
	return s.announce(activity.Server, Scope{Folders: folders}.resolved())
}

// announceJob does the same for a command that goes on after its call, until ended is closed.
func (s *Session) announceJob(paths []string, ended <-chan struct{}) {
	end := s.announce(activity.Job, paths)
	s.work.Go(func() {
		defer end()
		select {
		case <-ended:
		case <-s.ctx.Done():
		}
	})
}

func (s *Session) announce(kind activity.Kind, paths []string) (end func()) {
	a, err := s.store.board.Begin(activity.Claim{Session: s.id, Kind: kind, Paths: paths})
	if err != nil {
		return func() {} // where the data folder cannot be written, no other session records anything either
	}
	return a.EndUnobserved
}
