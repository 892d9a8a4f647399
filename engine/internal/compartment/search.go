package compartment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
)

const (
	// maxFolders is how many folders are searched for the files that a rule with a wildcard restricts.
	maxFolders = 100_000
	// settleTime is how old a folder's last change must be before its time tells it from the next.
	settleTime = 2 * time.Second
)

// searcher finds the paths that rules with wildcards restrict. It reads a folder again only if that has changed.
type searcher struct {
	mu       sync.Mutex // guards all below
	key      string
	listings map[string]listing
}

// listing is what matters of one folder.
type listing struct {
	changed          time.Time
	matches, folders []string
}

func (s *searcher) find(r permission.Restriction) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.listings
	if s.key != r.Key {
		known = nil
	}
	s.key = r.Key
	s.listings = map[string]listing{}
	var found []string
	for _, root := range r.Roots {
		for queue := []string{fspath.ResolveOrClean(root)}; len(queue) > 0; queue = queue[1:] {
			dir := queue[0]
			if _, seen := s.listings[dir]; seen {
				continue
			}
			if len(s.listings) >= maxFolders {
				return nil, fmt.Errorf("a rule with a wildcard would have to be looked for in more than %d folders. Name the folder that it is about", maxFolders)
			}
			l := list(dir, known[dir], r.Matches)
			s.listings[dir] = l
			found = append(found, l.matches...)
			queue = append(queue, l.folders...)
		}
	}
	slices.Sort(found)
	return found, nil
}

func list(dir string, last listing, matches func(string) bool) listing {
	info, err := os.Lstat(dir)
	if err != nil {
		return listing{}
	}
	if info.ModTime().Equal(last.changed) {
		return last
	}
	var l listing
	if time.Since(info.ModTime()) > settleTime {
		l.changed = info.ModTime()
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case matches(path):
			l.matches = append(l.matches, path)
		case entry.IsDir() && entry.Name() != ".git":
			l.folders = append(l.folders, path)
		}
	}
	return l
}
