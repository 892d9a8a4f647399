package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// guard is a reason to ask about a file even where files of its kind are allowed.
type guard struct {
	why string
	// names are parts of the path. A rule that allows the file lifts the guard if it mentions one of them. If there are
	// none, no rule lifts it.
	names []string
	// personal marks the user's and bulkhead's own secrets, as opposed to a project's. They are guarded against the
	// arguments of a command even where all commands are allowed.
	personal bool
	// stored marks credentials in their usual place and bulkhead's own files, which a compartment hides. control marks a file
	// that decides what runs, which a compartment keeps read-only.
	stored, control bool
}

// judgeGuards judges the files that n touches or names.
func (p *Policy) judgeGuards(n Need) verdict {
	if n.Class == Command {
		return p.judgeNamedFiles(n).stricter(p.judgeAccesses(n))
	}
	if !n.isPath() || n.unresolved {
		return verdict{effect: rule.Allow}
	}
	g, ok := p.guardFor(n)
	if !ok || p.liftedForFile(n, g) || n.wall.holds(g) {
		return verdict{effect: rule.Allow}
	}
	// An "always" answer may cover reading a secret, but not editing: each edit of the settings is a different change.
	everyTime := len(g.names) == 0 || n.Class == Edit
	return verdict{effect: rule.Ask, reason: n.Resource + " " + g.why, specific: true, everyTime: everyTime}
}

// judgeNamedFiles keeps a rule such as "cat *" from opening what the read tool would not.
func (p *Policy) judgeNamedFiles(n Need) verdict {
	v := verdict{effect: rule.Allow}
	unlimited := p.allowsAllCommands()
	for _, named := range n.command.Files {
		file := needFor(p.absolute(named))
		by := p.match(file)
		if file.Class == Read && by != nil && by.Effect != rule.Allow && !isBlanket(*by) && (by.Effect == rule.Deny || !p.wallEnforces(n.wall, file)) {
			byRule := askEveryTime(fmt.Sprintf("%s names %s, which falls under the rule %q", n, file.Resource, by))
			byRule.effect = by.Effect
			v = v.stricter(byRule)
		}
		if g, ok := p.guardFor(file); ok && (g.personal || !unlimited) && !n.wall.holds(g) && !p.lifted(n, g) && !p.lifted(file, g) {
			v = v.stricter(askEveryTime(fmt.Sprintf("%s names %s, which %s", n, file.Resource, g.why)))
		}
	}
	return v
}

// liftedForFile is lifted, but a rule for reading a file also lets it be searched, and one for changing it lets the
// change read it.
func (p *Policy) liftedForFile(n Need, g guard) bool {
	if p.lifted(n, g) {
		return true
	}
	if n.Class != Read {
		return false
	}
	return p.lifted(n.as(Read), g) || n.Incidental && p.lifted(n.as(Edit), g)
}

// lifted reports whether a rule that allows n mentions the guarded name, and no later rule takes that back.
func (p *Policy) lifted(n Need, g guard) bool {
	for i, r := range slices.Backward(p.Rules) {
		if !appliesTo(r, n) || !isBlanket(r) && !p.covers(i, n) {
			continue
		}
		if r.Effect != rule.Allow {
			return false
		}
		if slices.ContainsFunc(g.names, func(name string) bool { return mentionsPath(r.Resource, name) }) {
			return true
		}
	}
	return false
}

// mentionsPath reports whether pattern contains the elements of path, whole and in a row.
func mentionsPath(pattern, path string) bool {
	names := func(s string) []string {
		return strings.FieldsFunc(fspath.Fold(s), func(c rune) bool { return strings.ContainsRune(`/\ ={,}'"`, c) })
	}
	spelt := names(pattern)
	if path == ".env" {
		return slices.ContainsFunc(spelt, func(name string) bool { return isEnvFile(strings.TrimSuffix(name, "*")) })
	}
	return strings.Contains("/"+strings.Join(spelt, "/")+"/", "/"+strings.Join(names(path), "/")+"/")
}

func (p *Policy) guardFor(n Need) (guard, bool) {
	if p.isOwn(n) {
		return guard{why: "belongs to bulkhead's own settings or data, which can hold credentials", personal: true, stored: true}, true
	}
	for _, path := range []string{n.Resource, n.Named} {
		if path == "" {
			continue
		}
		if c, ok := p.paths().credentials().find(path); ok {
			return guard{why: "may hold credentials", names: c.names, personal: true, stored: c.path != ""}, true
		}
		name := plainName(filepath.Base(path))
		if isEnvFile(name) {
			return guard{why: "may hold secrets", names: []string{".env"}}, true
		}
		if name == "environ" && fspath.Inside("/proc", path) {
			return guard{why: "holds a process's environment, keys included", personal: true, stored: true}, true
		}
		if n.Class != Edit {
			continue
		}
		switch name := controlName(path); name {
		case "":
		case ".git":
			return guard{why: "belongs to git, whose hooks and settings run programs", names: []string{name}, control: true}, true
		default:
			return guard{why: "sets what bulkhead may do", names: []string{name}, control: true}, true
		}
		if name := p.otherControlName(path); name != "" {
			return guard{why: "sets what a program outside the sandbox runs", names: []string{name}, control: true}, true
		}
	}
	return guard{}, false
}

// isOwn reports whether n touches bulkhead's own settings or data. A project's settings files do not count, nor do the
// worktrees, the session's folders and the readable ones where they lie inside a protected folder.
func (p *Policy) isOwn(n Need) bool {
	paths := p.paths()
	for _, protected := range paths.protected {
		if !fspath.Inside(protected, n.Resource) {
			continue
		}
		name := controlName(protected)
		if name == ".bulkhead" && filepath.Ext(protected) == ".json" || name == ".mcp.json" {
			continue
		}
		opens := func(dir string) bool {
			rest, ok := fspath.Below(protected, dir)
			return ok && rest != "" && fspath.Inside(dir, n.Resource)
		}
		if p.Worktrees != "" && opens(fspath.ResolveOrClean(p.Worktrees)) {
			continue
		}
		if !slices.ContainsFunc(paths.folders, opens) && (n.Class != Read || !slices.ContainsFunc(paths.readable, opens)) {
			return true
		}
	}
	return false
}

// controlName returns the first element of path that is .git, .bulkhead or .mcp.json, or "". The files there decide
// which programs get run.
func controlName(path string) string {
	for name := range strings.SplitSeq(path, fspath.Separator) {
		name = plainName(name)
		if name == ".git" || name == ".bulkhead" || name == ".mcp.json" {
			return name
		}
	}
	return ""
}

// otherControlName returns the first of ControlNames in the part of path that lies in a folder of the session, or "". They are
// guarded in the sandbox mode alone, where the file tools must not do what a command cannot.
func (p *Policy) otherControlName(path string) string {
	if p.Mode != Sandbox {
		return ""
	}
	names := ControlNames()
	for _, folder := range p.paths().folders {
		rest, inside := fspath.Below(folder, path)
		for name := range strings.SplitSeq(rest, fspath.Separator) {
			if inside && slices.Contains(names, plainName(name)) {
				return plainName(name)
			}
		}
	}
	return ""
}

// plainName drops what Windows or macOS would ignore in a file's name: case, a stream, trailing dots and spaces, and
// invisible characters.
func plainName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name), ". ")
}

func isEnvFile(name string) bool {
	switch filepath.Ext(name) {
	case ".example", ".sample", ".template", ".dist":
		return false
	case ".env", ".envrc":
		return true
	}
	return strings.HasPrefix(name, ".env.")
}
