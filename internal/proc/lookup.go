package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// ErrNotFound is matched by the error for a program that does not exist.
var ErrNotFound = errors.New("program not found")

// resolve checks spec and returns the path of its program.
func resolve(spec Spec) (string, error) {
	if len(spec.Command) == 0 || spec.Command[0] == "" {
		return "", errors.New("the command is empty: name a program to run")
	}
	name := spec.Command[0]
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if slices.ContainsFunc(spec.Command, hasNUL) || slices.ContainsFunc(spec.Env, hasNUL) {
		return "", fmt.Errorf("cannot start %q: an argument or a variable contains a NUL character", name)
	}
	if spec.Dir != "" {
		if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("cannot start %s: there is no folder %s to run it in", name, spec.Dir)
		}
	}
	return LookPath(name, spec.Dir, spec.Env)
}

// LookPath finds a program as Start does: a path from dir, and a bare name in the PATH of env, or in ours if env has
// none. Relative folders in PATH are passed over, so that a repository cannot supply its own "git".
func LookPath(name, dir string, env []string) (string, error) {
	if filepath.Base(name) != name {
		return lookAt(name, dir, env)
	}
	search, ok := Getenv(env, "PATH")
	if !ok {
		search = os.Getenv("PATH")
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := program(filepath.Join(folder, name), env); err == nil {
			return path, nil
		}
	}
	advice := "install it or give its full path"
	if strings.Contains(name, " ") {
		advice = "give the program and each of its arguments separately"
	}
	return "", fmt.Errorf("%w: %q is not in PATH (%s); %s", ErrNotFound, name, search, advice)
}

func lookAt(name, dir string, env []string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	path, err := program(name, env)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: there is no file %s", ErrNotFound, name)
	}
	return path, err
}

// Getenv returns the value that a child with the environment env would see for name.
func Getenv(env []string, name string) (value string, ok bool) {
	name = envKey(name)
	for _, entry := range slices.Backward(env) {
		if envKey(entry) == name && len(entry) > len(name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

func envKey(entry string) string {
	// Windows has variables whose names begin with "=".
	if i := strings.IndexByte(entry[min(1, len(entry)):], '='); i >= 0 {
		entry = entry[:i+1]
	}
	if runtime.GOOS == "windows" {
		return strings.ToUpper(entry)
	}
	return entry
}

// lastWins returns env with one entry for each name, since programs disagree on which of two counts.
func lastWins(env []string) []string {
	seen := make(map[string]bool, len(env))
	kept := make([]string, 0, len(env))
	for _, entry := range slices.Backward(env) {
		if key := envKey(entry); key != "" && !seen[key] {
			seen[key] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}
