package rule

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {"*", "a\nb"}, {"a*a", "a"}, {"a*b*b", "abb"}, {"go test *", "go test ./..."}, {"a.c", "abc"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, s string) {
		re, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
		if err != nil || !utf8.ValidString(s) {
			t.Skip()
		}
		if got := Match(pattern, s); got != re.MatchString(s) {
			t.Errorf("Match(%q, %q) = %v", pattern, s, got)
		}
	})
}

func TestLookupTakesTheClosest(t *testing.T) {
	m := map[string]bool{"*": false, "db_*": true, "db_drop*": false, "db_drop_cache": true}
	for name, want := range map[string]string{"bash": "*", "db_query": "db_*", "db_drop_table": "db_drop*", "db_drop_cache": "db_drop_cache"} {
		if got, value, found := Lookup(m, name); got != want || value != m[want] || !found {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAnActionThatCanMatchNothingIsRefused(t *testing.T) {
	for action, meant := range map[string]string{
		"Bash(rm *)": "bash", "Read (./a_b)": "read", "ｂａｓｈ": "bash",
		"bash": "", "*": "", "db (dev)_query": "", "db (dev)*": "", "ｄｂ_query": "",
	} {
		err := Rule{Action: action, Effect: Deny}.Validate()
		if (err != nil) != (meant != "") || meant != "" && Meant(action) != meant {
			t.Errorf("%q is taken for %q, with %v", action, Meant(action), err)
		}
	}
}
