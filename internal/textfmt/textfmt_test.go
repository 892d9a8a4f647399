package textfmt

import (
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{" a\x1b\n\tb ": "a b", "äääää": "äääää", "ääääää": "ääää…", "abc defg": "abc…"} {
		if got, cut := Line(text, 5); got != want || cut != strings.HasSuffix(want, "…") {
			t.Errorf("Line(%q) = %q, %v, want %q", text, got, cut, want)
		}
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{
		"123456789":    "123456789",
		"123abc456789": "123\n[… 3 bytes left out …]\n456789",
		"ääääää!":      "ä\n[… 4 bytes left out …]\nää!",
	} {
		if got := Clip(text, 9); got != want {
			t.Errorf("Clip(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFencedTextCannotBreakOut(t *testing.T) {
	for text, want := range map[string]string{"a\n": "```\na\n```", "```\n# b": "````\n```\n# b\n````"} {
		if got := Fence("", text); got != want {
			t.Errorf("Fence(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestProse(t *testing.T) {
	for line, want := range map[string]string{
		"Read my_file-2.py #3":       "Read my_file-2.py #3",
		"pkg/__init__.py":            `pkg/\_\_init\_\_.py`,
		`\(.*\) --x in <module>`:     `\\(.\*\\) -\-x in \<module>`,
		"# ![a](http://example.com)": `\# !\[a](http://example.com)`,
		"Run `a --b *` or *":         "Run `a --b *` or \\*",
		"a ` *":                      "a \\` \\*",
		"`` *a* ``":                  "\\`\\` \\*a\\* \\`\\`",
	} {
		if got := Prose(line); got != want {
			t.Errorf("Prose(%q) = %q, want %q", line, got, want)
		}
	}
}
