package search

import (
	"path"
	"slices"
	"strings"

	"bulkhead/engine/internal/glob"
)

// filter picks the files that a glob matches, or with exclude those that it does not. The zero filter picks all.
type filter struct {
	globs   globSet
	exclude bool
}

func (f filter) includesByName() bool { return f.globs != nil && !f.exclude }

func (f filter) picks(rel string) bool { return f.globs == nil || f.globs.matches(rel) != f.exclude }

// picksBelow reports whether f may pick a file in the folder rel.
func (f filter) picksBelow(rel string) bool {
	if !f.includesByName() {
		return true
	}
	names := strings.Split(rel, "/")
	return slices.ContainsFunc(f.globs, func(a alternative) bool {
		for i, name := range names {
			if a.names[i] == "**" {
				return true
			}
			if i == len(a.names)-1 || !glob.New(a.names[i]).Match(name) {
				return false
			}
		}
		return true
	})
}

// mentions reports whether the glob names the last element of rel literally, as **/dist/*.js names dist.
func (f filter) mentions(rel string) bool {
	return f.includesByName() && slices.ContainsFunc(f.globs, func(a alternative) bool {
		return slices.Contains(a.names, path.Base(rel))
	})
}

// depth is how many names the longest picked path has, or 0 for any number.
func (f filter) depth() int {
	if !f.includesByName() {
		return 0
	}
	return f.globs.depth()
}
