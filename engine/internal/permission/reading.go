package permission

import (
	"os"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// OnlyReads reports whether a command runs unasked just because it reads inside the folders, if a read-only compartment
// holds it. One that a rule or an answer allows anyway is not such a command.
func (p *Policy) OnlyReads(needs []Need) bool {
	unnamed := false
	for _, n := range needs {
		if n.Class == Edit || n.MayWrite() {
			return false
		}
		if n.Class != Command || p.isAuxiliary(n) {
			continue
		}
		// A part that a rule lets look elsewhere would get a wrong answer inside.
		if !n.command.Inspects || !p.namesOnlyInside(n.command) {
			return false
		}
		unnamed = unnamed || !p.allowedByName(n)
	}
	if !unnamed || p.allowsAllCommands() {
		return false
	}
	return p.Decide(Behind(Wall{Confinement: Reading}, needs)...).Effect == rule.Allow
}

func (p *Policy) allowedByName(n Need) bool {
	r := p.match(n)
	return r != nil && r.Effect == rule.Allow || p.granted(n, rule.Allow) || p.grantedByPrefix(n)
}

// readsInside reports whether n is a command that plainly reads nothing but what the read tool may read unasked.
func (p *Policy) readsInside(n Need) bool {
	if n.Class != Command || n.Action != commandAction {
		return false
	}
	cmd := n.command
	if !cmd.Inspects || comparesFolders(cmd) {
		return false
	}
	if cmd.UsesRepository() && n.wall.Confinement != Reading {
		return false
	}
	if cmd.ShowsHistory() && p.restrictsReading() { // no wall hides a file in git's objects
		return false
	}
	if slices.ContainsFunc(cmd.Enters, func(dir string) bool { return !p.plainFolder(dir) }) {
		return false
	}
	return p.namesOnlyInside(cmd) && !p.reachesGuarded(n)
}

// namesOnlyInside reports whether every file that the command's words could name lies where it may be read unasked.
func (p *Policy) namesOnlyInside(cmd *shell.Command) bool {
	files := slices.Clone(cmd.Files)
	for _, a := range cmd.Accesses {
		if a.File.Path == "" {
			return false
		}
		files = append(files, a.File)
	}
	for _, word := range cmd.Words[1:] { // ls and its like open no file, so they have none of the above
		if wild := strings.IndexAny(word, "*?["); wild >= 0 { // a pattern lists the folder that it starts in
			word = word[:strings.LastIndexByte(word[:wild], '/')+1]
		}
		files = append(files, shell.File{Path: fspath.ResolveOrClean(fspath.Absolute(p.Dir, p.Home, word))})
	}
	return !slices.ContainsFunc(files, func(file shell.File) bool {
		path := p.absolute(file).Path
		if path == os.DevNull || fspath.AnyInside(p.paths().folders, path) || fspath.AnyInside(p.paths().readable, path) {
			return false
		}
		_, err := os.Lstat(path) // a pattern such as /api/ only looks like a path
		return err == nil
	})
}

// comparesFolders reports whether cmd is a diff of a folder, which reads the files in it and follows their links.
func comparesFolders(cmd *shell.Command) bool {
	return cmd.Words[0] == "diff" && slices.ContainsFunc(cmd.Files, func(file shell.File) bool {
		info, err := os.Stat(file.Path)
		return err == nil && info.IsDir()
	})
}

// reachesGuarded reports whether the command would read a guarded file, such as .env, in a folder that it searches.
func (p *Policy) reachesGuarded(n Need) bool {
	s := search{policy: p, command: n, entriesLeft: maxSearched}
	found := false
	for _, a := range n.command.Accesses {
		if !a.Deep || found {
			continue
		}
		a.File = p.absolute(a.File)
		s.walk(a, a.File.Path, func(file Need) bool {
			g, guarded := p.guardFor(file)
			found = guarded && !p.lifted(file, g)
			return !found
		})
	}
	return found || s.entriesLeft < 0
}

// restrictsReading reports whether a rule denies or asks about reading some path.
func (p *Policy) restrictsReading() bool {
	return slices.ContainsFunc(p.Rules, func(r rule.Rule) bool { return r.Effect != rule.Allow && appliesTo(r, fileNeed(Read, "")) })
}
