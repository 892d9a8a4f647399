package textcall

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// placement says what stands before a form on its line.
type placement int

const (
	startsLine placement = iota
	afterSentence
	afterColon
	inSentence
)

// placementAfter returns the placement of a form that follows before, which is the start of its line.
func placementAfter(before string) placement {
	trimmed := strings.TrimRight(before, " \t")
	last, size := utf8.DecodeLastRuneInString(trimmed)
	switch {
	case trimmed == "" || strings.HasSuffix(trimmed, "<|end|>"):
		return startsLine
	case last == ':' || last == '：':
		return afterColon
	case strings.HasSuffix(trimmed, "e.g.") || len(trimmed) <= len("99.") && isDigits(trimmed[:len(trimmed)-size]):
		return inSentence // an example, or an item of a list
	case strings.ContainsRune(".!?…。！？", last):
		return afterSentence
	}
	return inSentence
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// touchesWord reports whether before ends in a letter. A tag that directly follows a letter is a call: one that is only
// talked about has a space before it.
func touchesWord(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return last < utf8.RuneSelf && unicode.IsLetter(last)
}

// continuesSentence reports whether the line at the start of text goes on with a sentence that was begun before.
func continuesSentence(text string) bool {
	text = strings.TrimLeft(text, " \t\r")
	first, _ := utf8.DecodeRuneInString(text)
	return text != "" && first != '\n' && first != '<' && !unicode.IsUpper(first)
}

// startsWithProse reports whether text, which follows an opening tag, is the rest of a sentence and not a call's body.
func startsWithProse(text string) bool {
	word, spaced := strings.CutPrefix(text, " ")
	first, _ := utf8.DecodeRuneInString(word)
	return spaced && unicode.IsLetter(first) || strings.ContainsRune(",.;:()…—-/`", first)
}

// firstLine returns text up to its first line end.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
