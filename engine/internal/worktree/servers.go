package worktree

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/mcpsession"
)

// Relocate returns the servers of the repository's settings as they run for the worktree. A path in the repository leads to
// the worktree's copy. Where there is none, as for node_modules or .venv, it leads to the original.
func (s Spec) Relocate(servers []mcpsession.Definition) []mcpsession.Definition {
	servers = slices.Clone(servers)
	for i, d := range servers {
		if d.Transport != mcpsession.Stdio {
			continue
		}
		original := fspath.Absolute(s.Cwd(), "", d.Dir)
		d.Dir = s.copyOf(original)
		d.Command = slices.Clone(d.Command)
		for j, word := range d.Command {
			d.Command[j] = s.relocateWord(word, original, d.Dir)
		}
		d.Env = maps.Clone(d.Env)
		for name, value := range d.Env {
			d.Env[name] = s.relocateWord(value, original, d.Dir)
		}
		servers[i] = d
	}
	return servers
}

// relocateWord rewrites a word that is a path, or an option with one, for a server that runs in dir instead of original.
func (s Spec) relocateWord(word, original, dir string) string {
	if option, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(option, "-") {
		return option + "=" + s.relocateWord(value, original, dir)
	}
	if filepath.IsAbs(word) {
		return s.copyOf(word)
	}
	isPath := strings.ContainsAny(word, `/\.`)
	if isPath && isThere(filepath.Join(original, word)) && !isThere(filepath.Join(dir, word)) {
		return filepath.Join(original, word)
	}
	return word
}

// copyOf returns the worktree's copy of an absolute path, or the path itself if there is none.
func (s Spec) copyOf(path string) string {
	rest, inside := fspath.Below(s.Repo, fspath.ResolveOrClean(path))
	if copied := filepath.Join(s.Root, rest); inside && isThere(copied) {
		return copied
	}
	return path
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
