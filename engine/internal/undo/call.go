package undo

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// recordWait is how long a command's result waits for its changes to be recorded. The rest is done while the model thinks.
const recordWait = 100 * time.Millisecond

// Call says what a tool call may change.
type Call struct {
	// Files are the absolute paths that it names.
	Files []string
	// MayCopy reports whether one of those may be read.
	MayCopy func(path string) bool
	// Command is set if it runs a command, and Anywhere if that may change more than Files.
	Command  *Scope
	Anywhere bool
	// Failed is given the reason if the record cannot be written. That may be after End has returned.
	Failed func(error)
}

// Outcome is what a call knows of its own changes.
type Outcome struct {
	// Unsaved has, by path, what the editor held of a file that the call then saved. That is the user's work, so undo goes
	// back to it and not to what the disk had.
	Unsaved map[string][]byte
	// Running, if not nil, is closed when a command that goes on after the call has ended.
	Running <-chan struct{}
}

// Recording is a call that is being recorded.
type Recording struct {
	recorder *Recorder
	call     Call
	begin    int
	named    []*namedFile
	claim    *claim // to the named files
	findings
}

// Begin looks at what a call may change. The caller then runs the call, and must call End. Begin fails only if ctx ends.
func (r *Recorder) Begin(ctx context.Context, call Call) (*Recording, error) {
	// An earlier command's scan, if still running, would take this call's changes for that command's.
	if err := r.session.Wait(ctx); err != nil {
		return nil, err
	}
	if call.Anywhere {
		if err := r.joinSpan(ctx, call); err != nil {
			return nil, err
		}
	}
	rec := &Recording{recorder: r, call: call, begin: r.tick(), named: nameFiles(call.Files)}
	var paths []string
	for _, f := range rec.named {
		paths = append(paths, f.path)
	}
	rec.claim = r.session.claim(call, paths)

	var start entry
	if call.Command != nil {
		start.Commands = 1
		rec.named = rec.within(call.Command.resolved(), rec.named)
	}
	for _, f := range rec.named {
		f.readBefore(call.MayCopy)
	}
	rec.write(nil, start)
	return rec, nil
}

// within returns those of a command's files that are in the session's folders, and notes the others.
func (rec *Recording) within(folders []string, named []*namedFile) (within []*namedFile) {
	for _, f := range named {
		if slices.ContainsFunc(folders, func(dir string) bool { return isBelow(dir, f.path) }) {
			within = append(within, f)
		} else {
			rec.note("What a command wrote to %s was not recorded: it is outside the session's folders.", f.path)
			rec.touched = append(rec.touched, f.path)
		}
	}
	return within
}

// End records what the call has changed. For a command it waits only a moment, and not at all once ctx has ended: the
// recording then goes on, and Session.Wait waits for it.
func (rec *Recording) End(ctx context.Context, outcome Outcome) {
	session := rec.recorder.session
	if rec.call.Command == nil {
		rec.recordNamed(outcome.Unsaved)
		rec.write(rec.steps, entry{Notes: rec.notes})
		session.store.sweep()
		return
	}
	if outcome.Running != nil {
		session.announceJob(slices.Concat(rec.call.Command.resolved(), rec.claim.paths), outcome.Running)
		rec.note("What a background job changed after its first moments was not recorded.")
	}
	select {
	case <-session.background(rec.endCommand):
	case <-ctx.Done():
	case <-time.After(recordWait):
	}
}

// endCommand records a command's changes. ctx ends if the session closes first.
func (rec *Recording) endCommand(ctx context.Context) {
	r := rec.recorder
	_ = r.spanLock.Acquire(context.WithoutCancel(ctx), 1) // whoever holds it stops with the session too
	defer r.spanLock.Release(1)
	if rec.call.Anywhere {
		r.span.record(ctx, &rec.findings)
		r.leaveSpan()
	}
	rec.recordNamed(nil)
	if ctx.Err() == nil { // otherwise the log goes on saying that a command was running
		rec.write(rec.steps, entry{Notes: rec.notes, Commands: -1})
	}
	r.session.store.sweep()
}

func (rec *Recording) write(steps []step, e entry) {
	if err := rec.recorder.add(steps, e); err != nil {
		rec.call.Failed(err)
	}
}

// findings are what a look at the files after a call has found.
type findings struct {
	steps []step
	// touched has the files and folders that the call may have written to, with or without a step.
	touched []string
	notes   []string
}

func (f *findings) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}
