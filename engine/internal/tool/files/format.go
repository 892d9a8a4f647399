package files

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"bulkhead/internal/textfile"
)

// sniffLength is how much of a file's start tells what it is.
const sniffLength = 8 << 10

// format is how a file stores its text. The zero value is UTF-8, with line ends as they are given.
type format struct {
	encoding textfile.Encoding
	bom      bool
	// original is the text with its own line ends, if any of them is not LF.
	original string
}

// decode returns the text in data, with LF line ends. For binary data it reports false.
func decode(data []byte) (text string, f format, ok bool) {
	f.encoding = textfile.Detect(data)
	text = f.encoding.Decode(data)
	if strings.Contains(text[:min(len(text), sniffLength)], "\x00") {
		return "", f, false
	}
	if f.encoding.Wide() {
		// What would not be written back as it was is not text.
		again, _ := f.encoding.Encode(text)
		if !bytes.Equal(again, data) {
			return "", f, false
		}
	}
	text, f.bom = strings.CutPrefix(text, textfile.ByteOrderMark)
	if plain := toLF(text); plain != text {
		f.original = text
		text = plain
	}
	return text, f, true
}

func toLF(text string) string {
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// encode is the reverse of decode.
func (f format) encode(text string) ([]byte, error) {
	text = f.restoreEnds(text)
	if f.bom {
		text = textfile.ByteOrderMark + text
	}
	data, err := f.encoding.Encode(text)
	if err != nil {
		return nil, fmt.Errorf("%w, %s", err, convertAdvice)
	}
	return data, nil
}

// restoreEnds gives the lines that were in the file their old ends, and a new line the end of the one before it.
func (f format) restoreEnds(text string) string {
	switch {
	case f.original == "":
		return text
	case !strings.Contains(f.original, "\n"):
		return strings.ReplaceAll(text, "\n", "\r")
	case strings.Count(f.original, "\n") == strings.Count(f.original, "\r\n"):
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	old, lines := strings.Split(f.original, "\n"), strings.Split(text, "\n")
	old = old[:len(old)-1]
	last := len(lines) - 1
	// Lines that are the same from the end on are set aside first, so that a line that repeats keeps its own end.
	tail := 0
	for tail < min(last, len(old)) && strings.TrimSuffix(old[len(old)-1-tail], "\r") == lines[last-1-tail] {
		lines[last-1-tail] = old[len(old)-1-tail]
		tail++
	}
	ends := map[string][]string{}
	for _, line := range old[:len(old)-tail] {
		bare := strings.TrimSuffix(line, "\r")
		ends[bare] = append(ends[bare], line[len(bare):])
	}
	end := old[0][len(strings.TrimSuffix(old[0], "\r")):]
	for i, line := range lines[:last-tail] {
		if queue := ends[line]; len(queue) > 0 {
			end, ends[line] = queue[0], queue[1:]
		}
		lines[i] += end
	}
	return strings.Join(lines, "\n")
}

func beyondASCII(r rune) bool { return r >= utf8.RuneSelf }
