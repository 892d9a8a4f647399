package search

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/gitignore"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/tool"
)

// readAhead is how many of a folder's subfolders are listed while the one before them is walked.
const readAhead = 4

// file is a file that a walk found. rel is its path from the root, with slashes.
type file struct {
	path, rel string
	mode      fs.FileMode
}

// walker lists the files under a root. It follows no link, so all that it finds does lie there.
type walker struct {
	root   tool.Path
	home   string
	single bool
	scope
	allowed func(file) bool
	git     func() git.Runner
	tracked *trackedCache

	skipped skipLog
	listers sync.WaitGroup
}

// scope is which files under the root a call wants.
type scope struct {
	filter
	includeIgnored bool
	// onlyRegular leaves out links, pipes and devices.
	onlyRegular bool
}

// folder is a folder's entries, split into those to walk and those that are ignored. They may be read once ready is
// closed.
type folder struct {
	path, rel  string
	ignores    *gitignore.Rules
	repository *repository
	// onlyTracked marks a folder that git ignores, and that is walked for the files which it tracks nonetheless.
	onlyTracked bool

	entries []entry
	ignored []fs.DirEntry
	ready   chan struct{}
}

type entry struct {
	fs.DirEntry
	onlyTracked bool
}

// files yields the permitted files of the scope, in the order of their names.
func (w *walker) files(ctx context.Context) iter.Seq[file] {
	return func(yield func(file) bool) {
		if w.single {
			yield(file{path: w.root.Real})
			return
		}
		// A walk that ends early need not wait for git.
		ctx, cancel := context.WithCancel(ctx)
		defer w.listers.Wait()
		defer cancel()
		root := &folder{path: w.root.Real, ignores: ignoresAbove(w.root.Real, w.home)}
		if top := git.FindRoot(root.path); top != "" {
			root.repository = w.openRepository(ctx, top, root.path)
		}
		w.list(ctx, root)
		w.walk(ctx, root, yield)
	}
}

func (w *walker) list(ctx context.Context, dir *folder) {
	dir.ready = make(chan struct{})
	w.listers.Go(func() {
		defer close(dir.ready)
		entries, err := os.ReadDir(dir.path)
		if err != nil {
			w.skip(unreadable, file{dir.path, strings.TrimSuffix(dir.rel, "/"), fs.ModeDir}, true)
		}
		if hasEntry(entries, ".git") {
			dir.repository = w.openRepository(ctx, dir.path, dir.path)
			dir.onlyTracked = false
		}
		dir.ignores = ignoresIn(dir.ignores, dir.path, entries, w.home)
		for _, e := range entries {
			w.classify(dir, e)
		}
	})
}

// classify adds e to dir.entries or to dir.ignored.
func (w *walker) classify(dir *folder, e fs.DirEntry) {
	by := dir.ignores.IgnoredBy(dir.path, e.Name(), e.IsDir())
	switch {
	case isVersionControl(e.Name()):
		dir.ignored = append(dir.ignored, e)
	case w.includeIgnored || by == "" && !dir.onlyTracked:
		dir.entries = append(dir.entries, entry{e, false})
	case by != searchIgnoreFile && dir.repository.tracks(dir.child(e).path):
		dir.entries = append(dir.entries, entry{e, true})
	default:
		dir.ignored = append(dir.ignored, e)
	}
}

func isVersionControl(name string) bool {
	return name == ".git" || name == ".hg" || name == ".svn" || name == ".jj"
}

func (dir *folder) child(e fs.DirEntry) file {
	return file{path: strings.TrimSuffix(dir.path, separator) + separator + e.Name(), rel: dir.rel + e.Name(), mode: e.Type()}
}

const separator = string(filepath.Separator)

func (w *walker) walk(ctx context.Context, dir *folder, yield func(file) bool) bool {
	<-dir.ready
	for _, e := range dir.ignored {
		w.skipIgnored(dir.child(e))
	}
	var below []*folder
	descend := w.depth() == 0 || strings.Count(dir.rel, "/")+1 < w.depth()
	for _, e := range dir.entries {
		if e.IsDir() && descend {
			f := dir.child(e)
			below = append(below, &folder{path: f.path, rel: f.rel + "/", ignores: dir.ignores, repository: dir.repository, onlyTracked: e.onlyTracked})
		}
	}
	for _, e := range dir.entries {
		switch {
		case ctx.Err() != nil:
			return false
		case !e.IsDir():
			f := dir.child(e)
			admitted := w.admit(f)
			if !admitted {
				continue
			}
			if !yield(f) {
				return false
			}
		case descend:
			for _, next := range below[:min(len(below), readAhead)] {
				if next.ready == nil {
					w.list(ctx, next)
				}
			}
			if !w.walk(ctx, below[0], yield) {
				return false
			}
			below[0] = nil // Lets the walked folder be freed.
			below = below[1:]
		}
	}
	return true
}

// admit reports whether f is to be yielded, and notes why not if it is within the scope.
func (w *walker) admit(f file) bool {
	picked := w.picks(f.rel)
	isLink := f.mode&fs.ModeSymlink != 0
	switch {
	case !picked:
		// The name alone says whether it may be a folder: on Windows, a look at a link's target can reach another host.
		if isLink && path.Ext(f.rel) == "" && w.picksBelow(f.rel) {
			w.skip(link, f, w.mentions(f.rel))
		}
	case w.onlyRegular && isLink:
		w.skip(link, f, w.includesByName())
	case w.onlyRegular && !f.mode.IsRegular():
		w.skip(special, f, w.includesByName())
	case !w.allowed(f):
		w.skipped.add(withheld, f, true)
	default:
		return true
	}
	return false
}

// skipIgnored notes an entry that is ignored, if it is within the scope.
func (w *walker) skipIgnored(f file) {
	inNamedFolder := w.root.Short != "." && !strings.Contains(f.rel, "/")
	switch {
	case isVersionControl(path.Base(f.rel)):
		if w.mentions(f.rel) {
			w.skip(versionControl, f, true)
		}
	case f.mode.IsDir():
		if w.picksBelow(f.rel) {
			w.skip(ignored, f, inNamedFolder || w.mentions(f.rel))
		}
	case w.picks(f.rel):
		w.skip(ignored, f, inNamedFolder || w.includesByName())
	}
}

// skip notes that f is not searched. One that may not be read is only counted, whatever else is true of it.
func (w *walker) skip(why reason, f file, notable bool) {
	if !w.allowed(f) {
		why = withheld
	}
	w.skipped.add(why, f, notable)
}

// name is how the model is told of f, in a form that it can hand to read.
func (w *walker) name(f file) string {
	name := filepath.Join(w.root.Short, f.rel)
	if strings.HasPrefix(name, "~") {
		name = fspath.Absolute(".", "", name)
	}
	if f.mode.IsDir() {
		name += separator
	}
	return tool.OneLine(name)
}
