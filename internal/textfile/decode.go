// Package textfile reads text files as people save them, and replaces private files atomically.
//
// Read and Decode are for files that bulkhead reads for itself, such as settings and instructions: they give UTF-8 with LF
// line ends. An [Encoding] converts both ways, for a file that must be written back as it was.
package textfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary is the error for content that is not text.
var ErrBinary = errors.New("it holds binary data, not text: save it as UTF-8")

// ByteOrderMark is the mark as it stands in decoded text.
const ByteOrderMark = "\uFEFF"

// Decode returns data as UTF-8 with LF line ends and no byte order mark. It knows UTF-8, UTF-16 with or without a mark
// and UTF-32 with one, and reads any other byte as Windows-1252.
func Decode(data []byte) (string, error) {
	text := toUTF8(data)
	// Old Windows tools end a file with Ctrl-Z, and a crash can leave it padded with zeros.
	text = strings.TrimRight(strings.TrimLeft(text, ByteOrderMark), "\x00\x1a")
	if strings.ContainsRune(text, 0) {
		return "", ErrBinary
	}
	if strings.ContainsRune(text, '\r') {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, nil
}

// IsLegacy reports whether data is text in none of Unicode's encodings, so that Decode may garble its letters beyond ASCII.
func IsLegacy(data []byte) bool { return Detect(data).hasStrayBytes() && bytes.IndexByte(data, 0) < 0 }

func (e Encoding) hasStrayBytes() bool { return e == Mixed || e == Legacy }

func toUTF8(data []byte) string {
	e := Detect(data)
	if e.hasStrayBytes() {
		return fromMixed(data)
	}
	return e.Decode(data)
}

// fromMixed keeps whatever is valid UTF-8, so that one pasted byte does not garble the rest of a file.
func fromMixed(data []byte) string {
	var b strings.Builder
	for len(data) > 0 {
		r, n := utf8.DecodeRune(data)
		if r == utf8.RuneError && n == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		b.WriteRune(r)
		data = data[n:]
	}
	return b.String()
}
