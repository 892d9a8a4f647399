package fspath

import (
	"path"
	"slices"
	"strings"

	"bulkhead/internal/rule"
)

// maxAlternatives bounds how many results of one brace expansion are searched for further braces.
const maxAlternatives = 256

// ExpandBraces returns pattern itself, followed by every pattern that its {a,b} groups expand to.
func ExpandBraces(pattern string) []string {
	all := []string{pattern}
	for i := 0; i < len(all) && i < maxAlternatives; i++ {
		before, rest, _ := strings.Cut(all[i], "{")
		if list, after, ok := strings.Cut(rest, "}"); ok && strings.Contains(list, ",") {
			for choice := range strings.SplitSeq(list, ",") {
				all = append(all, before+choice+after)
			}
		}
	}
	return all
}

// Match reports whether path fits pattern, in which * stands for any run of characters. "**/" also stands for no folder
// at all, and a pattern that fits a folder fits all that is in it.
func Match(pattern, path string) bool {
	if rule.Match(pattern, path) || rule.Match(pattern+"/*", path) {
		return true
	}
	before, after, ok := strings.Cut(pattern, "**/")
	before = strings.TrimRight(before, "*")
	return ok && (Match(before+after, path) || Match(before+"*/"+after, path))
}

// MatchAnyName reports whether name matches one of the shell patterns. It ignores what .gitignore allows around a
// pattern: a leading "./" or "**/", and a trailing "/" or "/**".
func MatchAnyName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "**/")
		ok, _ := path.Match(strings.Trim(strings.TrimSuffix(pattern, "/**"), "/"), name)
		return ok
	})
}
