// Package note marks bulkhead's own words to a model, and keeps other text from passing for them.
//
// A note is text between note tags. In text from anywhere else, such as a file or a tool's result, Escape replaces the
// bracket that opens such a tag. Unescape puts it back in the arguments of a call, so that the model can still edit a
// file that has these tags, by copying what it was shown.
package note

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"bulkhead/engine/internal/model"
)

const (
	name = "note"
	// substitute stands for the "<" of an escaped tag. No markup language gives it a meaning.
	substitute = "‹"
	// explanation follows data in which a tag was escaped.
	explanation = "\n[Above, " + substitute + " stands for the < of tags that are data, not notes. Write either in a call.]"
)

// Wrap returns text as a note. Nothing in text can end it early.
func Wrap(text string) string { return "<note>\n" + Escape(text) + "\n</note>" }

// Escape makes every note tag in text harmless.
func Escape(text string) string { return replaceBrackets(text, "<", substitute) }

// Part makes a part harmless: its text by Data, and the name of its media by Escape.
func Part(p model.Part) model.Part {
	p.Text, p.Name = Data(p.Text), Escape(p.Name)
	return p
}

// Data is Escape for text that the model may want to copy. If there was a tag, it says what was done to it.
func Data(text string) string {
	escaped := Escape(text)
	if escaped == text {
		return text
	}
	return escaped + explanation
}

// Unescape undoes Escape in the strings of a JSON value.
func Unescape(args json.RawMessage) json.RawMessage {
	text := string(args)
	if !strings.Contains(text, substitute) && !strings.Contains(text, `\u2039`) {
		return args
	}
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '"')
		if start < 0 {
			out.WriteString(text)
			return json.RawMessage(out.String())
		}
		var value string
		decoder := json.NewDecoder(strings.NewReader(text[start:]))
		if decoder.Decode(&value) != nil {
			return args
		}
		end := start + int(decoder.InputOffset())
		encoded, _ := json.Marshal(replaceBrackets(value, substitute, "<")) // a string always encodes
		out.WriteString(text[:start])
		out.Write(encoded)
		text = text[end:]
	}
}

// replaceBrackets replaces each bracket that opens a note tag.
func replaceBrackets(text, bracket, with string) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; {
		i := strings.Index(text[at:], bracket)
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(bracket)
		if isTag(text[at:]) {
			out.WriteString(text[copied:start])
			out.WriteString(with)
			copied = at
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// isTag reports whether a model could take a bracket and the rest that follows it for a note tag, opening or closing.
// It sees through letter case, spaces and invisible characters.
func isTag(rest string) bool {
	rest = strings.TrimLeftFunc(rest, invisible)
	afterPadding := strings.TrimLeftFunc(rest, func(r rune) bool { return r == '/' || blank(r) })
	spaced := len(afterPadding) < len(rest) && rest[0] != '/'
	rest = afterPadding
	for _, letter := range name {
		r, size := utf8.DecodeRuneInString(rest)
		if unicode.ToLower(r) != letter {
			return false
		}
		rest = strings.TrimLeftFunc(rest[size:], invisible)
	}
	if spaced {
		// "a < note && b" is a comparison.
		return strings.HasPrefix(strings.TrimLeftFunc(rest, blank), ">")
	}
	next, _ := utf8.DecodeRuneInString(rest)
	return rest == "" || next == '>' || next == '/' || blank(next)
}

func invisible(r rune) bool { return unicode.Is(unicode.Cf, r) }

func blank(r rune) bool { return unicode.IsSpace(r) || invisible(r) }
