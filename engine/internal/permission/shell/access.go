package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// Op is what a command does to a file.
type Op int

// The operations. Write covers creating, changing and removing.
const (
	Read Op = iota
	Write
)

// File is a file that a command may open.
type File struct {
	Op Op
	// Path is absolute, with its links resolved, unless the field that holds the File says otherwise.
	Path string
	// Named is the absolute path that the command uses, where links make that differ from Path.
	Named string
}

// Access is a file that a command reads or changes, or a folder below which it does.
type Access struct {
	// File has an empty Path if the folder is not known, and may have a relative one in PowerShell.
	File File
	// Deep says that the command also works on what lies below the folder.
	Deep bool
	// Pattern, if set, limits the access to the absolute paths that match it.
	Pattern string
	// Anywhere says that the files that match Pattern may lie in any folder.
	Anywhere bool
	// Guess says that the command may well leave some of these files alone.
	Guess bool

	// source is set for a copy: it is the folder whose files will be below File afterwards.
	source string
	filter
}

// filter is what a program's options leave out of a folder.
type filter struct {
	only, not   []string
	skipsHidden bool
}

// OnDisk returns where to find, before the command runs, the file that will be at path. For a copy that is in the
// source.
func (a Access) OnDisk(path string) string {
	if a.source == "" {
		return path
	}
	rest, _ := fspath.Below(a.File.Path, path)
	return filepath.Join(a.source, rest)
}

// Excludes reports whether a touches neither path nor anything below it.
func (a Access) Excludes(path string) bool {
	if a.Pattern != "" {
		start, _, _ := strings.Cut(fspath.Fold(a.Pattern), "*")
		if slashed := fspath.Fold(filepath.ToSlash(path)); !strings.HasPrefix(slashed, start) && !strings.HasPrefix(start, slashed) {
			return true
		}
	}
	rest, _ := fspath.Below(a.File.Path, path)
	if rest == "" || !a.skipsHidden && len(a.not) == 0 {
		return false
	}
	names := strings.Split(rest, fspath.Separator)
	for i, name := range names {
		if a.skipsHidden && name[0] == '.' || fspath.MatchAnyName(a.not, name) || fspath.MatchAnyName(a.not, strings.Join(names[:i+1], "/")) {
			return true
		}
	}
	return false
}

// Includes reports whether a touches path, given that it does not exclude it.
func (a Access) Includes(path string, folder bool) bool {
	if folder && a.File.Op == Read {
		return false
	}
	chosen := func(pattern string) bool {
		return strings.Contains(pattern, "/") && fspath.Match("*"+pattern, filepath.ToSlash(path))
	}
	if len(a.only) > 0 && !fspath.MatchAnyName(a.only, filepath.Base(path)) && !slices.ContainsFunc(a.only, chosen) {
		return false
	}
	return a.Pattern == "" || fspath.Match(fspath.Fold(a.Pattern), fspath.Fold(filepath.ToSlash(path)))
}

// ResolveFile returns the File at an absolute path. It reports false if the path cannot be resolved, or if it means
// something else to the shell's process than to this one, as /proc/self does.
func ResolveFile(op Op, path string) (File, bool) {
	perProcess := false
	resolved, err := fspath.Trace(path, func(link string) { perProcess = perProcess || fspath.Inside("/proc", link) })
	file := File{Op: op, Path: resolved}
	if named := filepath.Clean(path); named != resolved {
		file.Named = named
	}
	return file, err == nil && !perProcess && !fspath.Inside("/dev/fd", resolved)
}
