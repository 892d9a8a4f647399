package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Error is a mistake of syntax.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// explain replaces an error of hujson, which may quote a secret, with advice.
func (d *document) explain(err error) *Error {
	at := d.offsetOf(err)
	before := bytes.TrimRight(d.plain[:at], space)
	here, previous := d.lineOf(at), d.lineOf(len(before))
	cause := errors.Unwrap(err).Error()
	switch {
	case strings.HasPrefix(d.text[at:], "/*"):
		return &Error{here, "this comment is never closed: end it with */"}
	case errors.Is(err, io.ErrUnexpectedEOF) && len(d.open) > 0:
		opener := d.open[len(d.open)-1]
		closer := map[byte]byte{'{': '}', '[': ']'}[d.text[opener]]
		return &Error{here, fmt.Sprintf("the text ends early: add the %c that closes line %d", closer, d.lineOf(opener))}
	case strings.HasPrefix(cause, `invalid literal: "`):
		return &Error{here, `this string has a stray backslash or a control character: in a Windows path write \\ or /`}
	case strings.HasSuffix(cause, "after top-level value") && d.text[at] == ':':
		return &Error{here, "the keys stand outside an object: put { and } around them"}
	case strings.HasSuffix(cause, "after top-level value"):
		return &Error{here, "more text follows the end of the settings: look for a } too many"}
	case strings.HasSuffix(cause, "after object name"):
		return &Error{previous, "a colon is missing after the key"}
	case strings.HasSuffix(cause, "',' or '}')"):
		return &Error{previous, "a comma or a } is missing after this value"}
	case strings.HasSuffix(cause, "',' or ']')"):
		return &Error{previous, "a comma or a ] is missing after this value"}
	}
	return &Error{here, describeUnexpected(d.text[at:], before)}
}

// offsetOf returns where an error of hujson is, which it gives only in its text.
func (d *document) offsetOf(err error) int {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // TestErrorsAdviseAndQuoteNothing holds the form
	rest := d.text
	for range line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return len(d.text) - len(rest) + column - 1
}

// describeUnexpected says what is wrong with rest, where a key or a value should start.
func describeUnexpected(rest string, before []byte) string {
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case first == '"':
		return `this string is not closed on its line: end it with "`
	case strings.ContainsRune("'‘’“”„«", first):
		return `these are single or curly quotes: use straight double quotes (")`
	case first == '`':
		return "this is a Markdown fence or a backtick: remove it"
	case first == ',':
		return "there is a comma too many, or a value is missing before it"
	case strings.HasPrefix(rest, "<<<<<<<"):
		return "this is a merge conflict: resolve it"
	case bytes.HasSuffix(before, []byte("{")):
		return "expected a key in double quotes"
	case bytes.HasSuffix(before, []byte(",")):
		return "expected a key or a value (text goes in double quotes)"
	}
	return "expected a value (text goes in double quotes)"
}
