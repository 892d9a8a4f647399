// Package checkout relates the worktrees of one git repository to each other. It reads git's files, and never starts git.
package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"bulkhead/internal/textfile"
)

// maxLinkFile bounds the files in which git keeps a path.
const maxLinkFile = 4 << 10

// Root returns the top of the work tree that dir lies in, or "".
func Root(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}

// InMain returns the path that dir has in its repository's main checkout, which is the same for all worktrees. Outside a
// linked worktree that is dir itself. dir must have its links resolved.
func InMain(dir string) string {
	root := Root(dir)
	main := mainOf(root)
	if main == "" {
		return dir
	}
	return filepath.Join(main, strings.TrimPrefix(dir, root))
}

// mainOf returns the main checkout of the linked worktree root, or "" if root is not one.
func mainOf(root string) string {
	_, repository := Linked(root)
	switch {
	case repository == "":
		return ""
	case filepath.Base(repository) == ".git":
		return filepath.Dir(repository)
	}
	// A bare repository has no main checkout. Its worktrees share a path that no checkout has.
	return filepath.Join(repository, ".git")
}

// Linked returns git's folder for the linked worktree root, and that of its repository. Both are "" if root is not one. Any
// folder can bring a .git file that names a repository, so that repository must name the folder in turn.
func Linked(root string) (own, repository string) {
	own = NamedBy(root)
	if own == "" || readLink(filepath.Join(own, "gitdir"), "") != filepath.Join(root, ".git") {
		return "", ""
	}
	// The repository is taken from where that folder lies. Its commondir file could name any.
	list := filepath.Dir(own)
	if filepath.Base(list) != "worktrees" {
		return "", ""
	}
	return own, filepath.Dir(list)
}

// NamedBy returns the folder that the .git file of root names, or "". Nothing vouches for it.
func NamedBy(root string) string {
	if root == "" {
		return ""
	}
	return readLink(filepath.Join(root, ".git"), "gitdir:")
}

// readLink returns the resolved path that follows prefix in a file, or "".
func readLink(file, prefix string) string {
	text, err := textfile.Read(file, maxLinkFile)
	target, found := strings.CutPrefix(text, prefix)
	if err != nil || !found {
		return ""
	}
	target = strings.TrimSpace(target)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil {
		return ""
	}
	return resolved
}
