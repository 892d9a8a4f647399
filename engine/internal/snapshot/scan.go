package snapshot

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bulkhead/engine/internal/gitignore"
	"bulkhead/internal/textfile"
)

// scan makes a folder's next tree from its last.
type scan struct {
	*Tracker
	ctx     context.Context
	fail    context.CancelCauseFunc
	started time.Time
	changed map[int]bool // the watches that have seen a change
	slots   chan struct{}
	listed  atomic.Int64

	mu      sync.Mutex // guards all below
	indexes map[string]*index
	unknown []unknownFile
	notes   []string
}

// unknownFile is a file whose content the scan has yet to find out.
type unknownFile struct {
	*file
	path, repository string
}

// place is what a folder takes over from the one that holds it.
type place struct {
	path       string
	stamp      Stamp
	repository string
	rules      *gitignore.Rules
	ignored    bool
	// deep has every folder below listed, whatever the watcher says.
	deep bool
	// askGit has the repository's index read, for the files that git tracks though they are ignored or not yet known.
	askGit bool
}

func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// visit returns the folder at a place as it is now: old itself, if nothing in it has changed. It returns nil for a
// folder that cannot be listed.
func (s *scan) visit(at place, old *folder) *folder {
	if old == nil || at.deep || old.watch == 0 || s.changed[old.watch] || old.linked ||
		at.stamp != old.stamp || at.ignored != old.ignored {
		return s.list(at, old)
	}
	now := old
	for i, sub := range old.folders {
		below := place{path: sub.path, stamp: sub.stamp, repository: old.repository, rules: old.rules, ignored: sub.ignored}
		visited := s.visit(below, sub)
		if visited == nil {
			return s.list(at, old)
		}
		if visited == sub {
			continue
		}
		if now == old {
			clone := *old
			clone.folders = slices.Clone(old.folders)
			now = &clone
		}
		now.folders[i] = visited
		now.count += visited.count - sub.count
	}
	return now
}

// list reads a folder from the disk, and visits its subfolders.
func (s *scan) list(at place, old *folder) *folder {
	if s.ctx.Err() != nil {
		return old // the scan has failed, and its tree is not used
	}
	now := &folder{path: at.path, stamp: at.stamp, repository: at.repository, above: at.rules, ignored: at.ignored}
	now.watch = s.watcher.add(at.path) // before the listing, so that no change falls between the two
	entries, err := readDir(at.path)
	if err != nil {
		return nil
	}
	below := s.enter(now, old, at, entries)

	var subfolders []place
	var unknown []unknownFile
	for _, entry := range entries {
		name, stamp := entry.Name(), stampOf(entry)
		below.path, below.stamp = filepath.Join(at.path, name), stamp
		below.ignored = now.ignored || s.ignores(now, name, entry.IsDir())
		switch {
		case !s.records(below, old.recorded(name)):
			now.files = append(now.files, &file{name: name, skipped: true})
		case entry.IsDir():
			subfolders = append(subfolders, below)
		default:
			f := old.file(name)
			if f == nil || !f.settled || f.stamp != stamp {
				f = s.newFile(name, stamp, f)
				unknown = append(unknown, unknownFile{f, below.path, now.repository})
			}
			now.files = append(now.files, f)
			now.linked = now.linked || stamp.linked
		}
	}
	s.add(len(subfolders), unknown)
	s.visitAll(now, old, subfolders)
	now.recount()
	return now
}

func readDir(path string) ([]fs.FileInfo, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(-1)
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// enter gives a folder its repository and its ignore rules, and returns what its entries take over.
func (s *scan) enter(now, old *folder, at place, entries []fs.FileInfo) (below place) {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return e.Name() == name })
	}
	now.rules = at.rules
	if has(".git") {
		now.repository, now.ignored = at.path, false
		now.rules = gitignore.Repository(at.path, s.options.Home)
	}
	if has(".gitignore") {
		now.rules = now.rules.With(at.path, filepath.Join(at.path, ".gitignore"))
	}
	// Under another watch, this is another folder with the old one's name.
	same := old != nil && now.watch != 0 && now.watch == old.watch && now.repository == old.repository
	return place{
		repository: now.repository, rules: now.rules,
		deep:   at.deep || !same || now.ignored != old.ignored || !now.rules.Equal(old.rules),
		askGit: at.askGit || now.isRepository() && !old.isRepository(),
	}
}

// ignores reports whether git ignores an entry. So are the hidden entries and application data of the home folder, which
// other programs change all the time.
func (s *scan) ignores(dir *folder, name string, isDir bool) bool {
	if dir.path == s.options.Home && (strings.HasPrefix(name, ".") || name == "Library" || name == "AppData") {
		return true
	}
	return dir.rules.Ignores(dir.path, name, isDir)
}

// records reports whether the entry at a place belongs in the tree. One that was in the last tree stays, so that a
// command that has a file ignored and then changes it can be undone.
func (s *scan) records(at place, wasRecorded bool) bool {
	ordinary := at.stamp.Mode.IsDir() || at.stamp.Mode.IsRegular() || at.stamp.isLink()
	switch {
	case !ordinary || filepath.Base(at.path) == ".git" || at.path == s.options.Private:
		return false
	case at.askGit:
		tracked := s.index(at.repository)
		return !at.ignored || wasRecorded || tracked.has(at.path)
	}
	return !at.ignored || wasRecorded
}

func (s *scan) newFile(name string, stamp Stamp, old *file) *file {
	f := &file{name: name, stamp: stamp, settled: stamp.Settled(s.started)}
	if old != nil {
		f.object = old.object // so that a file that was only touched is not copied
	}
	return f
}

// add takes in what a folder's listing has found, and ends a scan that finds too much.
func (s *scan) add(folders int, unknown []unknownFile) {
	s.checkCount(int(s.listed.Add(int64(folders + len(unknown)))))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unknown = append(s.unknown, unknown...)
}

func (s *scan) checkCount(count int) {
	if count > s.options.Limits.Files {
		s.fail(fmt.Errorf("it has too many files (over %d)", s.options.Limits.Files))
	}
}

// visitAll gives a folder its subfolders, which it visits side by side while there are free slots.
func (s *scan) visitAll(now, old *folder, places []place) {
	visited := make([]*folder, len(places))
	var visits sync.WaitGroup
	for i, at := range places {
		visit := func() { visited[i] = s.visit(at, old.folder(filepath.Base(at.path))) }
		select {
		case s.slots <- struct{}{}:
			visits.Go(func() {
				visit()
				<-s.slots
			})
		default:
			visit()
		}
	}
	visits.Wait()
	for i, sub := range visited {
		if sub != nil {
			now.folders = append(now.folders, sub)
		} else if _, err := os.Lstat(places[i].path); !textfile.Missing(err) {
			// The folder cannot be listed. Its files must not count as removed now, nor as new once it can be listed
			// again.
			now.files = append(now.files, &file{name: filepath.Base(places[i].path), skipped: true})
			slices.SortFunc(now.files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
		}
	}
}

func (s *scan) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
