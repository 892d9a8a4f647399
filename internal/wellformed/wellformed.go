// Package wellformed replaces what is not Unicode with U+FFFD.
//
// JavaScript and Python programs that cut a string inside an emoji write half a surrogate pair: the escape \ud83e, or its
// three bytes as if it were a letter. Go's encoder copies raw JSON as it is, and strict parsers, such as Zed's and
// Anthropic's, refuse the whole message. So all JSON that leaves the process passes through [JSON].
package wellformed

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// escapeSize is the length of \ud83e, and halfSize that of the same half as bytes.
	escapeSize = 6
	halfSize   = 3
	// firstLow is the first of the halves that end a pair.
	firstLow = 0xdc00
)

// JSON returns JSON text without lone halves and bytes that are not UTF-8. It returns data itself if there are none.
func JSON(data []byte) []byte {
	if !utf8.Valid(data) {
		data = []byte(Text(string(data)))
	}
	var mended []byte
	for at := nextLoneEscape(data, 0); at >= 0; at = nextLoneEscape(data, at+escapeSize) {
		if mended == nil {
			mended = bytes.Clone(data)
		}
		copy(mended[at:], `\ufffd`)
	}
	if mended == nil {
		return data
	}
	return mended
}

// Encode writes v as one line of well-formed JSON, with "<", ">" and "&" as they are.
func Encode[T any](w io.Writer, v T) error {
	e := json.NewEncoder(repairingWriter{w})
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// repairingWriter relies on json.Encoder to write each value whole.
type repairingWriter struct{ w io.Writer }

func (m repairingWriter) Write(value []byte) (int, error) {
	if _, err := m.w.Write(JSON(value)); err != nil {
		return 0, err
	}
	return len(value), nil
}

// nextLoneEscape returns the offset of the first escaped half from an offset on that is in no pair, or -1.
func nextLoneEscape(data []byte, from int) int {
	for {
		i := bytes.Index(data[from:], []byte(`\u`))
		if i < 0 {
			return -1
		}
		at := from + i
		half := escapedHalf(data[at:])
		backslashesBefore := at - len(bytes.TrimRight(data[:at], `\`))
		switch {
		case half == 0, backslashesBefore%2 == 1:
			from = at + len(`\u`)
		case half < firstLow && escapedHalf(data[at+escapeSize:]) >= firstLow:
			from = at + 2*escapeSize
		default:
			return at
		}
	}
}

// escapedHalf returns the half whose escape data starts with, or 0.
func escapedHalf(data []byte) rune {
	if len(data) < escapeSize || data[0] != '\\' || data[1] != 'u' || data[2] != 'd' && data[2] != 'D' {
		return 0
	}
	unit, err := strconv.ParseUint(string(data[2:escapeSize]), 16, 16)
	if err != nil || !utf16.IsSurrogate(rune(unit)) {
		return 0
	}
	return rune(unit)
}

// Text returns text as UTF-8. Two halves that make a pair become their letter. Any other half, and each other byte that
// is not UTF-8, becomes U+FFFD.
func Text(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := firstRune(text)
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

// firstRune is utf8.DecodeRuneInString for text that may hold halves.
func firstRune(text string) (r rune, size int) {
	half := firstHalf(text)
	if half == 0 {
		return utf8.DecodeRuneInString(text)
	}
	letter := utf16.DecodeRune(half, firstHalf(text[halfSize:]))
	if letter == utf8.RuneError {
		return utf8.RuneError, halfSize
	}
	return letter, 2 * halfSize
}

// firstHalf returns the half whose bytes text starts with, or 0.
func firstHalf(text string) rune {
	if len(text) < halfSize || text[0] != 0xed || text[1]&0xe0 != 0xa0 || text[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f)
}
