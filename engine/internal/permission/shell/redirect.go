package shell

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bulkhead/engine/internal/permission/fspath"
)

// Redirection is a file that the shell itself opens for a command.
type Redirection struct {
	File
	// Unresolved says that the file is not known before the command runs. Path is then the word as it was written.
	Unresolved bool
	// Guess marks a file that an unresolved redirection may turn out to open.
	Guess bool
}

// redirection is a redirection whose target is yet to be resolved. That waits until every cd of the script is known.
type redirection struct {
	target word
	op     Op
	// paths are the files that target is found to expand to. It may still expand to others.
	paths []string
}

// redirect notes the file that r opens, or returns the text that it feeds to its command.
func (c *collector) redirect(r *syntax.Redirect, in *scope) []word {
	if r.N != nil && !isNumber(r.N.Value) {
		c.add(in.of(r), &Command{Opaque: true}) // {name}>file sets a variable.
	}
	target := in.word(r.Word)
	if isInput(r) {
		in.input = nil
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		in.hasStdin = true
		return []word{in.document(r)}
	case syntax.WordHdoc:
		before := *in
		in.hasStdin = true
		in.input = func() []string { return strings.Fields(strings.Join(c.values([]word{target}, before), " ")) }
		return []word{target}
	case syntax.DplIn, syntax.DplOut:
		in.hasStdin = in.hasStdin || r.Op == syntax.DplIn
		if target.certain() && strings.Trim(strings.TrimSuffix(target.text, "-"), "0123456789") == "" {
			return nil
		}
		// Bash expands the word of >& twice.
		target.dynamic = target.dynamic || Quote(target.text) != target.text
	}
	if in.remote && target.text != "/dev/null" {
		c.add(in.of(r), &Command{Opaque: true}) // The file is on another machine.
		return nil
	}
	if isFileInput(r) {
		in.hasStdin, in.stdinFromFile = true, true
		c.redirections = append(c.redirections, redirection{target, Read, c.expandedPaths(target, *in)})
	}
	if r.Op != syntax.RdrIn || target.evaluates {
		c.redirections = append(c.redirections, redirection{target, Write, c.expandedPaths(target, *in)})
	}
	return nil
}

func (c *collector) expandedPaths(target word, in scope) []string {
	var paths []string
	for _, r := range c.expansions([]word{target}, in) {
		for _, w := range r.args {
			path := r.path(w.text)
			if !hasMarker(path) && !strings.HasPrefix(path, "/dev/") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// unresolved returns r as an unresolved redirection, followed by the files that it may turn out to open.
func (r redirection) unresolved() []Redirection {
	all := []Redirection{{File: File{Op: r.op, Path: r.target.source}, Unresolved: true}}
	for _, path := range r.paths {
		if file, ok := ResolveFile(r.op, path); ok {
			all = append(all, Redirection{File: file, Guess: true})
		}
	}
	return all
}

// resolveRedirection returns the files that r may open.
func (c *collector) resolveRedirection(r redirection) []Redirection {
	if !r.target.certain() {
		return r.unresolved()
	}
	// Opening /dev/stdout opens anew whatever file is behind it, which may be one that was opened for reading.
	reads := slices.ContainsFunc(c.redirections, func(r redirection) bool { return r.op == Read && r.target.text != "/dev/null" })
	if r.target.text == "/dev/null" || among(r.target.text, "/dev/stdout /dev/stderr") && !reads {
		return nil
	}
	if strings.HasPrefix(r.target.text, "/dev/tcp/") || strings.HasPrefix(r.target.text, "/dev/udp/") {
		r.op = Write
		return r.unresolved()
	}
	paths, sure := c.paths(r.target)
	var all []Redirection
	for _, path := range paths {
		file, ok := ResolveFile(r.op, path)
		sure = sure && ok
		if ok && !slices.Contains(all, Redirection{File: file}) {
			all = append(all, Redirection{File: file})
		}
	}
	if !sure {
		all = append(all, r.unresolved()...)
	}
	return all
}

// paths returns the absolute paths that w might stand for, and whether it can stand for no other.
func (c *collector) paths(w word) (paths []string, sure bool) {
	switch {
	case w.home:
		return []string{c.home + filepath.FromSlash(w.text[1:])}, c.home != ""
	case filepath.IsAbs(w.text):
		return []string{filepath.FromSlash(w.text)}, true
	case runtime.GOOS == "windows" && strings.HasPrefix(w.text, "/"):
		// Git Bash has its own table of mounts, of which only the drives can be guessed.
		if path := fspath.DrivePath(filepath.FromSlash(w.text)); len(filepath.VolumeName(path)) == len("C:") {
			return []string{path}, false
		}
		return nil, false
	}
	for _, dir := range c.dirs {
		paths = append(paths, fspath.Absolute(dir, "", w.text))
	}
	return paths, !c.dirUnknown
}
