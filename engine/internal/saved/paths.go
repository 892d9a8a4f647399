package saved

import (
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
)

// An answer about a file of the repository is saved with a path that starts at its top, so that it holds in each worktree.

const relativeMark = "./"

// Relative returns grants in the form in which they are saved from the checkout whose top is root, which may be "".
func Relative(grants []permission.Grant, root string) []permission.Grant {
	grants = slices.Clone(grants)
	for i, g := range grants {
		rest, inside := fspath.Below(root, g.Resource)
		if root != "" && inside && g.MayNamePath() {
			grants[i].Resource = relativeMark + filepath.ToSlash(rest)
		}
	}
	return grants
}

// absolute is the reverse of Relative.
func absolute(grants []permission.Grant, root string) []permission.Grant {
	grants = slices.Clone(grants)
	for i, g := range grants {
		if root != "" && strings.HasPrefix(g.Resource, relativeMark) && g.MayNamePath() {
			grants[i].Resource = filepath.Join(root, g.Resource)
		}
	}
	return grants
}
