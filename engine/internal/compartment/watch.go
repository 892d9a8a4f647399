package compartment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfile"
)

const (
	// watchDepth is how many levels of a guarded folder are compared.
	watchDepth = 2
	// maxCompared is the largest file that is compared by its content, in bytes. Any other goes by its size and time.
	maxCompared = 64 << 10
	// setAsideSuffix is added to the name of a file that must not take effect.
	setAsideSuffix = ".refused"
)

// watch notices changes to the guarded paths that a layout cannot protect: those that do not exist yet, links, and all of
// them in a tier that cannot restrict inside a folder.
type watch struct {
	draft  *draft
	search *searcher

	mu     sync.Mutex // guards states and matched
	states map[string]state
	// matched are the paths that a rule's pattern is known to match.
	matched []string
}

// state is a digest of what is at a path. It is zero for nothing.
type state [sha256.Size]byte

// newWatch takes the guarded paths that intended means to protect and enforced does not.
func newWatch(d *draft, search *searcher, intended, enforced layout.Layout) *watch {
	w := &watch{draft: d, search: search, states: map[string]state{}, matched: d.found}
	for _, path := range d.guarded {
		here := enforced.At(path)
		if here.Access != layout.Write || here.Source != "" {
			continue
		}
		opened := exists(path) && intended.At(fspath.ResolveOrClean(path)).Access == layout.Write
		if !opened {
			w.states[path] = stateOf(path)
		}
	}
	return w
}

// changes returns a sentence for each path that has changed since the last call.
func (w *watch) changes() (sentences []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(w.states)) {
		before := w.states[path]
		now := stateOf(path)
		switch {
		case now == before:
			continue
		case filepath.Base(path) == commonDirFile && before == (state{}) && os.Rename(path, path+setAsideSuffix) == nil:
			// Git never makes this file there itself, and would obey it at the editor's next look.
			sentences = append(sentences, fmt.Sprintf("%s was created, and has been renamed to %s.", path, commonDirFile+setAsideSuffix))
			continue
		case before == state{}:
			sentences = append(sentences, path+" was created.")
		default:
			sentences = append(sentences, path+" was changed.")
		}
		w.states[path] = now
	}
	return append(sentences, w.newMatches()...)
}

// newMatches returns a sentence for each new file that a rule's pattern denies editing. It needs w.mu.
func (w *watch) newMatches() (sentences []string) {
	found, err := w.search.find(w.draft.restriction)
	if err != nil {
		return nil // the next command cannot be confined, and says why
	}
	for _, path := range found {
		_, known := slices.BinarySearch(w.matched, path)
		if !known && len(sentences) < maxRefusals && w.draft.restricts(permission.Edit, path, "") == rule.Deny {
			sentences = append(sentences, path+" was created, although a rule denies editing it.")
		}
	}
	w.matched = found
	return sentences
}

func stateOf(path string) (s state) {
	if !exists(path) {
		return s
	}
	digest := sha256.New()
	describe(digest, path, watchDepth)
	return state(digest.Sum(nil))
}

func describe(w io.Writer, path string, depth int) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	target, _ := os.Readlink(path)
	_, _ = fmt.Fprintf(w, "%q %v %q\n", path, info.Mode(), target)
	switch {
	case info.IsDir() && depth > 0 && info.Name() != ".git":
		children, _ := os.ReadDir(path)
		for _, child := range children {
			describe(w, filepath.Join(path, child.Name()), depth-1)
		}
	case info.Mode().IsRegular() && info.Size() <= maxCompared:
		text, _ := textfile.Read(path, maxCompared)
		_, _ = fmt.Fprintf(w, "%d %q", info.Size(), text)
	case info.Mode().IsRegular():
		_, _ = fmt.Fprint(w, info.Size(), info.ModTime().UnixNano())
	}
}
