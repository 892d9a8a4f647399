package snapshot

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bulkhead/engine/internal/git"
)

// tree is a git work tree at one moment. It is not changed once made.
type tree struct {
	root  string
	taken time.Time
	files map[string]*file
	// ignored has the ignored files and, with a final slash, folders. Nothing is known of their contents.
	ignored map[string]bool
	nested  []string // the roots of submodules and other repositories within
}

type file struct {
	name string // relative, with slashes
	sighting
	object string // what git's index has under this name
}

func (t *tree) path(name string) string { return filepath.Join(t.root, filepath.FromSlash(name)) }

// base returns the folder that must stay if path is removed. Git does not say which empty folders there were, so all
// go but the root and the session's own.
func (t *tree) base(path, sessionDir string) string {
	if len(sessionDir) > len(t.root) && strings.HasPrefix(path, sessionDir+string(filepath.Separator)) {
		return sessionDir
	}
	return t.root
}

// before looks at a work tree so that any file in it can be restored. last is an earlier look, or nil.
func (s *Store) before(ctx context.Context, root string, last *tree) (*tree, error) {
	var ignored []string
	var ignoredErr error
	var listing sync.WaitGroup
	listing.Go(func() {
		ignored, ignoredErr = s.git.list(ctx, root, s.limits.treeFiles, "--others", "--ignored", "--directory")
	})
	names, err := s.git.list(ctx, root, s.limits.treeFiles, "--cached", "--others")
	listing.Wait()
	if err == nil {
		err = ignoredErr
	}
	if err != nil {
		return nil, err
	}
	t, unknown := s.stat(root, names, last)
	t.ignored = ignoredSet(ignored)
	if len(unknown) > 0 {
		if err := s.git.borrow(ctx, root, unknown); err != nil {
			return nil, err
		}
	}
	s.fill(ctx, t, unknown)
	return t, context.Cause(ctx)
}

// ignoredSet drops the folders that git lists only because all that they hold, so far, is ignored.
func ignoredSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	for _, name := range names {
		for dir := path.Dir(path.Clean(name)); dir != path.Dir(dir); dir = path.Dir(dir) {
			delete(set, dir+"/")
		}
	}
	return set
}

func (t *tree) ignores(name string) bool {
	for i := range len(name) {
		if name[i] == '/' && t.ignored[name[:i+1]] {
			return true
		}
	}
	return t.ignored[name]
}

// stat returns the tree of the named files, and those of them whose content is not known from an earlier look.
func (s *Store) stat(root string, names []string, last *tree) (t *tree, unknown []*file) {
	t = &tree{root: root, taken: time.Now(), files: make(map[string]*file, len(names))}
	stamps, private := make([]stamp, len(names)), s.private()
	inParallel(len(names), func(i int) {
		path := t.path(names[i])
		if !slices.ContainsFunc(private, func(folder string) bool { return strings.HasPrefix(path, folder) }) {
			stamps[i] = stampOf(path)
		}
	})
	var earlier map[string]*file
	if last != nil {
		earlier = last.files
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, name := range names {
		st, old := stamps[i], earlier[name]
		switch {
		case st.mode.IsDir() && git.IsRoot(t.path(name)):
			t.nested = append(t.nested, t.path(name))
		case !st.isFile() || t.files[name] != nil:
		case old != nil && old.settled && old.stamp == st:
			t.files[name] = old
		default:
			f := &file{name: name, sighting: s.known[t.path(name)]}
			if f.stamp != st {
				f.sighting = sighting{stamp: st, settled: st.settled(t.taken)}
				unknown = append(unknown, f)
			}
			t.files[name] = f
		}
	}
	return t, unknown
}

var errBudget = errors.New("too many files, or too large ones, had to be copied at once")

// fill reads the files that still lack a state, the smallest first, and copies those that git does not have.
func (s *Store) fill(ctx context.Context, t *tree, files []*file) {
	files = slices.DeleteFunc(files, func(f *file) bool { return !f.state.absent() })
	slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(a.stamp.size, b.stamp.size) })
	var bytes, count atomic.Int64
	affordable := func(f *file) bool {
		return f.stamp.size > s.limits.file || // refused for a better reason
			count.Add(1) <= s.limits.scanFiles && bytes.Add(f.stamp.size) <= s.limits.scanBytes
	}
	inParallel(len(files), func(i int) {
		f := files[i]
		if ctx.Err() != nil {
			f.state, f.settled = state{Lost: context.Cause(ctx).Error()}, false
			return
		}
		if f.object == "" && !affordable(f) {
			f.state.Lost = errBudget.Error()
			return
		}
		data, err := s.read(t.path(f.name), f.stamp)
		if err == nil && f.object != "" {
			if f.loan = loanFor(f.object, data); f.loan != (loan{}) {
				f.state.Mode = f.stamp.mode
				return
			}
			if !affordable(f) {
				err = errBudget
			}
		}
		f.state = s.keep(f.stamp.mode, data, err)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range files {
		if f.settled {
			s.known[t.path(f.name)] = f.sighting
		}
	}
}

// after looks at the tree again, and reports each file that is not as it was.
func (s *Store) after(ctx context.Context, old *tree, changed func(path string, before, after state)) error {
	// Even if git can list nothing any more, the files that we knew can be looked at.
	listed, err := s.git.list(ctx, old.root, s.limits.treeFiles, "--cached", "--others")
	names := slices.DeleteFunc(listed, func(name string) bool { return old.files[name] != nil || old.ignores(name) })
	for name := range old.files {
		names = append(names, name)
	}
	now, unknown := s.stat(old.root, names, old)
	for _, f := range unknown {
		if before := old.files[f.name]; before != nil {
			f.object = before.loan.object // so that a file that was only touched is not copied
		}
	}
	s.fill(ctx, now, unknown)

	type pair struct{ before, after sighting }
	pairs := map[string]*pair{}
	var earlier, later []*sighting
	for _, name := range names {
		if before, after := old.files[name], now.files[name]; before != after && pairs[name] == nil {
			p := &pair{before.seen(), after.seen()}
			if p.before.same(p.after) {
				continue
			}
			pairs[name] = p
			earlier, later = append(earlier, &p.before), append(later, &p.after)
		}
	}
	s.redeem(ctx, old.root, append(earlier, later...))
	displaced := sync.OnceValue(func() bool {
		return old.lostIgnored() || slices.ContainsFunc(earlier, func(f *sighting) bool { return f.state.Lost != "" })
	})
	for name, p := range pairs {
		// A new file with an old date may have been moved here, and then removing it would lose the only copy.
		if p.before.state.absent() && p.after.stamp.mtime < old.taken.Add(-2*time.Second).UnixNano() && displaced() {
			p.before.state.Lost = "it may have been moved from a place that is not recorded"
		}
		if !p.before.same(p.after) {
			changed(old.path(name), p.before.state, p.after.state)
		}
	}
	return err
}

func (f *file) seen() sighting {
	if f == nil {
		return sighting{}
	}
	return f.sighting
}

// lostIgnored reports whether an ignored file has gone, or an ignored folder has gone or changed.
func (t *tree) lostIgnored() bool {
	for name := range t.ignored {
		if st := stampOf(t.path(name)); st == (stamp{}) || st.mode.IsDir() && !st.settled(t.taken) {
			return true
		}
	}
	return false
}

// inParallel calls f for each number below n, roughly in order.
func inParallel(n int, f func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8, (n+63)/64) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(n); i = next.Add(1) {
				f(int(i - 1))
			}
		})
	}
	workers.Wait()
}
