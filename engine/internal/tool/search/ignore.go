package search

import (
	"io/fs"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/gitignore"
)

// searchIgnoreFile lists what searches leave out although git does not. It applies to tracked files too.
const searchIgnoreFile = ".ignore"

// ignoreFiles returns the names of the files whose patterns a search honours.
func ignoreFiles() []string { return []string{".gitignore", searchIgnoreFile} }

// ignoresAbove returns the rules of the folders above dir.
func ignoresAbove(dir, home string) *gitignore.Rules {
	return gitignore.Above(dir, home, ignoreFiles()...)
}

// ignoresIn returns the rules for dir, which has these entries. A repository of its own starts afresh.
func ignoresIn(outer *gitignore.Rules, dir string, entries []fs.DirEntry, home string) *gitignore.Rules {
	rules := outer
	if hasEntry(entries, ".git") {
		rules = gitignore.Repository(dir, home)
	}
	for _, name := range ignoreFiles() {
		if hasEntry(entries, name) {
			rules = rules.With(dir, filepath.Join(dir, name))
		}
	}
	return rules
}

func hasEntry(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}
