package permission

import (
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// Checkouts are the tops of folders that hold copies of the same files, with their links resolved: first the worktree that
// a session works in, and then those that it comes from. What the user has said about a file holds for its copy in the
// first. What denies or asks holds for every copy.
type Checkouts []string

// Holds reports whether path lies in one of them.
func (c Checkouts) Holds(path string) bool {
	return len(c) > 0 && fspath.AnyInside(c, fspath.ResolveOrClean(path))
}

// InFirst returns the first's copy of path, or path itself if it lies in none of them.
func (c Checkouts) InFirst(path string) string {
	if !c.Holds(path) {
		return path
	}
	return c.copies(fspath.ResolveOrClean(path))[0]
}

// copies returns the path that a resolved one has in each checkout, or nil if it lies in none.
func (c Checkouts) copies(path string) (copies []string) {
	i := slices.IndexFunc(c, func(top string) bool { return fspath.Inside(top, path) })
	if i < 0 {
		return nil
	}
	rest, _ := fspath.Below(c[i], path)
	for _, top := range c {
		copies = append(copies, filepath.Join(top, rest))
	}
	return copies
}

// mirror returns the patterns of a rule with that effect, and after them those for the copies that it covers.
func (c Checkouts) mirror(patterns []pathPattern, effect rule.Effect) []pathPattern {
	all := slices.Clip(patterns)
	for _, pattern := range patterns {
		roots := c.copies(pattern.root)
		if effect == rule.Allow {
			roots = roots[:min(len(roots), 1)]
		}
		for _, root := range roots {
			if root != pattern.root {
				all = append(all, pathPattern{root: root, rest: pattern.rest})
			}
		}
	}
	return all
}

// originals returns the further paths whose grants of that effect cover path.
func (c Checkouts) originals(path string, effect rule.Effect) []string {
	if len(c) == 0 || effect == rule.Allow && !fspath.Inside(c[0], path) {
		return nil
	}
	return c.copies(path)
}
