package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bulkhead/engine/internal/git"
)

// Recorder records one turn. It is safe for concurrent use.
type Recorder struct {
	store *Store
	dir   string

	mu    sync.Mutex // guards the rest, and is held while files are looked at, but not while they are changed
	clock int        // counts the looks
	steps map[string][]step
	trees map[string]*tree // the latest look at each work tree
	notes []string
}

// step is what one call did to a file, and the looks between which it did so.
type step struct {
	change
	begin, end int
}

// look is how things stood before a call.
type look struct {
	time  int
	named map[string]sighting
	bases map[string]string
	trees []*tree
}

// Begin returns a Recorder for a turn in the folder dir.
func (s *Store) Begin(dir string) *Recorder {
	return &Recorder{store: s, dir: dir, steps: map[string][]step{}, trees: map[string]*tree{}}
}

// Around calls run, and records what it changes in paths and, for a command, anywhere in the git work tree but in
// ignored files. run is always called. Cancelling ctx cuts short the look before it, never the one after.
func (r *Recorder) Around(ctx context.Context, paths []string, command bool, run func()) {
	if len(paths) > 0 || command {
		before := r.lookBefore(ctx, paths, command)
		defer r.lookAfter(context.WithoutCancel(ctx), before)
	}
	run()
}

func (r *Recorder) lookBefore(ctx context.Context, paths []string, command bool) look {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	l := look{time: r.clock, named: map[string]sighting{}, bases: map[string]string{}}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.dir, path)
		}
		r.name(l, path)
	}
	if command {
		l.trees = r.workTrees(ctx)
	}
	return l
}

// name adds a file to a look. A write may replace a link or go through it, so its targets are added too.
func (r *Recorder) name(l look, path string) {
	dir, base := resolve(filepath.Dir(path))
	path = filepath.Join(dir, filepath.Base(path))
	if _, seen := l.named[path]; seen {
		return
	}
	l.named[path], l.bases[path] = r.store.sight(path), base
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		r.name(l, target)
	}
}

var errSlow = errors.New("looking at the repository takes too long")

func (r *Recorder) workTrees(ctx context.Context) (trees []*tree) {
	s := r.store
	dir, _ := resolve(r.dir)
	roots := []string{git.FindRoot(dir)}
	if roots[0] == "" {
		r.unrecorded(dir, errors.New("it is not in a git repository"))
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.limits.gitTime, errSlow)
	defer cancel()
	for i := 0; i < len(roots); i++ {
		if i == s.limits.repositories {
			r.note(fmt.Sprintf("What commands changed is recorded in only %d of the repositories within %s.", i, roots[0]))
			break
		}
		t, err := r.workTree(ctx, roots[i])
		if err != nil {
			r.unrecorded(roots[i], err)
			continue
		}
		r.trees[t.root] = t
		trees, roots = append(trees, t), append(roots, t.nested...)
	}
	return trees
}

// workTree looks at a work tree, unless that has proved too costly to do around every command.
func (r *Recorder) workTree(ctx context.Context, root string) (*tree, error) {
	s := r.store
	s.mu.Lock()
	err := s.tooLarge[root]
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	t, err := s.before(ctx, root, r.trees[root])
	if errors.Is(err, errTooMany) || errors.Is(err, errSlow) {
		s.mu.Lock()
		s.tooLarge[root] = err
		s.mu.Unlock()
	}
	return t, err
}

func (r *Recorder) lookAfter(ctx context.Context, l look) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	for path, before := range l.named {
		if after := r.store.sight(path); !before.same(after) {
			r.add(l, path, l.bases[path], before.state, after.state)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.store.limits.gitTime, errSlow)
	defer cancel()
	dir, _ := resolve(r.dir)
	for _, t := range l.trees {
		err := r.store.after(ctx, t, func(path string, before, after state) {
			if _, named := l.named[path]; !named {
				r.add(l, path, t.base(path, dir), before, after)
			}
		})
		if err != nil {
			r.note(fmt.Sprintf("Files that a command made in %s may not be recorded: %v.", t.root, err))
		}
	}
}

func (r *Recorder) add(l look, path, base string, before, after state) {
	c := change{Path: []byte(path), Base: []byte(base), Before: before, After: after}
	r.steps[path] = append(r.steps[path], step{c, l.time, r.clock})
}

// fold makes one change of a file's steps, which may overlap.
func fold(steps []step) change {
	slices.SortFunc(steps, func(a, b step) int { return a.begin - b.begin })
	whole := steps[0]
	for _, next := range steps[1:] {
		if next.begin > whole.end && next.Before != whole.After { // changed between two calls, and so not by us
			whole.Before, whole.Partial = next.Before, true
		}
		if next.end > whole.end {
			whole.After, whole.end = next.After, next.end
		}
	}
	return whole.change
}

func (r *Recorder) unrecorded(dir string, why error) {
	if !errors.Is(why, context.Canceled) { // a cancelled command does not start
		r.note(fmt.Sprintf("What commands changed in %s was not recorded: %v.", dir, why))
	}
}

func (r *Recorder) note(text string) {
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

// Changes returns what has been recorded so far.
func (r *Recorder) Changes() Changes {
	r.mu.Lock()
	defer r.mu.Unlock()
	var list []change
	for _, path := range slices.Sorted(maps.Keys(r.steps)) {
		if c := fold(r.steps[path]); c.Before != c.After || c.Before.Lost != "" {
			list = append(list, c)
		}
	}
	var changes Changes
	if len(list) > 0 {
		if hash, err := r.store.saveList(list); err == nil {
			changes.List = hash
		} else {
			r.note(fmt.Sprintf("The turn's file changes could not be recorded: %v.", err))
		}
	}
	changes.Notes = slices.Clone(r.notes)
	return changes
}
