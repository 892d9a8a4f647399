package permission

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// maxSearched bounds the folder entries that are looked at to see what one command reaches. Past it the command asks.
const maxSearched = 100_000

// judgeAccesses judges the files that the command n reads and changes, down to what lies below the folders that it names.
func (p *Policy) judgeAccesses(n Need) verdict {
	s := search{policy: p, command: n, entriesLeft: maxSearched}
	v := verdict{effect: rule.Allow}
	for _, a := range n.command.Accesses {
		if a.File.Path == "" {
			a.File.Path = p.paths().dir
		} else {
			a.File = p.absolute(a.File)
		}
		v = v.stricter(s.judge(a))
		if v.effect == rule.Deny {
			return v
		}
	}
	if s.entriesLeft < 0 && n.wall.Confinement == Unconfined {
		v = v.stricter(askEveryTime(fmt.Sprintf("%s reaches more than %d files, too many to hold against the rules", n, maxSearched)))
	}
	return v
}

func askEveryTime(reason string) verdict {
	return verdict{effect: rule.Ask, reason: reason, specific: true, everyTime: true}
}

// search looks for the files that a command reaches and should not.
type search struct {
	policy  *Policy
	command Need
	// entriesLeft counts down the folder entries that may still be looked at.
	entriesLeft int
}

func (s *search) judge(a shell.Access) verdict {
	// For a deep access to a known folder, the guess is only about the files below it. The folder itself is certain.
	itself := a
	itself.Guess = a.Guess && (a.Pattern != "" || !a.Deep)
	v := s.byRule(itself, needFor(a.File))
	// Behind a wall, what a command only might reach is left to the wall.
	if !a.Deep || v.effect == rule.Deny || a.Guess && s.command.wall.Confinement != Unconfined {
		return v
	}
	for _, root := range s.roots(a) {
		s.walk(a, root, func(file Need) bool {
			v = v.stricter(s.byRule(a, file)).stricter(s.byGuard(a, file))
			// After a question, only a denial could change the answer.
			return v.effect == rule.Allow || v.effect == rule.Ask && !a.Guess && s.mayDeny(needFor(a.File))
		})
	}
	return v
}

func (s *search) mayDeny(file Need) bool {
	return slices.ContainsFunc(s.policy.Rules, func(r rule.Rule) bool { return r.Effect == rule.Deny && !isBlanket(r) && appliesTo(r, file) })
}

func (s *search) byRule(a shell.Access, file Need) verdict {
	by := s.policy.match(file)
	if by == nil || by.Effect == rule.Allow || isBlanket(*by) {
		return verdict{effect: rule.Allow}
	}
	if (a.Guess || by.Effect == rule.Ask) && s.policy.wallEnforces(s.command.wall, file) {
		return verdict{effect: rule.Allow}
	}
	if a.Guess {
		return askEveryTime(fmt.Sprintf("%s might %s, which falls under the rule %q", s.command, file, by))
	}
	v := askEveryTime(fmt.Sprintf("%s would %s, which falls under the rule %q", s.command, file, by))
	v.effect = by.Effect
	if by.Effect == rule.Deny && file.Resource != a.File.Path {
		v.reason += ". Name only the files or folders that it should touch"
	}
	return v
}

func (s *search) byGuard(a shell.Access, file Need) verdict {
	p := s.policy
	if a.Guess || !fspath.AnyInside(p.paths().secrets(), file.Resource) {
		return verdict{effect: rule.Allow}
	}
	g, ok := p.guardFor(file)
	if !ok || !g.personal || s.command.wall.holds(g) || p.lifted(s.command, g) || p.lifted(file, g) {
		return verdict{effect: rule.Allow}
	}
	return askEveryTime(fmt.Sprintf("%s would %s, which %s", s.command, file, g.why))
}

// roots returns where to look: the parts of the folder of a in which a rule or a guard might object to a file.
func (s *search) roots(a shell.Access) []string {
	p := s.policy
	folder := a.File.Path
	var roots []string
	for i, r := range p.Rules {
		if r.Effect == rule.Allow || !appliesTo(r, needFor(a.File)) {
			continue
		}
		for _, pattern := range p.paths().patterns[i] {
			switch {
			case pattern.root == "" || fspath.Inside(pattern.root, folder):
				roots = append(roots, folder)
			case fspath.Inside(folder, pattern.root), a.Anywhere && a.File.Op == shell.Write:
				roots = append(roots, pattern.root)
			}
		}
	}
	for _, secret := range p.paths().secrets() {
		if !a.Guess && fspath.Inside(folder, secret) {
			roots = append(roots, secret)
		}
	}
	slices.Sort(roots)
	roots = slices.Compact(roots)
	// The narrow places go first, so that a folder too large to search does not hide them.
	slices.Reverse(roots)
	return roots
}

// walk gives visit each file at or below root that a reaches, the nearest first, until visit returns false.
func (s *search) walk(a shell.Access, root string, visit func(Need) bool) {
	info, err := os.Lstat(a.OnDisk(root))
	if err != nil {
		return
	}
	type entry struct {
		path   string
		folder bool
	}
	for queue := []entry{{root, info.IsDir()}}; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if a.Excludes(e.path) {
			continue
		}
		if a.Includes(e.path, e.folder) && !visit(needFor(shell.File{Op: a.File.Op, Path: e.path})) {
			return
		}
		if !e.folder || s.entriesLeft < 0 || e.path != root && filepath.Base(e.path) == ".git" {
			continue
		}
		children, _ := os.ReadDir(a.OnDisk(e.path))
		s.entriesLeft -= len(children)
		for _, child := range children {
			queue = append(queue, entry{filepath.Join(e.path, child.Name()), child.IsDir()})
		}
	}
}
