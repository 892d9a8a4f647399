package knowledge

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"description: Use when: a, b #1":                        "Use when: a, b #1",
		"Description : 'it''s' # why":                           "it's",
		`description: "a \"b\"\nc"`:                             `a "b" c`,
		`description: "Go" tools`:                               `"Go" tools`,
		"description: “curly”":                                  "curly",
		"description:tight":                                     "tight",
		"description: >-\n  one\n\n  # two\nother: x":           "one # two",
		"description: |\n\tone: 1\n\t- two":                     "one: 1 - two",
		"description:\n  \"one\n  two\"":                        "one two",
		"description: one\nwrapped badly\n# note\nother: x":     "one wrapped badly",
		"  other: x\n  description: indented":                   "indented",
		"metadata:\n  description: inner\ndescription: [a] {b}": "[a] {b}",
	} {
		d, err := parseMarkdown("\n--- \n" + text + "\n---\nbody\n---\nmore")
		if err != nil || d.description() != want || d.body != "body\n---\nmore" {
			t.Errorf("%q: got %q and %q, %v", text, d.description(), d.body, err)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	n := parseInline(strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000), 0)
	depth := 0
	for ; n.items != nil; n = n.items[0] {
		depth++
	}
	equal(t, depth, maxNesting+1)
}

// FuzzFrontMatter checks that any text comes back from quotes, and that whatever a repository's agent says, it gets
// nothing allowed.
func FuzzFrontMatter(f *testing.F) {
	f.Add("name: a b\ntools: Read, Bash(git:*)\nmodel: a/b\npermission:\n  bash: {'*': deny, ls: allow}\npermissions:\n- action: x\n  effect: allow")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			equal(t, parseBlock([]string{"key: " + strconv.Quote(text)}, 0).get("key").text, text)
		}
		d, err := parseMarkdown("---\n" + text + "\n---")
		if err != nil {
			return
		}
		a, _ := newAgent(d, "file")
		a.restrict()
		for _, r := range a.Permissions {
			if r.Effect == "allow" || r.Validate() != nil {
				t.Errorf("it got the rule %+v", r)
			}
		}
		if a.Model != "" || strings.ContainsAny(a.Name, " \n/") || strings.Contains(a.Description, "\n") {
			t.Errorf("got %+v", a)
		}
	})
}
