package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain\té 世界 👩‍💻\n":    "plain\té 世界 👩‍💻\n",
		"a\r\nb\rc":            "a\nb\\u000dc",
		"\x1b]52;c;aGk=\a":     `\u001b]52;c;aGk=\u0007`,
		"\u009b2J\x9b\x7f\x08": "\\u009b2J\ufffd\\u007f\\u0008",
		"rm \u202etxt.a":       `rm \u202etxt.a`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}

// Wherever a stream is split, no control character gets through; and escaped JSON means what it meant.
func FuzzEscape(f *testing.F) {
	f.Add("\x1b[", "2J")
	f.Add("\xc2", "\x9b")
	f.Add("\\\u009b", "\r\n\u2066")
	f.Fuzz(func(t *testing.T, a, b string) {
		shown := escape(a) + escape(b)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q and %q are shown as %q", a, b, shown)
		}
		var out strings.Builder
		(&printer{w: &out, escape: true}).json(a + b)
		var back string
		if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != string([]rune(a+b)) {
			t.Fatalf("%q came back as %q: %v", a+b, back, err)
		}
	})
}
