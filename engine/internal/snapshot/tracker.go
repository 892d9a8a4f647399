package snapshot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/gitignore"
	"bulkhead/engine/internal/scratch"
)

// Limits bound what tracking a folder may cost.
type Limits struct {
	// Files is the most files and folders that are tracked.
	Files int
	// One scan copies at most CopiedFiles and CopiedBytes, and takes at most Time.
	CopiedFiles, CopiedBytes int64
	Time                     time.Duration
}

// DefaultLimits returns the limits that bulkhead runs with.
func DefaultLimits() Limits {
	return Limits{Files: 300_000, CopiedFiles: 20_000, CopiedBytes: 256 << 20, Time: 20 * time.Second}
}

// Options say what a Tracker tracks. Their paths have no links in them.
type Options struct {
	Dir, Home string
	// Private is a folder that is never looked into.
	Private string
	// MayRead reports whether a file may be read and copied.
	MayRead func(path string) bool
	Git     git.Runner
	// Copies holds the copies of all trackers, each in a folder that its Owner names.
	Copies string
	Owner  *scratch.Owner
	Limits Limits
}

var (
	// ErrNoRepository means that the folder is not tracked: without a repository, nothing tells source files from build
	// output.
	ErrNoRepository = errors.New("it is not in a git repository")
	errSlow         = errors.New("looking at it takes too long")
)

// Tracker tracks one folder for any number of callers. It is safe for concurrent use.
type Tracker struct {
	options Options
	copies  *copies
	wake    chan struct{}
	stop    context.CancelFunc
	done    chan struct{}

	// These belong to the goroutine that scans.
	watcher    *watcher
	repository string
	index      Stamp // of git's index when it was last read
	latest     *Snapshot
	tidied     *folder // the tree that the copies were last cut down to
	failure    error   // why the folder is not tried again

	mu    sync.Mutex // guards next and holds
	next  *request   // the scan that has been asked for, and has not begun
	holds int
}

// request is one scan, which serves all who asked before it began.
type request struct {
	// checkIndex has the scan look for files that git has begun to track.
	checkIndex bool
	done       chan struct{}
	snapshot   *Snapshot
	err        error
}

// NewTracker returns a Tracker that has not looked at its folder yet. The caller must call Close.
func NewTracker(o Options) *Tracker {
	ctx, stop := context.WithCancel(context.Background())
	t := &Tracker{
		options: o, copies: &copies{parent: o.Copies, owner: o.Owner},
		wake: make(chan struct{}, 1), stop: stop, done: make(chan struct{}),
	}
	go t.serve(ctx)
	return t
}

// Close ends a scan that is running, and removes the copies.
func (t *Tracker) Close() {
	t.stop()
	<-t.done
}

// Prepare starts a scan and does not wait for it, so that a later Take finds little to do.
func (t *Tracker) Prepare() { t.request(true) }

// Take returns the folder as it is now. If ctx ends first, it returns at once, and the scan goes on for the next caller.
func (t *Tracker) Take(ctx context.Context) (*Snapshot, error) {
	r := t.request(false)
	select {
	case <-r.done:
		return r.snapshot, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-t.done:
		return nil, context.Canceled
	}
}

// Hold keeps the contents of the snapshots that are taken from now on, until release is called.
func (t *Tracker) Hold() (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.holds--
		t.signal()
	}
}

func (t *Tracker) request(checkIndex bool) *request {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == nil {
		t.next = &request{done: make(chan struct{})}
	}
	t.next.checkIndex = t.next.checkIndex || checkIndex
	t.signal()
	return t.next
}

func (t *Tracker) signal() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// serve runs the scans, one at a time.
func (t *Tracker) serve(ctx context.Context) {
	defer close(t.done)
	defer t.forget()
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.wake:
		}
		t.mu.Lock()
		r := t.next
		t.next = nil
		t.mu.Unlock()
		if r != nil {
			r.snapshot, r.err = t.refresh(ctx, r.checkIndex)
			close(r.done)
		}
		t.pruneCopies()
	}
}

// pruneCopies removes the copies of earlier versions, once nobody holds those.
func (t *Tracker) pruneCopies() {
	t.mu.Lock()
	held := t.holds > 0
	t.mu.Unlock()
	if !held && t.latest != nil && t.latest.root != t.tidied {
		t.tidied = t.latest.root
		t.copies.retain(t.tidied)
	}
}

func (t *Tracker) forget() {
	if t.watcher != nil {
		t.watcher.close()
	}
	t.copies.close()
	t.watcher, t.latest, t.tidied = nil, nil, nil
}

// refresh brings the latest snapshot up to date. A folder that proves too costly is not tried again.
func (t *Tracker) refresh(ctx context.Context, checkIndex bool) (*Snapshot, error) {
	if t.failure != nil {
		return nil, t.failure
	}
	first := t.latest == nil
	if first {
		t.repository = git.FindRoot(t.options.Dir)
		if t.repository == "" {
			return nil, ErrNoRepository
		}
		t.watcher, t.latest = newWatcher(), &Snapshot{}
	}
	askGit := first || checkIndex && indexStamp(t.repository) != t.index
	if askGit {
		t.index = indexStamp(t.repository)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.options.Limits.Time, errSlow)
	defer cancel()
	linksChanged, err := t.scan(ctx, askGit, askGit)
	if err == nil && linksChanged {
		_, err = t.scan(ctx, true, false)
	}
	if err != nil {
		t.failure = err
		t.forget()
		return nil, err
	}
	return t.latest, nil
}

// scan replaces the latest snapshot. It reports whether a file has changed whose other names it may have missed.
func (t *Tracker) scan(ctx context.Context, deep, askGit bool) (linksChanged bool, err error) {
	s := &scan{Tracker: t, started: time.Now(), slots: make(chan struct{}, 2*workers()-1), indexes: map[string]*index{}}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	var overflowed bool
	s.changed, overflowed = t.watcher.changes()
	if !askGit {
		s.notes = slices.Clone(t.latest.Notes)
	}

	old, dir := t.latest.root, t.options.Dir
	at := place{path: dir, stamp: Stat(dir), repository: t.repository, rules: gitignore.Above(dir, t.options.Home, ".gitignore"), askGit: askGit}
	at.deep = deep || overflowed || old == nil || old.watch == 0 || !at.rules.Equal(old.above)
	root := s.visit(at, old)
	if root == nil && at.stamp != (Stamp{}) {
		s.fail(errors.New("it cannot be listed"))
	}
	if root != nil {
		s.checkCount(root.count)
	}
	s.fill()
	if s.ctx.Err() != nil {
		return false, context.Cause(s.ctx)
	}
	t.latest = &Snapshot{root: root, taken: s.started, Notes: s.notes}
	return !at.deep && slices.ContainsFunc(s.unknown, func(f unknownFile) bool { return f.stamp.linked }), nil
}
