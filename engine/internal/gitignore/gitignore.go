// Package gitignore tells which files git ignores, without starting git. Searches and snapshots walk folders with it.
package gitignore

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/glob"
	"bulkhead/internal/textfile"

	"bulkhead/engine/internal/permission/fspath"
)

// MaxFile is the size of the largest ignore file that is honoured.
const MaxFile = 1 << 20

// Rules are the patterns of one file, as gitignore(5) has them, and a chain of those that it overrides. The empty chain
// is nil. Rules do not change once made.
type Rules struct {
	dir, name string
	patterns  []pattern
	outer     *Rules
}

type pattern struct {
	// glob is for the path from the file's folder if the pattern is anchored, and else for the last name.
	glob                        glob.Pattern
	anchored, negated, onlyDirs bool
}

func parse(text string) (patterns []pattern) {
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		var p pattern
		trimmed, p.negated = strings.CutPrefix(trimmed, "!")
		trimmed, p.onlyDirs = strings.CutSuffix(trimmed, "/")
		p.anchored = strings.Contains(trimmed, "/")
		p.glob = glob.New(strings.TrimPrefix(trimmed, "/"))
		patterns = append(patterns, p)
	}
	return patterns
}

// With adds the file at path, if there is one, for what lies in dir.
func (f *Rules) With(dir, path string) *Rules {
	text, err := textfile.Read(path, MaxFile)
	if err != nil {
		return f
	}
	return &Rules{dir: dir, name: filepath.Base(path), patterns: parse(text), outer: f}
}

// Above returns the chain of the files with these names, in the folders from the repository's root down to the one that
// holds dir. If they ignore dir itself, the chain is empty: someone who asks for an ignored folder wants to see its
// files.
func Above(dir, home string, names ...string) *Rules {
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
	f := Repository(steps[len(steps)-1], home)
	for i := len(steps) - 1; i > 0; i-- {
		at := steps[i]
		for _, name := range names {
			f = f.With(at, filepath.Join(at, name))
		}
		if f.Ignores(at, filepath.Base(steps[i-1]), true) {
			return nil
		}
	}
	return f
}

// Repository returns the user's own patterns, and those in the repository's info/exclude.
func Repository(root, home string) (f *Rules) {
	dir := git.Dir(root)
	// A linked work tree shares these files with the main one.
	if common, err := textfile.Read(filepath.Join(dir, "commondir"), MaxFile); err == nil {
		dir = fspath.Absolute(dir, "", strings.TrimSpace(common))
	}
	if home != "" {
		global := filepath.Join(home, ".config", "git", "ignore")
		for _, config := range []string{filepath.Join(home, ".config", "git", "config"), filepath.Join(home, ".gitconfig"), filepath.Join(dir, "config")} {
			if name := excludesFile(config); name != "" {
				global = fspath.Absolute(root, home, name)
			}
		}
		f = f.With(root, global)
	}
	return f.With(root, filepath.Join(dir, "info", "exclude"))
}

func excludesFile(config string) (name string) {
	text, _ := textfile.Read(config, MaxFile)
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(key), "excludesFile") {
			name = strings.Trim(strings.TrimSpace(value), `"`)
		}
	}
	return name
}

// Ignores reports whether the entry name of dir is ignored.
func (f *Rules) Ignores(dir, name string, isDir bool) bool {
	return f.IgnoredBy(dir, name, isDir) != ""
}

// IgnoredBy returns the name of the file that ignores the entry name of dir, or "" if it is not ignored.
func (f *Rules) IgnoredBy(dir, name string, isDir bool) string {
	for ; f != nil; f = f.outer {
		var relative string // made when first needed
		for _, p := range slices.Backward(f.patterns) {
			if p.onlyDirs && !isDir {
				continue
			}
			subject := name
			if p.anchored {
				if relative == "" {
					relative = strings.TrimLeft(filepath.ToSlash(dir[len(f.dir):])+"/"+name, "/")
				}
				subject = relative
			}
			if !p.glob.Match(subject) {
				continue
			}
			if p.negated {
				return ""
			}
			return f.name
		}
	}
	return ""
}

// Equal reports whether two chains have the same patterns for the same folders.
func (f *Rules) Equal(other *Rules) bool { return reflect.DeepEqual(f, other) }
