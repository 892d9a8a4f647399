package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// maxDirs bounds the folders that a script's commands might run in. Past it relative paths count as unknown.
const maxDirs = 8

// isNoopCd reports whether args are a cd to the folder in which the script starts.
func (c *collector) isNoopCd(args []word) bool {
	return len(args) == 2 && args[0].source == "cd" && args[1].certain() && !args[1].home &&
		strings.TrimSuffix(filepath.FromSlash(args[1].text), fspath.Separator) == c.dirs[0]
}

// changeDir adds the folders that a cd may lead to. The old ones stay, since it may fail or be in a subshell.
func (c *collector) changeDir(cmd *Command, args []word, in scope) {
	if c.isNoopCd(args) {
		return
	}
	if len(args) != 2 || args[0].text != "cd" || !args[1].certain() || isOption(args[1]) {
		c.dirUnknown = true
		return
	}
	paths, sure := c.paths(args[1])
	c.dirUnknown = !sure || c.dirUnknown || in.repeats
	for _, path := range paths {
		// Bash first removes ".." from the text of the path. If that folder does not exist, it follows the links.
		dirs := []string{filepath.Clean(path)}
		if strings.Contains(args[1].text, "..") {
			dirs = append(dirs, fspath.ResolveOrClean(path))
		}
		cmd.Enters = append(cmd.Enters, dirs...)
		for _, dir := range dirs {
			if len(c.dirs) == maxDirs {
				c.dirUnknown = true
			} else if !slices.Contains(c.dirs, dir) {
				c.dirs = append(c.dirs, dir)
			}
		}
	}
}

// afterCd returns the state after a cd. If the cd may fail, the shell may also still be in its old folders.
func (c *collector) afterCd(args []word, in scope) outcome {
	o := in.unchanged()
	operands := slices.DeleteFunc(slices.Clone(args[1:]), func(w word) bool { return isOption(w) && w.text != "-" })
	switch {
	case len(operands) == 0 && args[0].text == "cd":
		o.succeeded.dirs = []string{c.homeValue()}
	case len(operands) == 0 || operands[0].text == "-":
		o.succeeded.dirs = in.valuesOf("OLDPWD")
	default:
		o.succeeded.dirs = c.folders(operands[0], in)
	}
	o.succeeded = o.succeeded.with("OLDPWD", in.dirs)
	o.ended = o.succeeded
	if slices.ContainsFunc(o.succeeded.dirs, c.mayBeMissing) {
		o.ended = o.ended.merge(in.state)
	}
	return o
}

// folders returns the folders that w may name.
func (c *collector) folders(w word, in scope) []string {
	var dirs []string
	for _, r := range c.expansions([]word{w}, in) {
		if len(r.args) > 0 {
			dirs = append(dirs, cleanPath(r.path(r.args[0].text)))
		}
	}
	if len(dirs) == 0 {
		return in.dirs
	}
	return truncate(union(dirs, nil), maxDirs)
}

func (c *collector) mayBeMissing(dir string) bool {
	if made, changed := c.dirExists[dir]; changed {
		return !made
	}
	if hasMarker(dir) || len(filepath.VolumeName(dir)) > len("C:") {
		return false
	}
	info, err := os.Stat(dir)
	return err != nil || !info.IsDir()
}
