package permission

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// matchCommand reports whether the resource of r matches command, which is the text of p's need.
func matchCommand(r rule.Rule, p *shell.Command, command string) bool {
	pattern := strings.TrimSpace(r.Resource)
	first, _, _ := strings.Cut(pattern, " ")
	if r.Effect == rule.Allow && p.Assigns && !strings.Contains(first, "=") {
		return allowedWithOuter(r, p) // "git*" is not meant for "gitx=1 rm".
	}
	if p.FoldCase {
		pattern, command = fspath.Fold(pattern), fspath.Fold(command)
	}
	fits := func(pattern string) bool {
		return shell.MatchPattern(pattern, command) || p.Source != "" && shell.MatchPattern(pattern, p.Source)
	}
	if r.Effect == rule.Allow {
		return fits(pattern) || allowedWithOuter(r, p)
	}
	return fits(pattern) || fits(shell.WithArguments(pattern)) || p.Compare(pattern) == shell.Same
}

// allowedWithOuter reports whether r allows the command that runs p and also names p, as "xargs grep *" names grep.
func allowedWithOuter(r rule.Rule, p *shell.Command) bool {
	if p.Outer == nil || p.Outer.Opaque || !matchCommand(r, p.Outer, p.Outer.Text) {
		return false
	}
	if !strings.Contains(r.Resource, "*") {
		return true
	}
	spelt := strings.FieldsFunc(r.Resource, func(c rune) bool { return strings.ContainsRune(` '"=;&|`, c) })
	for i := 1; i < len(spelt); i++ {
		if startsLike(spelt[i:], p.Words) {
			return true
		}
	}
	return false
}

// startsLike reports whether pattern names the program in words, and agrees with words up to its first wildcard.
func startsLike(pattern, words []string) bool {
	for i, text := range words[:min(len(words), len(pattern))] {
		if start, _, wild := strings.Cut(pattern[i], "*"); wild {
			return (i > 0 || start != "") && strings.HasPrefix(text, start)
		}
		if text != pattern[i] {
			return false
		}
	}
	return len(words) > 0
}

// mightMatch reports whether the unknown end of the command could make it match pattern.
func mightMatch(pattern string, p *shell.Command) bool {
	return slices.ContainsFunc([]string{pattern, shell.WithArguments(pattern)}, func(pattern string) bool {
		head, _, wild := strings.Cut(pattern, "*")
		return slices.ContainsFunc(p.KnownPrefixes, func(start string) bool {
			return strings.HasPrefix(head+" ", start) || wild && strings.HasPrefix(start, head)
		})
	})
}
