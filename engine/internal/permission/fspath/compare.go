package fspath

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// Below returns what follows dir in path, if path is dir or lies in it.
func Below(dir, path string) (rest string, ok bool) {
	dir = strings.TrimSuffix(dir, Separator)
	if len(path) < len(dir) || len(path) > len(dir) && path[len(dir)] != filepath.Separator {
		return "", false
	}
	head := path[:len(dir)]
	return strings.TrimPrefix(path[len(dir):], Separator), head == dir || strings.EqualFold(head, dir) && IgnoresCase(head)
}

// Inside reports whether path is dir or lies in it.
func Inside(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}

// AnyInside reports whether path is inside one of dirs.
func AnyInside(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Inside(dir, path) })
}

// IgnoresCase reports whether the file system that holds path ignores case. It looks at the disk, since any system can
// mount one of either kind.
func IgnoresCase(path string) bool {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		name := filepath.Base(path)
		info, err := os.Lstat(path)
		other := strings.Map(swapCase, name)
		if err == nil && other != name {
			twin, err := os.Lstat(filepath.Join(filepath.Dir(path), other))
			return err == nil && os.SameFile(info, twin)
		}
	}
	return runtime.GOOS == "windows"
}

func swapCase(r rune) rune {
	switch {
	case r > unicode.MaxASCII:
		return r
	case unicode.IsUpper(r):
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

// Fold maps names that some file system takes for the same to one spelling.
func Fold(s string) string { return strings.ToLower(strings.ToUpper(s)) }
