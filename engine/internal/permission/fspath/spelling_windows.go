package fspath

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Windows has many spellings for one file, and a rule about it must hold for them all.

// DrivePath returns C:\x for \\?\C:\x and its kind, for the \C:\x of a URI, and for the \c\x that Git Bash prints.
func DrivePath(path string) string {
	for _, prefix := range []string{`\\?\`, `\\.\`, `\??\`, `\`} {
		if rest, ok := strings.CutPrefix(path, prefix); ok && isDrive(filepath.VolumeName(rest)) {
			return rest
		}
	}
	if rest, ok := strings.CutPrefix(path, `\`); ok {
		letter, rest, _ := strings.Cut(rest, `\`)
		if drive := strings.ToUpper(letter) + `:`; isDrive(drive) && exists(drive+`\`) {
			return drive + `\` + rest
		}
	}
	return path
}

func isDrive(volume string) bool {
	return len(volume) == len("C:") && volume[1] == ':' && swapCase(rune(volume[0])) != rune(volume[0])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// storedName drops what is not part of a file's name: a stream, as in "a::$DATA", and trailing dots and spaces.
func storedName(name string) string {
	file, _, _ := strings.Cut(name, ":")
	return cmp.Or(strings.TrimRight(file, ". "), name)
}

// longName undoes a short name, such as GIT~1 for .git.
func longName(path string) string {
	if strings.Contains(filepath.Base(path), "~") {
		if long, err := filepath.EvalSymlinks(path); err == nil {
			return long
		}
	}
	return path
}
