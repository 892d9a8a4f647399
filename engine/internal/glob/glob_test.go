package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ wildcard, matches, others string }{
		{"*.go", "a.go .go", "a/b.go a.gox"},
		{"**/a", "a b/c/a", "ba"},
		{"a/**", "a/b a/b/c", "a"},
		{"a/**/b", "a/b a/x/y/b", "a/xb"},
		{"a***", "a ab", "a/b"},
		{"{a,b}", "{a,b}", "a"},
		{`\{a}\[`, "{a}[", "a"},
		{"a[!x]b", "acb", "axb a/b"},
		{"[!-x]", "a", "- x"},
		{"[a-]", "a -", "b"},
		{"v[[:digit:]]", "v1", "va"},
		{"[a", "", "a [a"},
		{strings.Repeat("**/*a*a*a/", 30) + "b", "", strings.Repeat("aaaaaaaa/", 200) + "cb"},
	} {
		for want, paths := range map[bool]string{true: c.matches, false: c.others} {
			for path := range strings.FieldsSeq(paths) {
				if New(c.wildcard).Match(path) != want {
					t.Errorf("%q on %q: want %v", c.wildcard, path, want)
				}
			}
		}
	}
}
