package undo

import (
	"context"
	"errors"

	"bulkhead/engine/internal/snapshot"
)

var errCloned = errors.New("it is a git repository, which undo does not remove")

// span is a stretch of time in which at least one of a turn's commands is running. Whenever one of them ends, the
// session's folders are compared with the last snapshot of them. A command that begins within a span takes no snapshot,
// since that could catch another half way, as between git stash and git stash pop.
type span struct {
	recorder *Recorder
	commands int
	claim    *claim
	folders  []*trackedFolder
	// taken is the recorder's time just before the last snapshots.
	taken int
}

// trackedFolder is one of the session's folders.
type trackedFolder struct {
	tracker *tracker
	release func()
	last    *snapshot.Snapshot
	err     error // why there is no last
}

// joinSpan counts a command in the running span, or begins one. It fails only if ctx ends.
func (r *Recorder) joinSpan(ctx context.Context, call Call) error {
	if err := r.spanLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.spanLock.Release(1)
	if r.span == nil {
		r.span = r.beginSpan(ctx, call)
	}
	r.span.commands++
	if err := ctx.Err(); err != nil {
		r.leaveSpan()
		return err
	}
	return nil
}

func (r *Recorder) beginSpan(ctx context.Context, call Call) *span {
	session, scope := r.session, *call.Command
	s := &span{recorder: r, claim: session.claim(call, scope.resolved()), taken: r.tick()}
	session.keep(session.store.acquire(scope))
	for _, t := range session.store.acquire(scope) {
		f := &trackedFolder{tracker: t, release: t.Hold()}
		f.last, f.err = t.Take(ctx)
		s.folders = append(s.folders, f)
	}
	s.claim.countRunning()
	return s
}

// leaveSpan ends the span with its last command. The caller holds spanLock.
func (r *Recorder) leaveSpan() {
	r.span.commands--
	if r.span.commands > 0 {
		return
	}
	r.span.claim.end()
	for _, f := range r.span.folders {
		f.release()
		r.session.store.release([]*tracker{f.tracker})
	}
	r.span = nil
}

// record finds what has changed in the folders since the last snapshots.
func (s *span) record(ctx context.Context, found *findings) {
	taken := s.recorder.tick()
	for _, f := range s.folders {
		s.compare(ctx, f, found)
	}
	end := s.recorder.tick()
	for i := range found.steps {
		found.steps[i].begin, found.steps[i].end = s.taken, end
	}
	s.taken = taken
	s.claim.report(found.touched, found.steps)
}

func (s *span) compare(ctx context.Context, f *trackedFolder, found *findings) {
	before := f.last
	if f.err == nil {
		f.last, f.err = f.tracker.Take(ctx)
	}
	if f.err != nil {
		found.note("What commands changed in %s was not recorded: %v.", f.tracker.key.dir, f.err)
		found.touched = append(found.touched, f.tracker.key.dir)
		return
	}
	diff := f.tracker.Diff(before, f.last)
	found.notes = append(found.notes, f.last.Notes...)
	found.touched = append(found.touched, diff.Touched...)
	for _, path := range diff.Cloned {
		found.steps = append(found.steps, step{change: change{Path: []byte(path), After: lost(errCloned)}})
	}
	for _, path := range diff.Removed {
		found.note("A command removed the git repository at %s. Its commits and branches were not recorded.", path)
	}
	found.steps = append(found.steps, s.steps(ctx, f.tracker, diff.Changes)...)
}

// steps makes steps of a folder's changes, and saves the earlier contents, which the tracker will soon let go.
func (s *span) steps(ctx context.Context, t *tracker, changes []snapshot.Change) (steps []step) {
	states := map[*snapshot.Version]state{}
	earlier := map[*snapshot.Version]string{} // the paths of the versions to save
	var unread []*snapshot.Version
	for _, c := range changes {
		if c.Before != nil {
			earlier[c.Before] = c.Path
			unread = append(unread, c.Before)
		}
		if c.After != nil && c.After.Hash != "" {
			states[c.After] = state{Mode: c.After.Mode, Hash: c.After.Hash}
		} else if c.After != nil {
			unread = append(unread, c.After)
		}
	}
	t.Read(ctx, unread, func(v *snapshot.Version, data []byte, err error) {
		states[v] = stateOf(v.Mode, data, err)
		if path, save := earlier[v]; save && err == nil {
			states[v] = s.recorder.keep(path, states[v], data, s.taken)
		}
	})
	for _, c := range changes {
		next := step{change: change{Path: []byte(c.Path), Base: []byte(c.Base), Before: states[c.Before], After: states[c.After]}}
		if c.MovedIn {
			next.Uncertain = "it was moved here from a place that is not recorded, and may be the only copy"
		}
		steps = append(steps, next)
	}
	return steps
}
