package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// This file gives a compartment what it needs to enforce the same rules that judge the tools.

// Credentials returns where well-known programs keep the user's credentials, with links resolved. They need not exist.
func (p *Policy) Credentials() []string { return p.paths().credentials().paths() }

// OwnFiles returns bulkhead's data folder and the user's settings, with links resolved. They need not exist.
func (p *Policy) OwnFiles() []string {
	return slices.DeleteFunc(slices.Clone(p.paths().protected), func(path string) bool { return !p.isOwn(fileNeed(Edit, path)) })
}

// MayWriteIn reports whether a confined command may write in one of the session's folders. A parent's may not reach as far.
func (p *Policy) MayWriteIn(folder string) bool {
	n := fileNeed(Edit, folder)
	n.wall = Wall{Confinement: Writing}
	return p.Decide(n).Effect == rule.Allow
}

// Openings returns the paths that a rule or an answer names and allows, each as the need to read or to edit it.
func (p *Policy) Openings() []Need {
	var openings []Need
	for _, class := range []Class{Read, Edit} {
		kind := fileNeed(class, "")
		var paths []string
		for i, r := range p.Rules {
			for _, pattern := range p.paths().patterns[i] {
				if r.Effect == rule.Allow && appliesTo(r, kind) && strings.Trim(pattern.rest, "*/") == "" {
					paths = append(paths, pattern.root)
				}
			}
		}
		for _, g := range p.Grants {
			if g.Effect == rule.Allow && g.Action == kind.Action && g.Server == "" {
				paths = append(paths, p.Checkouts.InFirst(g.Resource))
			}
		}
		for _, path := range paths {
			// A path that has become a link is not what was allowed.
			if path == fspath.ResolveOrClean(path) && p.opens(class, path) {
				openings = append(openings, fileNeed(class, path))
			}
		}
	}
	return openings
}

func (p *Policy) opens(class Class, path string) bool {
	return p.Decide(Opening(class, path)).Effect == rule.Allow || p.Decide(Opening(class, AnyFileIn(path))).Effect == rule.Allow
}

// AnyFileIn returns a path that stands for whatever is in a folder. Only a rule for all of the folder matches it.
func AnyFileIn(folder string) string { return filepath.Join(folder, "\x01") }

// Restriction is where the rules and answers that deny or ask about paths may apply.
type Restriction struct {
	// Paths are named outright. They may be links, and need not exist.
	Paths []string
	// Roots are the folders to search for further paths, which Matches picks out.
	Roots   []string
	Matches func(path string) bool
	// Key is equal for two restrictions only if their Matches agree.
	Key string
}

// Restriction returns where to look for restricted paths. A pattern for any folder is looked for in the session's folders.
func (p *Policy) Restriction() Restriction {
	var found Restriction
	var wild []pathPattern
	for q := p; q != nil; q = q.Parent {
		for i, r := range q.Rules {
			if r.Effect == rule.Allow || !appliesTo(r, fileNeed(Read, "")) && !appliesTo(r, fileNeed(Edit, "")) {
				continue
			}
			for _, pattern := range q.paths().patterns[i] {
				switch {
				case pattern.rest == "":
					found.Paths = append(found.Paths, pattern.root)
				case pattern.root == "":
					found.Roots = append(found.Roots, p.paths().folders...)
					wild = append(wild, pattern)
				default:
					found.Paths = append(found.Paths, pattern.root)
					found.Roots = append(found.Roots, pattern.root)
					wild = append(wild, pattern)
				}
			}
		}
		for _, g := range q.Grants {
			if g.Effect == rule.Deny && filepath.IsAbs(g.Resource) && (g.Action == "read" || g.Action == "edit") {
				found.Paths = append(found.Paths, g.Resource, q.Checkouts.InFirst(g.Resource))
			}
		}
	}
	found.Key = fmt.Sprintf("%q", wild)
	found.Matches = func(path string) bool {
		return slices.ContainsFunc(wild, func(pattern pathPattern) bool { return pattern.matches(path) })
	}
	return found
}

// Restricts returns Deny or Ask if a rule or an answer does that about reading or editing a path, and otherwise Allow. named
// is the link that led to the path, or "". Modes and guards play no part.
func (p *Policy) Restricts(class Class, path, named string) rule.Effect {
	n := fileNeed(class, path)
	n.Named = named
	effect := rule.Allow
	for ; p != nil; p = p.Parent {
		r := p.match(n)
		switch {
		case r != nil && r.Effect == rule.Deny, p.granted(n, rule.Deny):
			return rule.Deny
		case r != nil && r.Effect == rule.Ask && !isBlanket(*r) && !p.granted(n, rule.Allow):
			effect = rule.Ask
		}
	}
	return effect
}

// ControlNames returns the files and folders, apart from git's own, that decide what a program runs later on: bulkhead, another
// agent, an editor, a hook manager or a shell.
func ControlNames() []string {
	return strings.Fields(".bulkhead .mcp.json .claude .codex .gemini .cursor .opencode opencode.json opencode.jsonc " +
		".vscode .idea .zed .nvim.lua .exrc .dir-locals.el .husky .githooks " +
		".gitconfig .profile .bashrc .bash_profile .bash_login .bash_aliases .zshrc .zshenv .zprofile")
}
