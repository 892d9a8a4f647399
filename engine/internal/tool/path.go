package tool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
)

// Path is a path that a model gave, resolved.
type Path struct {
	// Real has no links. It is what gets judged, and opened.
	Real string
	// Shown is the same file as the editor knows it: absolute, but through the links that were named.
	Shown string
	// Short is Shown for messages, relative to the session's folder if it lies there.
	Short string
	// Lookalike says that the path given does not exist, and that this one differs from it in what cannot be seen.
	Lookalike bool
	// Ambiguous says that the path does not exist, and that several existing paths look like it.
	Ambiguous bool

	given string
}

// Resolve finds the file that name stands for, which need not exist. Where a file or folder is missing and just one
// looks the same, that one is meant.
func (w *Workspace) Resolve(name string) (Path, error) {
	p, err := w.ResolveExactly(name)
	if err != nil {
		return Path{}, err
	}
	found, ambiguous := MatchLookalikes(p.given)
	if found != p.given {
		p, err = w.ResolveExactly(found)
		p.Lookalike = true
	}
	p.Ambiguous = ambiguous
	return p, err
}

// ResolveExactly is Resolve without the search for a name that looks the same.
func (w *Workspace) ResolveExactly(name string) (Path, error) {
	if name == "" {
		return Path{}, errors.New(`"path" is required`)
	}
	p := Path{given: fspath.Absolute(w.Dir, w.Home, Unescape(name))}
	if w.Outside != nil {
		p.given = w.Outside(p.given)
	}
	if runtime.GOOS == "windows" && strings.Contains(p.given[len(filepath.VolumeName(p.given)):], ":") {
		return Path{}, fmt.Errorf("cannot use %q: on Windows a file's name cannot hold a colon", Head(w.Mask(name), 200))
	}
	var err error
	p.Real, err = fspath.Resolve(p.given)
	if err != nil {
		return Path{}, fmt.Errorf("cannot use %q: %w", Head(w.Mask(name), 200), err)
	}
	p.Shown = filepath.Clean(p.given)
	same, _ := fspath.Resolve(p.Shown)
	if same != p.Real {
		p.Shown = p.Real // A ".." followed a link.
	}
	// A program may print the project's real path, while the editor knows it by the path that it gave us.
	if dir, err := fspath.Resolve(w.Dir); err == nil {
		if rel, err := filepath.Rel(dir, p.Shown); err == nil && filepath.IsLocal(rel) && w.Shorten(p.Shown) == p.Shown {
			p.Shown = filepath.Join(w.Dir, rel)
		}
	}
	p.Short = w.Shorten(p.Shown)
	return p, nil
}

// Shorten makes an absolute path relative to the session's folder if it lies there.
func (w *Workspace) Shorten(path string) string {
	if rel, err := filepath.Rel(w.Dir, path); err == nil && filepath.IsLocal(rel) && !strings.HasPrefix(rel, "~") {
		return rel
	}
	return path
}

// Title names p for a person who must approve its use, and so says where its links lead.
func (w *Workspace) Title(p Path) string {
	dir, _ := fspath.Resolve(w.Dir)
	if p.Real == p.Shown || p.Real == filepath.Join(dir, p.Short) {
		return OneLine(p.Short)
	}
	return OneLine(p.Short) + " → " + OneLine(p.Real)
}

// Need is the need to act on p.
func (p Path) Need(action string, class permission.Class) permission.Need {
	n := permission.Need{Action: action, Class: class, Resource: p.Real}
	if p.Shown != p.Real {
		n.Named = p.Shown
	}
	return n
}

// Recheck fails if p no longer leads to the file that was judged.
func (p Path) Recheck() error {
	if now, err := fspath.Resolve(p.given); err != nil || now != p.Real {
		return fmt.Errorf("%s leads somewhere else than when the call was checked, because a link changed: call again", p.Short)
	}
	return nil
}

// Open opens a regular file for reading. It refuses pipes and devices, whose reads may never end.
func Open(path string) (*os.File, fs.FileInfo, error) {
	// Merely opening some devices has an effect, so look first; and again after, as the file may have been swapped.
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, notRegular(info.Mode())
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(info.Mode())
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func notRegular(mode fs.FileMode) error {
	kind := "a device"
	switch {
	case mode.IsDir():
		kind = "a folder"
	case mode&fs.ModeNamedPipe != 0:
		kind = "a named pipe"
	case mode&fs.ModeSocket != 0:
		kind = "a socket"
	}
	return fmt.Errorf("it is %s, not a regular file", kind)
}
