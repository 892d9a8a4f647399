package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/glob"
	"bulkhead/engine/internal/tool"
)

// maxAlternatives bounds the patterns that the braces of one glob stand for.
const maxAlternatives = 256

// globSet is a glob with its braces spelled out. doublestar could match them itself, but a walk needs each alternative
// apart: one without a slash matches at any depth, and the others tell which folders can be skipped.
type globSet []alternative

// alternative is a glob without braces.
type alternative struct {
	whole glob.Pattern
	names []string
}

func newAlternative(wildcard string) alternative {
	return alternative{glob.New(wildcard), strings.Split(wildcard, "/")}
}

func parseGlob(pattern string) (globSet, error) {
	var set globSet
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[0]
		alternatives, err := splitBraces(next)
		if err != nil {
			return nil, fmt.Errorf("the glob %q is not valid: %w", pattern, err)
		}
		pending = append(pending[1:], alternatives...)
		if len(set)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("the glob's braces stand for more than %d patterns: use fewer", maxAlternatives)
		}
		if alternatives != nil {
			continue
		}
		wildcard := fromRoot(next)
		set = append(set, newAlternative(wildcard))
		// Web frameworks name files like [id].tsx, so brackets also stand for themselves.
		if strings.Contains(next, "[") && !strings.Contains(next, `\`) {
			set = append(set, newAlternative(strings.ReplaceAll(wildcard, "[", `\[`)))
		}
	}
	return set, nil
}

// fromRoot returns a glob as one for the whole path from the searched folder.
func fromRoot(wildcard string) string {
	if !strings.Contains(wildcard, "/") {
		return "**/" + wildcard
	}
	if strings.HasSuffix(wildcard, "/") {
		wildcard += "**"
	}
	return strings.TrimPrefix(wildcard, "./")
}

// splitBraces returns a pattern for each alternative of the first braces, or nil if there are none.
func splitBraces(pattern string) ([]string, error) {
	var marks []int
	for i, depth := 0, 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{' && depth == 0, c == ',' && depth == 1:
			marks = append(marks, i)
			depth = 1
		case c == '{':
			depth++
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			marks = append(marks, i)
			alternatives := make([]string, len(marks)-1)
			for j := range alternatives {
				alternatives[j] = pattern[:marks[0]] + pattern[marks[j]+1:marks[j+1]] + pattern[i+1:]
			}
			return alternatives, nil
		}
	}
	if marks != nil {
		return nil, errors.New("a { is not closed")
	}
	return nil, nil
}

// matches reports whether rel matches as it is or in its visible form, so that a plain space finds a no-break one.
func (g globSet) matches(rel string) bool {
	if g.matchesExactly(rel) {
		return true
	}
	if !strings.ContainsFunc(rel, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return false
	}
	names := strings.Split(rel, "/")
	for i, name := range names {
		names[i] = tool.VisibleForm(name)
	}
	return g.matchesExactly(strings.Join(names, "/"))
}

func (g globSet) matchesExactly(rel string) bool {
	return slices.ContainsFunc(g, func(a alternative) bool { return a.whole.Match(rel) })
}

// unescapeGlob undoes the escapes with which results show invisible characters, with or without their quotes.
func unescapeGlob(pattern string) string {
	if !strings.HasPrefix(pattern, `"`) && !strings.Contains(pattern, `\u`) {
		return pattern
	}
	quoted := `"` + strings.Trim(pattern, `"`) + `"`
	if plain := tool.Unescape(quoted); plain != quoted {
		return plain
	}
	return pattern
}

// depth is how many names the longest matching path has, or 0 for any number.
func (g globSet) depth() (depth int) {
	for _, a := range g {
		if slices.Contains(a.names, "**") {
			return 0
		}
		depth = max(depth, len(a.names))
	}
	return depth
}
