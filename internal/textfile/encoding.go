package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Encoding is how a file's bytes stand for text.
type Encoding int

// The encodings. Mixed, ISO2022 and Legacy say which bytes an edit must leave alone more than what they mean.
const (
	UTF8 Encoding = iota
	// Mixed is UTF-8 with stray bytes, which stay in the text as they are.
	Mixed
	// ISO2022 is ASCII with escapes that switch to other letters. It is not decoded.
	ISO2022
	// Legacy is any other encoding that extends ASCII. Reading it as Windows-1252 loses no byte, whichever it is.
	Legacy
	UTF16LE
	UTF16BE
	UTF32LE
	UTF32BE
)

// Detect returns the encoding of a file. x/text converts the text, but by itself it recognises only the marks of UTF-8 and
// UTF-16. The other cases are files that people have, and that must read as text.
func Detect(data []byte) Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"):
		return UTF32LE
	case starts("\x00\x00\xfe\xff"):
		return UTF32BE
	case starts("\xff\xfe"), looksLikeUTF16(data, 1):
		return UTF16LE
	case starts("\xfe\xff"), looksLikeUTF16(data, 0):
		return UTF16BE
	case isISO2022(data):
		return ISO2022
	case utf8.Valid(data):
		return UTF8
	case starts(ByteOrderMark), mostlyUTF8(data):
		return Mixed
	}
	return Legacy
}

// looksLikeUTF16 reports whether most pairs of bytes are a printable character with a zero at index high.
func looksLikeUTF16(data []byte, high int) bool {
	if len(data)%2 != 0 {
		return false
	}
	data = data[:min(len(data), 512)]
	latin := 0
	for i := 0; i < len(data); i += 2 {
		if data[i+high] == 0 && data[i+1-high] >= '\t' {
			latin++
		}
	}
	return latin > len(data)/4
}

// isISO2022 reports whether data is ASCII with an escape that switches to two-byte letters. No terminal code has that escape.
func isISO2022(data []byte) bool {
	return bytes.Contains(data, []byte("\x1b$")) && !bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf })
}

// mostlyUTF8 reports whether data has at least as many valid characters beyond ASCII as it has stray bytes.
func mostlyUTF8(data []byte) bool {
	var valid, stray int
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		if size > 1 {
			valid++
		} else if r == utf8.RuneError {
			stray++
		}
	}
	return valid >= stray
}

// Wide reports whether e is UTF-16 or UTF-32.
func (e Encoding) Wide() bool { return e >= UTF16LE }

// codec returns x/text's form of a wide encoding, and the bytes in one of its units. It leaves a mark in the text.
func (e Encoding) codec() (codec encoding.Encoding, unit int) {
	switch e {
	case UTF16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case UTF16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	case UTF32LE:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	}
	return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
}

// Decode returns the text of data, with its mark and its line ends as they are.
func (e Encoding) Decode(data []byte) string {
	switch {
	case e.Wide():
		codec, unit := e.codec()
		text, _ := codec.NewDecoder().Bytes(data[:len(data)-len(data)%unit]) // it replaces what is not valid
		return string(text)
	case e == Legacy:
		runes := make([]rune, len(data))
		for i, b := range data {
			runes[i] = legacyRune(b)
		}
		return string(runes)
	}
	return string(data)
}

// legacyRune is Windows-1252, with its five unassigned bytes as the characters of their own number.
func legacyRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}

// Encode is the reverse of Decode. It fails for a character that e cannot be known to hold.
func (e Encoding) Encode(text string) (data []byte, err error) {
	if e.Wide() {
		codec, _ := e.codec()
		return codec.NewEncoder().Bytes([]byte(text))
	}
	if e == UTF8 || e == Mixed {
		return []byte(text), nil
	}
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = byte(r)
		}
		switch {
		case e == ISO2022 && r >= utf8.RuneSelf:
			return nil, errors.New("it is not UTF-8, and can hold only ASCII: leave other characters out")
		case legacyRune(b) != r:
			return nil, fmt.Errorf("it is not UTF-8, and %q cannot be written without knowing its encoding: leave that character out", r)
		}
		data = append(data, b)
	}
	return data, nil
}
