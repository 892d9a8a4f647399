// Package layout says what a confined program may do with each file, in terms that every kind of sandbox can be built from.
package layout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Access is what may be done at a path and below it.
type Access int

// The kinds of access, from the least to the most.
const (
	// Hidden fails with "permission denied".
	Hidden Access = iota
	// Blank is Hidden for a path whose readers cannot cope with that error. Where a sandbox can, it shows an empty file or folder.
	Blank
	Read
	Write
)

// Entry sets the access at a path that exists. The path is absolute and has no links.
type Entry struct {
	Path   string
	Access Access
	// Source, if set, is shown at Path in place of what is there. Only a sandbox with mounts can do that.
	Source string `json:",omitempty"`
	// Optional marks a restriction that a sandbox may leave out if it cannot enforce it.
	Optional bool `json:",omitempty"`
}

// Link is a symbolic link that lies where a layout conceals it, and is to be there all the same.
type Link struct{ Path, Target string }

// Layout lists entries, each before those that lie below it. The nearest entry at or above a path decides, and where there
// is none the path can be read.
type Layout []Entry

// New sorts entries, and drops those that change nothing. Of two for one path, the later counts.
func New(entries ...Entry) Layout {
	byPath := map[string]Entry{}
	for _, e := range entries {
		byPath[e.Path] = e
	}
	var l Layout
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		e := byPath[path]
		above := l.At(path)
		if e.Access != above.Access || e.Source != "" || above.Source != "" {
			l = append(l, e)
		}
	}
	return l
}

// At returns the entry that decides about path.
func (l Layout) At(path string) Entry {
	for _, e := range slices.Backward(l) {
		if Inside(e.Path, path) {
			return e
		}
	}
	return Entry{Path: "/", Access: Read}
}

// Above returns the entry that would decide about the path of the entry at index i, if that one were not there.
func (l Layout) Above(i int) Entry { return l[:i].At(l[i].Path) }

// Below returns the entries that lie below dir.
func (l Layout) Below(dir string) Layout {
	var below Layout
	for _, e := range l {
		if e.Path != dir && Inside(dir, e.Path) {
			below = append(below, e)
		}
	}
	return below
}

// Pinned returns the folders that must not be renamed, since that would move a restricted path out from under its entry.
func (l Layout) Pinned() []string {
	var folders []string
	for i, e := range l {
		above := l.Above(i)
		if above.Access != Write || above.Source != "" || e.Access == Write {
			continue
		}
		for dir := filepath.Dir(e.Path); dir != above.Path; dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// Inside reports whether path is dir or lies in it.
func Inside(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
