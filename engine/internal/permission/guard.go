package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"bulkhead/internal/rule"
)

// guarded is a reason to ask about a file even where files of its kind are allowed.
type guarded struct {
	why string
	// name is the part of the path that a rule must spell out to lift the guard.
	name string
	// own marks bulkhead's own secrets.
	own bool
}

// guard judges the files that n touches or names. r is the rule that matched n, or nil.
func (p *Policy) guard(n Need, r *rule.Rule) verdict {
	if n.Class == Command {
		return p.guardCommand(n, r)
	}
	if n.isPath() && !n.unresolved {
		if g, ok := p.guarded(n); ok && !lifts(r, g) {
			// One look at a secret can be all looks, but each change to the settings is a different one.
			return verdict{effect: rule.Ask, reason: n.Resource + " " + g.why, specific: true, everyTime: g.own || n.Class == Edit}
		}
	}
	return verdict{effect: rule.Allow}
}

// guardCommand keeps a rule such as "cat *" from opening what the read tool would not, and "rm *" from changing what
// the edit tool would not.
func (p *Policy) guardCommand(n Need, r *rule.Rule) verdict {
	v := verdict{effect: rule.Allow}
	unlimited := p.allowsAllCommands()
	byRule := func(file Need) {
		if by := p.match(file); by != nil && by.Effect != rule.Allow && !blanket(*by) {
			reason := fmt.Sprintf("%s names %s, which falls under the rule %q", n, file.Resource, by)
			v = v.and(verdict{effect: by.Effect, reason: reason, specific: true, everyTime: true})
		}
	}
	for _, file := range n.part.changes {
		byRule(file)
	}
	for _, file := range n.part.files {
		if !filepath.IsAbs(file.Resource) {
			file, _ = resolvedNeed(file.Class, Absolute(p.Dir, p.Home, file.Resource))
		}
		if file.Class == Read {
			byRule(file)
		}
		if g, ok := p.guarded(file); ok && (g.own || !unlimited) && !lifts(r, g) && !lifts(p.match(file), g) {
			reason := fmt.Sprintf("%s names %s, which %s", n, file.Resource, g.why)
			v = v.and(verdict{effect: rule.Ask, reason: reason, specific: true, everyTime: true})
		}
	}
	return v
}

func lifts(r *rule.Rule, g guarded) bool {
	if r == nil || r.Effect != rule.Allow || g.own {
		return false
	}
	words := strings.FieldsFunc(fold(r.Resource), func(c rune) bool { return strings.ContainsRune(`/\ =`, c) })
	return slices.ContainsFunc(words, func(w string) bool {
		return w == g.name || g.name == ".env" && isEnvFile(strings.TrimSuffix(w, "*"))
	})
}

func (p *Policy) guarded(n Need) (guarded, bool) {
	if p.isOwn(n) {
		return guarded{why: "belongs to bulkhead's own settings or data, which can hold credentials", own: true}, true
	}
	for _, path := range []string{n.Resource, n.Named} {
		if path == "" {
			continue
		}
		name := plainName(filepath.Base(path))
		if isEnvFile(name) {
			return guarded{why: "may hold secrets", name: ".env"}, true
		}
		if name == "environ" && inside("/proc", path) {
			return guarded{why: "holds a process's environment, keys included", own: true}, true
		}
		if n.Class != Edit {
			continue
		}
		switch name := controlName(path); name {
		case "":
		case ".git":
			return guarded{why: "belongs to git, whose hooks and settings run programs", name: name}, true
		default:
			return guarded{why: "sets what bulkhead may do", name: name}, true
		}
	}
	return guarded{}, false
}

// isOwn reports whether n touches a protected path. A project's settings are the project's to read.
func (p *Policy) isOwn(n Need) bool {
	at := p.places()
	for _, protected := range at.protected {
		if !inside(protected, n.Resource) {
			continue
		}
		if name := controlName(protected); name == ".bulkhead" && filepath.Ext(protected) == ".json" || name == ".mcp.json" {
			continue
		}
		opens := func(dir string) bool {
			rest, ok := below(protected, dir)
			return ok && rest != "" && inside(dir, n.Resource)
		}
		if !slices.ContainsFunc(at.folders, opens) && (n.Class != Read || !slices.ContainsFunc(at.readable, opens)) {
			return true
		}
	}
	return false
}

// controlName returns the first name in path under which files decide what gets run, or "".
func controlName(path string) string {
	for name := range strings.SplitSeq(path, separator) {
		if name = plainName(name); name == ".git" || name == ".bulkhead" || name == ".mcp.json" {
			return name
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
