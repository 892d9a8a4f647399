package jsonc

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const space = " \t\r\n"

// tokens matches what normalize looks at: a string, a comment, a word, punctuation, or a character that may be a space.
const tokens = `"(?:[^"\\\n]|\\.)*"|(?://|#).*|(?s:/\*.*?\*/)|/\*|[A-Za-z]+|[][{},"\v\f[:^ascii:]]`

// document is a text along with what hujson is given in its place.
type document struct {
	text string
	// plain has the same length and the same lines as text, so offsets hold for both.
	plain []byte
	// open has the offsets of the brackets that are still open at the end.
	open []int
}

// normalize rewrites what people write and hujson refuses: # comments, the invisible spaces that come along from a web page,
// True and NULL, and tabs in strings. It also applies the limits, which hujson has none of.
func normalize(text string) (*document, error) {
	d := &document{text: text, plain: []byte(text)}
	pattern := regexp.MustCompile(tokens)
	commas := 0
	for end := 0; ; {
		match := pattern.FindStringIndex(text[end:])
		if match == nil {
			return d, nil
		}
		start := end + match[0]
		end += match[1]
		switch token := text[start:end]; token {
		case "{", "[":
			d.open = append(d.open, start)
		case "}", "]":
			d.open = d.open[:max(len(d.open)-1, 0)]
		case ",":
			commas++
		case `"`, "/*":
			d.plain[start] = 0 // it is not closed, so make hujson stop here
			return d, nil
		default:
			rewrite(d.plain[start:end])
		}
		if len(d.open) > maxDepth {
			return nil, &Error{d.lineOf(start), fmt.Sprintf("values nest more than %d deep", maxDepth)}
		}
		if commas > maxValues {
			return nil, tooManyValues(d.lineOf(start))
		}
	}
}

// rewrite changes a string, a comment, a word or a single character in place.
func rewrite(token []byte) {
	first, _ := utf8.DecodeRune(token)
	switch {
	case first == '"':
		copy(token, bytes.ReplaceAll(token, []byte("\t"), []byte(" ")))
	case unicode.IsSpace(first) || strings.ContainsRune("/#\u200B\uFEFF", first):
		for i := range token {
			if token[i] != '\n' {
				token[i] = ' '
			}
		}
	case first < utf8.RuneSelf:
		copy(token, bytes.ToLower(token))
	}
}

func (d *document) lineOf(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }
