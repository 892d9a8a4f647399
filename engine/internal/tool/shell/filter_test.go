package shell

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"

	"bulkhead/engine/internal/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "sk-0123456789abcdef"

func mask(text string) string { return strings.ReplaceAll(text, secret, "***") }

func secrets() []string { return []string{secret} }

func filtered(input string, size int) string {
	f := filter{mask: mask, secrets: secrets}
	var out strings.Builder
	for ; input != ""; input = input[min(size, len(input)):] {
		out.WriteString(f.add([]byte(input[:min(size, len(input))])) + f.ready())
	}
	return out.String() + f.rest()
}

func TestFilter(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B":                "red",
		"\x1b]0;title\aa\x1b]8;;http://x\x1b\\link": "alink",
		"\x1b]never ends\nnext":                     "\nnext",
		"a\x00b\a\tü\xff":                           "a␀b\tü\uFFFD",
		"key=sk-0123\x1b[31m456\x1b[m789abcdef.":    "key=***.",
	} {
		for _, size := range []int{1, 3, 100} {
			if got := filtered(input, size); got != want {
				t.Errorf("%q in pieces of %d: got %q, want %q", input, size, got, want)
			}
		}
	}
	if got := overwrite("1%\r50%\r100%\ndos\r\nend\r"); got != "100%\ndos\nend" {
		t.Errorf("got %q", got)
	}
}

func TestUnfinishedLines(t *testing.T) {
	known := []string{secret, "two words\nand lines"}
	hide := strings.NewReplacer(known[0], "***", known[1], "***").Replace
	// Each pair is a piece of output, and what is shown after it.
	for _, steps := range [][]string{
		{"Password: ", "Password: ", `{"ok":true}`, `{"ok":true}`},
		{"a\xe2\x82", "a", "\xac\x1b[3", "€", "1mb", "b"},
		{"key=s", "key=", secret[1:12], "", secret[12:], "***"},
		{"key=sk-01", "key=", "!", "sk-01!"},
		{"> two ", "> ", "words\n", "", "and lines", "", "!", "***!"},
		{"Running tests", "Running tests", "k", "k", "!", "!"},
		{"ask", "ask", "-", "", secret[3:], "***"},
	} {
		f := filter{mask: hide, secrets: func() []string { return known }}
		for step := range slices.Chunk(steps, 2) {
			f.add([]byte(step[0]))
			if got := f.ready(); got != step[1] {
				t.Errorf("%q: after %q got %q, want %q", steps, step[0], got, step[1])
			}
		}
	}
}

func TestSecretsInAFloodAreMasked(t *testing.T) {
	long := strings.Repeat("k", maxHeld/2) + "\n!"
	for _, s := range []string{secret, long} {
		f := filter{mask: func(text string) string { return strings.ReplaceAll(text, s, "*") }, secrets: func() []string { return []string{s} }}
		count := 4 * maxHeld / len(s)
		var out string
		for range count {
			out += f.add([]byte(s[:len(s)/2]))
			out += f.add([]byte(s[len(s)/2:] + "é"))
			if len(f.held) > maxHeld {
				t.Fatalf("%d bytes are held", len(f.held))
			}
		}
		if out+f.rest() != strings.Repeat("*é", count) {
			t.Errorf("a secret of %d bytes or a character was cut in two", len(s))
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("a \x1b[1m"+secret+"\xe2\x82 \x1b]x\a€\r\n", uint8(2))
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		got := filtered(input, int(size)+1)
		if !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\x00") || strings.Contains(got, secret) {
			t.Errorf("unclean: %q", got)
		}
		// Invalid bytes become one replacement mark only if they come in one piece, and the end of a word may be shown
		// although a secret starts with it.
		whole := filtered(input, len(input))
		if got != whole && utf8.ValidString(input) && !strings.Contains(whole, "***") {
			t.Errorf("%q in pieces, %q whole", got, whole)
		}
	})
}

func TestCaptureIsBounded(t *testing.T) {
	shown := 0
	c := &capture{workspace: &tool.Workspace{Spill: t.TempDir()}, live: func(text string) { shown += len(text) }}
	piece := strings.Repeat("€", 100_000)
	for range maxSaved/len(piece) + 2 {
		c.write(piece)
	}
	c.write("end")
	c.close()
	text := c.read()
	if len(text) > tool.MaxOutput || !utf8.ValidString(text) || !strings.HasSuffix(text, "€end") || !strings.Contains(text, "the first 64 MiB") {
		t.Errorf("the model gets %d bytes, valid: %v", len(text), utf8.ValidString(text))
	}
	if info, err := os.Stat(c.file.Name()); err != nil || info.Size() != maxSaved {
		t.Errorf("the file: %v, %v", info, err)
	}
	if shown > maxLive+100 || shown < maxLive/2 {
		t.Errorf("%d bytes were shown", shown)
	}
}

func TestCaptureSaysWhenItCannotSave(t *testing.T) {
	c := &capture{workspace: &tool.Workspace{Spill: os.Args[0]}}
	c.write(strings.Repeat("x", headSize+tailSize+1))
	c.close()
	if text := c.read(); !strings.Contains(text, "could not be saved") {
		t.Error("the model is not told")
	}
}
