package files

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Models paste lines with the numbers that read put before them. Since data can look just the same, the numbers are
// dropped only if the text is not in the file with them, and is without them.

const (
	numbersDropped = " The line numbers that you pasted were left out."
	numbersHint    = " If it has line numbers from read, leave them out."
)

// findNumbered is findMatches for an old that is not in text as it stands, but may be without its line numbers.
func findNumbered(text, old, replacement string) (matches []match, exact bool, err error) {
	n, ok := findNumbering(strings.Split(old, "\n"))
	if !ok {
		return nil, false, nil
	}
	plainOld := strings.Join(n.plain, "\n")
	misplaced := func(m match) bool { return n.isNumbered(n.given[0]) && !startsLine(text, m.start) }
	matches, _ = findMatches(text, plainOld, replacement)
	matches = slices.DeleteFunc(matches, misplaced)
	if len(matches) == 0 {
		return nil, false, nil
	}
	file := strings.Split(text, "\n")
	first, last := lineAt(text, matches[0].start)-1, lineAt(text, matches[len(matches)-1].start)-1
	nearData := n.nearData(file, first, last)
	plainNew, sure := n.strip(strings.Split(replacement, "\n"), nearData)
	cutsRow := nearData && slices.ContainsFunc(matches, func(m match) bool { return !endsLine(text, m.end) })
	if !sure || cutsRow || !n.fits(file, first) {
		return nil, false, errors.New("old_string seems to have line numbers from read, but they could also be data: " +
			"give old_string and new_string without line numbers")
	}
	matches, exact = findMatches(text, plainOld, strings.Join(plainNew, "\n"))
	return slices.DeleteFunc(matches, misplaced), exact, nil
}

// lineAt returns the number of the line that holds an offset.
func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// startsLine reports whether only indentation comes before an offset in its line.
func startsLine(text string, offset int) bool {
	before := strings.TrimRight(text[:offset], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

func endsLine(text string, offset int) bool {
	return offset == len(text) || text[offset] == '\n' || strings.HasSuffix(text[:offset], "\n")
}

// placeNumbered is place for a hunk that does not fit as it stands. It returns the hunk without its line numbers.
func (s *seeker) placeNumbered(h hunk, from int) (plain hunk, at int, ok bool) {
	n, ok := findNumbering(h.old())
	if !ok {
		return hunk{}, 0, false
	}
	plain = hunk{anchors: slices.Clone(h.anchors), lines: slices.Clone(h.lines), atEnd: h.atEnd}
	for i, anchor := range h.anchors {
		if _, text, numbered := cutNumber(anchor, n.separator); numbered && text != "" {
			plain.anchors[i] = text
		}
	}
	plain.setLines(" -", n.plain)
	at, err := s.place(plain, from)
	if err != nil || !n.fits(s.lines, at) {
		return hunk{}, 0, false
	}
	added, ok := n.strip(h.linesOf("+"), n.nearData(s.lines, at, at))
	if !ok {
		return hunk{}, 0, false
	}
	plain.setLines("+", added)
	return plain, at, true
}

// looksPasted reports whether all of text, which is to stand in f from the given line on, is numbered as read would
// number it, although f is no table.
func (f *snapshot) looksPasted(text string, line int) bool {
	if slices.Contains([]string{".tsv", ".tab", ".csv", ".psv"}, strings.ToLower(filepath.Ext(f.path.Real))) {
		return false
	}
	n, ok := findNumbering(strings.Split(text, "\n"))
	if !ok || n.first != line || !n.isNumbered(n.given[0]) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(f.text, "\n"), n.isNumbered)
}

// checkPasted refuses, once, to put numbered text into a file that has none. The model may mean it, and says so by
// sending it again.
func (s *session) checkPasted(f *snapshot, text string, line int) error {
	if !f.looksPasted(text, line) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refused[f.path.Real] == digestOf(text) {
		return nil
	}
	s.refused[f.path.Real] = digestOf(text)
	return fmt.Errorf("the new text for %s seems to have line numbers from read, so nothing was changed: "+
		"leave them out or, if they belong in the file, make the same call again", f.path.Short)
}

// pastedNote warns of line numbers in a new file. That is written as given, since nothing tells its numbers from data.
func (f *snapshot) pastedNote(content string) string {
	if f.text != "" || !f.looksPasted(content, 1) {
		return ""
	}
	return " Its lines start with numbers: if those are line numbers from read, write it again without them."
}
