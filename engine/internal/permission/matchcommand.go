package permission

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// matchCommand reports whether the resource of r matches text, which is the resource of cmd's need.
func matchCommand(r rule.Rule, cmd *shell.Command, text string) bool {
	pattern := strings.TrimSpace(r.Resource)
	first, _, _ := strings.Cut(pattern, " ")
	if r.Effect == rule.Allow && cmd.Assigns && !strings.Contains(first, "=") {
		return allowedWithOuter(r, cmd) // "git*" is not meant for "gitx=1 rm".
	}
	if cmd.FoldCase {
		pattern, text = fspath.Fold(pattern), fspath.Fold(text)
	}
	fits := func(pattern string) bool {
		return shell.MatchPattern(pattern, text) || cmd.Source != "" && shell.MatchPattern(pattern, cmd.Source)
	}
	if r.Effect == rule.Allow {
		return fits(pattern) || allowedWithOuter(r, cmd)
	}
	return fits(pattern) || fits(shell.WithArguments(pattern)) || cmd.Compare(pattern) == shell.Same
}

// matchPlain returns the rule that decides the plain command of n, such as "make" for "CI=1 timeout 9 make". found is
// the last rule that matches n as written. It stands if it is about the variables or the wrapper.
func (p *Policy) matchPlain(n Need, found *rule.Rule) *rule.Rule {
	cmd := n.command
	plain := cmd.Plain()
	if plain == cmd || found != nil && !isBlanket(*found) && (found.Effect == rule.Allow || !matchCommand(*found, plain, plain.Text)) {
		return found
	}
	n.command, n.Resource = plain, plain.Text
	return p.lastMatch(n)
}

// allowedWithOuter reports whether r allows the command that runs cmd and also names cmd, as "xargs grep *" names grep.
func allowedWithOuter(r rule.Rule, cmd *shell.Command) bool {
	outer := cmd.Outer
	if outer == nil || outer.Opaque {
		return false
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(r.Resource), " "); !strings.Contains(first, "=") {
		outer = outer.WithoutVariables()
	}
	if !matchCommand(r, outer, outer.Text) {
		return false
	}
	if !strings.Contains(r.Resource, "*") {
		return true
	}
	spelt := strings.FieldsFunc(r.Resource, func(c rune) bool { return strings.ContainsRune(` '"=;&|`, c) })
	for i := 1; i < len(spelt); i++ {
		if startsLike(spelt[i:], cmd.Words) {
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
func mightMatch(pattern string, cmd *shell.Command) bool {
	return slices.ContainsFunc([]string{pattern, shell.WithArguments(pattern)}, func(pattern string) bool {
		head, _, wild := strings.Cut(pattern, "*")
		return slices.ContainsFunc(cmd.KnownPrefixes, func(start string) bool {
			return strings.HasPrefix(head+" ", start) || wild && strings.HasPrefix(start, head)
		})
	})
}
