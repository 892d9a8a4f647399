package search

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/permission"
	"bulkhead/internal/textfile"
)

// maxIgnoreFile is the size of the largest ignore file that is honoured.
const maxIgnoreFile = 1 << 20

// ignoreFile is the patterns of one file, as gitignore(5) has them, and a chain of those that it overrides. The empty
// chain is nil.
type ignoreFile struct {
	dir      string
	patterns []ignorePattern
	outer    *ignoreFile
}

type ignorePattern struct {
	// names has a pattern for each name of a path from the file's folder, or if not anchored one for the last name.
	names                       []string
	anchored, negated, onlyDirs bool
}

func parseIgnore(text string) (patterns []ignorePattern) {
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		var p ignorePattern
		trimmed, p.negated = strings.CutPrefix(trimmed, "!")
		trimmed, p.onlyDirs = strings.CutSuffix(trimmed, "/")
		p.anchored = strings.Contains(trimmed, "/")
		p.names = strings.Split(strings.TrimPrefix(trimmed, "/"), "/")
		patterns = append(patterns, p)
	}
	return patterns
}

// with adds the file at path, if there is one, for what lies in dir.
func (f *ignoreFile) with(dir, path string) *ignoreFile {
	text, err := textfile.Read(path, maxIgnoreFile)
	if err != nil {
		return f
	}
	return &ignoreFile{dir: dir, patterns: parseIgnore(text), outer: f}
}

// enter returns the chain for dir, which has these entries. A repository of its own starts afresh.
func (f *ignoreFile) enter(dir string, entries []fs.DirEntry, home string) *ignoreFile {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") {
		f = repositoryIgnores(dir, home)
	}
	for _, name := range []string{".gitignore", ".ignore"} {
		if has(name) {
			f = f.with(dir, filepath.Join(dir, name))
		}
	}
	return f
}

// ignoresAbove returns the chain of the folders from the repository's root down to the one that holds dir. If they
// ignore dir itself it is empty, since whoever names such a folder wants what is in it.
func ignoresAbove(dir, home string) *ignoreFile {
	steps := []string{dir}
	for {
		at := steps[len(steps)-1]
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			break
		}
		if filepath.Dir(at) == at {
			return nil
		}
		steps = append(steps, filepath.Dir(at))
	}
	f := repositoryIgnores(steps[len(steps)-1], home)
	for i := len(steps) - 1; i > 0; i-- {
		at := steps[i]
		f = f.with(at, filepath.Join(at, ".gitignore")).with(at, filepath.Join(at, ".ignore"))
		if f.ignores(at, filepath.Base(steps[i-1]), true) {
			return nil
		}
	}
	return f
}

// repositoryIgnores returns the user's own patterns, and those in the repository's info/exclude.
func repositoryIgnores(root, home string) (f *ignoreFile) {
	dir := git.Dir(root)
	// A linked work tree shares these files with the main one.
	if common, err := textfile.Read(filepath.Join(dir, "commondir"), maxIgnoreFile); err == nil {
		dir = permission.Absolute(dir, "", strings.TrimSpace(common))
	}
	if home != "" {
		global := filepath.Join(home, ".config", "git", "ignore")
		for _, config := range []string{filepath.Join(home, ".config", "git", "config"), filepath.Join(home, ".gitconfig"), filepath.Join(dir, "config")} {
			if name := excludesFile(config); name != "" {
				global = permission.Absolute(root, home, name)
			}
		}
		f = f.with(root, global)
	}
	return f.with(root, filepath.Join(dir, "info", "exclude"))
}

func excludesFile(config string) (name string) {
	text, _ := textfile.Read(config, maxIgnoreFile)
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(key), "excludesFile") {
			name = strings.Trim(strings.TrimSpace(value), `"`)
		}
	}
	return name
}

// ignores reports whether the entry name of dir is ignored.
func (f *ignoreFile) ignores(dir, name string, isDir bool) bool {
	for ; f != nil; f = f.outer {
		var names []string
		for _, p := range slices.Backward(f.patterns) {
			if p.onlyDirs && !isDir {
				continue
			}
			if p.anchored && names == nil {
				names = append(strings.FieldsFunc(dir[len(f.dir):], func(r rune) bool { return r == filepath.Separator }), name)
			}
			if p.anchored && matchNames(p.names, names) || !p.anchored && matchName(p.names[0], name) {
				return !p.negated
			}
		}
	}
	return false
}
