// Package glob matches paths against wildcards as git writes them. doublestar does the matching; this package translates
// the few things that git spells differently.
package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Pattern is a wildcard for paths whose names are joined by slashes.
type Pattern struct {
	translated string
	// ending is the plain text that every match ends with. It rules out most paths cheaply, which counts when each file of
	// a repository meets each line of its ignore files.
	ending string
}

// New returns the pattern for a wildcard with *, ?, [...] and **. Braces stand for themselves. One that is not valid
// matches nothing.
func New(wildcard string) Pattern {
	ending := wildcard[strings.LastIndexAny(wildcard, `*?]\/`)+1:]
	for strings.Contains(wildcard, "***") {
		wildcard = strings.ReplaceAll(wildcard, "***", "**")
	}
	if strings.HasSuffix(wildcard, "/**") {
		wildcard += "/*" // what is in the folder, and not the folder itself
	}
	if strings.ContainsAny(wildcard, "[{") {
		wildcard = strings.NewReplacer(
			`\\`, `\\`, `\[`, `\[`, `\{`, `\{`, "{", `\{`,
			"[!-", `[!/\-`, "[^-", `[!/\-`, "[!", "[!/", "[^", "[!/", // a class never matches a slash
			"[:digit:]", "0-9", "[:upper:]", "A-Z", "[:lower:]", "a-z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9",
		).Replace(wildcard)
	}
	return Pattern{wildcard, ending}
}

// Match reports whether the whole of path matches.
func (p Pattern) Match(path string) bool {
	return strings.HasSuffix(path, p.ending) && doublestar.MatchUnvalidated(p.translated, path)
}
