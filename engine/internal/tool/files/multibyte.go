package files

import (
	"errors"
	"fmt"
	"index/suffixarray"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"bulkhead/internal/textfile"
)

// In Shift-JIS, GBK, Big5 and their like a character has several bytes, and the last can be that of an ASCII character
// such as a backslash. We do not guess which encoding a file has. Instead, a change must leave whole each run of bytes
// that could hold such a character in any of them.

const convertAdvice = "or convert the file to UTF-8 first, as with iconv, once you know its encoding"

// run is a stretch of a text inside which a cut could split a character.
type run struct{ start, end int }

// runs yields the runs of a text in order.
func runs(e textfile.Encoding, text string) iter.Seq[run] {
	return func(yield func(run) bool) {
		for at := 0; at < len(text) && e != textfile.UTF8; {
			length := runLength(e, text[at:])
			found := text[at : at+length]
			// In a file that mixes UTF-8 with other bytes, valid UTF-8 is known to be whole characters.
			known := e == textfile.Mixed && utf8.ValidString(found)
			if length > 0 && !known && !yield(run{at, at + length}) {
				return
			}
			at += max(length, 1)
		}
	}
}

// runLength returns the length of the run that text starts with, or 0.
func runLength(e textfile.Encoding, text string) int {
	switch e {
	case textfile.Legacy, textfile.Mixed:
		return highRunLength(text)
	case textfile.ISO2022:
		return shiftedLength(text)
	}
	return 0
}

// highRunLength measures the characters beyond ASCII that text starts with, and the one after them if it can end a
// letter.
func highRunLength(text string) int {
	high := func(i int) bool { return i < len(text) && text[i] >= utf8.RuneSelf }
	if !high(0) {
		return 0
	}
	n := 0
	lowestLast := byte('@')
	for ; n < len(text); n++ {
		// Every other byte of GB18030's longest letters is a digit.
		if text[n] >= '0' && text[n] <= '9' && high(n-1) && high(n+1) {
			lowestLast = '0'
		} else if !high(n) {
			break
		}
	}
	if n < len(text) && text[n] >= lowestLast && text[n] <= '~' {
		n++
	}
	return n
}

// shiftedLength measures the escape that an ISO 2022 text starts with. One that switches to other letters lasts until
// the switch back.
func shiftedLength(text string) int {
	var ends []string
	switch {
	case text[0] == '\x0e':
		ends = []string{"\x0f"}
	case strings.HasPrefix(text, "\x1b$)"), strings.HasPrefix(text, "\x1b$*"):
		return min(len("\x1b$)C"), len(text)) // This only names the letters that 0x0e switches to.
	case strings.HasPrefix(text, "\x1b$"), strings.HasPrefix(text, "\x1b(I"):
		ends = []string{"\x1b(B", "\x1b(J"}
	case text[0] == '\x1b':
		return min(len("\x1b(B"), len(text))
	default:
		return 0
	}
	for i := range len(text) {
		for _, end := range ends {
			if strings.HasPrefix(text[i:], end) {
				return i + len(end)
			}
		}
	}
	return len(text)
}

// checkCuts fails if one of matches, which are in order, starts or ends inside a run and does not put that part back.
func (f *snapshot) checkCuts(matches []match) error {
	for r := range runs(f.format.encoding, f.text) {
		for len(matches) > 0 && matches[0].end <= r.start {
			matches = matches[1:]
		}
		for _, m := range matches {
			if m.start >= r.end {
				break
			}
			if m.splits(f.text, r) {
				return fmt.Errorf("nothing was changed: at line %d of %s, old_string matches bytes that may be part of a letter. "+
					"Make it start and end at a space, a quote or a line's end, change the other places one by one, %s",
					lineAt(f.text, r.start), f.path.Short, convertAdvice)
			}
		}
	}
	return nil
}

// splits reports whether m, which overlaps r, changes only a part of it.
func (m match) splits(text string, r run) bool {
	switch {
	case m.start > r.start:
		return m.end <= r.end || !strings.HasPrefix(m.replacement(), text[m.start:r.end])
	case m.end < r.end:
		return m.start == r.start || !strings.HasSuffix(m.replacement(), text[r.start:m.end])
	}
	return false
}

// checkCharacters fails if the model damaged a multibyte character while copying it. Runs may be kept, moved, added or
// removed, but no new run may be made from the pieces of a removed one.
func (c *change) checkCharacters() error {
	e := c.before.format.encoding
	old := c.before.text
	if e == textfile.UTF8 {
		return nil
	}
	if e == textfile.Mixed && strings.Count(c.text, "\uFFFD") > strings.Count(old, "\uFFFD") {
		return errors.New("the new text has \uFFFD in the place of bytes that are not UTF-8, which would be lost: edit only the text around them")
	}
	before, after := countRuns(e, old), countRuns(e, c.text)
	var added []byte
	pieces := map[rune]bool{}
	for text := range after {
		if before[text] > 0 {
			continue
		}
		added = append(append(added, text...), '\n')
		for _, r := range text {
			pieces[r] = beyondASCII(r) || unicode.IsControl(r)
		}
	}
	// A run can grow and stay whole, as when the space after it goes, but not by bytes that could pair up with its own.
	var index *suffixarray.Index
	if countBeyondASCII(c.text) <= countBeyondASCII(old) {
		index = suffixarray.New(added)
	}
	for text, count := range before {
		if after[text] >= count || utf8.RuneCountInString(text) == 1 {
			continue
		}
		if index != nil && len(index.Lookup([]byte(text), 1)) > 0 {
			continue
		}
		if c.loose && e != textfile.Mixed || strings.ContainsFunc(text, func(r rune) bool { return pieces[r] }) {
			return errors.New("the new text changes bytes that may be part of a letter: copy the characters beyond ASCII exactly, " +
				"with the one that follows them, edit only the text around them, " + convertAdvice)
		}
	}
	return nil
}

func countBeyondASCII(text string) (n int) {
	for _, r := range text {
		if beyondASCII(r) {
			n++
		}
	}
	return n
}

// countRuns counts how often each run stands in text. An accented letter counts as the same before any plain one, so
// that a word such as "résultat" can become "réponse": any encoding has a whole letter there either way.
func countRuns(e textfile.Encoding, text string) map[string]int {
	counts := map[string]int{}
	for r := range runs(e, text) {
		key := text[r.start:r.end]
		first, size := utf8.DecodeRuneInString(key)
		if first >= 'À' && first <= 'ÿ' && len(key) == size+1 && unicode.IsLetter(rune(key[size])) {
			key = key[:size] + "a"
		}
		counts[key]++
	}
	return counts
}

// hasUnseenBytes reports whether the letters of f have bytes that show as nothing, and so get lost in copying.
func (f *snapshot) hasUnseenBytes() bool {
	for r := range runs(f.format.encoding, f.text) {
		if strings.ContainsFunc(f.text[r.start:r.end], unicode.IsControl) {
			return true
		}
	}
	return false
}
