// Package textfmt fits text that can be anything into the place where it is shown: a line, a number of bytes, or
// Markdown. It also masks secrets, which must come first.
package textfmt

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

// Line makes text a single line of at most limit characters. The line is a copy, so keeping it does not keep text.
func Line(text string, limit int) (line string, cut bool) {
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	var runes []rune
	for word := range strings.FieldsFuncSeq(text, blank) {
		if len(runes) > 0 {
			runes = append(runes, ' ')
		}
		for _, r := range word {
			runes = append(runes, r)
			if len(runes) > limit {
				return strings.TrimSpace(string(runes[:limit-1])) + "…", true
			}
		}
	}
	return string(runes), false
}

// Clip shortens text to about limit bytes by taking out its middle.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit/3], text[len(text)-limit*2/3:]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-limit, tail), "")
}

// Fence returns text as a Markdown code block that nothing in it can end. The language may be empty.
func Fence(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// Diff shows the change of a file as a unified diff. A new file has no old text.
func Diff(path string, old *string, text string, deleted bool) string {
	const none = "/dev/null"
	from, to, before := none, path, ""
	if old != nil {
		from, before = path, *old
	}
	if deleted {
		to = none
	}
	// An empty file has no lines to differ in, but is still made or deleted.
	return cmp.Or(udiff.Unified(from, to, before, text), fmt.Sprintf("--- %s\n+++ %s\n", from, to))
}

// Literal escapes a line so that Markdown shows it as it is. It leaves alone what means nothing there, such as the
// underscore within a word.
func Literal(line string) string {
	runes := []rune(line)
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		if strings.ContainsRune("\\`*[<~&", r) || r == '_' && (!inWord(i-1) || !inWord(i+1)) ||
			r == '-' && i > 0 && runes[i-1] == '-' || i == 0 && strings.ContainsRune("#>-+=", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Prose is Literal for a line that may set code between backticks.
func Prose(line string) string {
	parts := strings.Split(line, "`")
	if len(parts)%2 == 0 || strings.Contains(line, "``") {
		return Literal(line)
	}
	for i := 0; i < len(parts); i += 2 {
		parts[i] = Literal(parts[i])
	}
	return strings.Join(parts, "`")
}
