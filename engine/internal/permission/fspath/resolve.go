package fspath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// Separator is [filepath.Separator] as a string.
	Separator = string(filepath.Separator)
	// maxLinks is how many links one path may pass through.
	maxLinks = 64
	// MaxLength is the longest path that is looked up, in bytes.
	MaxLength = 4096
)

// Absolute returns name as an absolute path, expanding a leading ~. It keeps "..", whose meaning depends on links.
func Absolute(dir, home, name string) string {
	name = DrivePath(filepath.FromSlash(name))
	switch {
	case home != "" && (name == "~" || strings.HasPrefix(name, "~"+Separator)):
		return home + name[1:]
	case filepath.IsAbs(name) || filepath.VolumeName(name) != "":
		return name
	case strings.HasPrefix(name, Separator):
		return filepath.VolumeName(dir) + name
	}
	return strings.TrimSuffix(dir, Separator) + Separator + name
}

// Resolve follows every link and ".." of an absolute path as the system would. The file need not exist: a dangling
// link resolves to where a write would land.
func Resolve(path string) (string, error) { return Trace(path, func(string) {}) }

// Trace is [Resolve], and calls followed with each link on the way.
func Trace(path string, followed func(link string)) (string, error) {
	if len(path) > MaxLength {
		return "", errors.New("the path is too long")
	}
	if strings.ContainsRune(path, 0) {
		return "", errors.New("the path holds a NUL character")
	}
	path = DrivePath(path)
	volume := filepath.VolumeName(path)
	if len(volume) > len("C:") {
		// Merely looking at a Windows share sends the user's credentials to its host, so it is judged by its name.
		return filepath.Clean(path), nil
	}
	done, rest := volume+Separator, path[len(volume):]
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, Separator)
		next := filepath.Join(done, storedName(name))
		target, linked := readLink(next)
		if !linked {
			done = longName(next)
			continue
		}
		links++
		if links > maxLinks {
			return "", errors.New("its links form a loop")
		}
		followed(next)
		volume = filepath.VolumeName(target)
		if volume != "" {
			done = volume + Separator
		} else if strings.HasPrefix(target, Separator) {
			done = filepath.VolumeName(done) + Separator
		}
		rest = target[len(volume):] + Separator + rest
	}
	return done, nil
}

// isLink reports whether info is a symbolic link or a Windows junction, which Go reports as irregular.
func isLink(info fs.FileInfo) bool { return info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

func readLink(path string) (target string, ok bool) {
	info, err := os.Lstat(path)
	if err != nil || !isLink(info) {
		return "", false
	}
	target, err = os.Readlink(path)
	return filepath.FromSlash(target), err == nil
}

// HasLink reports whether the relative path rest passes through a link below dir.
func HasLink(dir, rest string) bool {
	for name := range strings.SplitSeq(rest, Separator) {
		dir = filepath.Join(dir, name)
		info, err := os.Lstat(dir)
		if err != nil {
			return false
		}
		if isLink(info) {
			return true
		}
	}
	return false
}

// ResolveOrClean is [Resolve], but only cleans a path that cannot be resolved.
func ResolveOrClean(path string) string {
	if resolved, err := Resolve(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
