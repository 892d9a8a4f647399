package files

import (
	"fmt"
	"slices"
	"strings"
)

// patched is a text after its hunks.
type patched struct {
	text string
	// ambiguities names the hunks that would also fit a second place. Each went to the first, as the format demands.
	ambiguities string
	// certain says that the old lines of each hunk matched the text exactly, and only once.
	certain bool
	// loose says that a removed line matched only loosely.
	loose bool
}

// applyHunks changes text by each hunk, looking for each after the one before.
func applyHunks(text string, hunks []hunk, hidden secrets) (patched, error) {
	body, endsLine := strings.CutSuffix(text, "\n")
	s := seeker{lines: strings.Split(body, "\n"), secrets: hidden}
	if text == "" {
		s.lines = nil
		endsLine = true
	}
	var out []string
	var places []int
	done := 0
	certain, loose := true, false
	for i, h := range hunks {
		at, err := s.place(h, done)
		if err != nil {
			var numbered bool
			h, at, numbered = s.placeNumbered(h, done)
			if !numbered {
				return patched{}, fmt.Errorf("hunk %d: %w", i+1, err)
			}
		}
		old := h.old()
		certain = certain && s.onlyAt(old, at)
		places = append(places, at)
		out = append(out, s.lines[done:at]...)
		done = at + len(old)
		indents := learnIndents(s.lines[at:done], old)
		for _, line := range h.lines {
			switch indent := indentOf(line[1:]); {
			case line[0] == ' ':
				out = append(out, s.lines[at])
				at++
			case line[0] == '-':
				loose = loose || s.lines[at] != line[1:]
				at++
			case indent == line[1:]:
				out = append(out, line[1:])
			default:
				out = append(out, indents.translate(indent)+line[1+len(indent):])
			}
		}
	}
	out = append(out, s.lines[done:]...)
	if endsLine && len(out) > 0 {
		out = append(out, "")
	}
	ambiguities := s.ambiguities(hunks, append(places, len(s.lines)))
	return patched{text: strings.Join(out, "\n"), ambiguities: ambiguities, certain: certain, loose: loose}, nil
}

// onlyAt reports whether lines stand exactly at the index at, and nowhere else.
func (s *seeker) onlyAt(lines []string, at int) bool {
	return len(lines) > 0 && slices.Equal(slices.Collect(occurrences(s.lines, lines)), []int{at})
}

// ambiguities names the hunks without an anchor whose lines come again before the place of the next.
func (s *seeker) ambiguities(hunks []hunk, places []int) (text string) {
	for i, h := range hunks {
		size := len(h.old())
		if size == 0 || len(h.anchors) > 0 {
			continue
		}
		end := places[i] + size
		for other := range occurrences(s.lines[end:places[i+1]], s.lines[places[i]:end]) {
			text += fmt.Sprintf("; hunk %d went to line %d, but would also fit line %d", i+1, places[i]+1, end+other+1)
			break
		}
	}
	return text
}

func (h hunk) old() []string { return h.linesOf(" -") }

// linesOf returns the text of the lines that start with one of marks.
func (h hunk) linesOf(marks string) (texts []string) {
	for _, line := range h.lines {
		if strings.Contains(marks, line[:1]) {
			texts = append(texts, line[1:])
		}
	}
	return texts
}

// setLines replaces the texts that linesOf returns.
func (h *hunk) setLines(marks string, texts []string) {
	for i, line := range h.lines {
		if strings.Contains(marks, line[:1]) {
			h.lines[i], texts = line[:1]+texts[0], texts[1:]
		}
	}
}

// seeker finds runs of lines in a file.
type seeker struct {
	lines []string
	// keyed holds the lines as each normalizer maps them, for the normalizers that were needed so far.
	keyed [][]string
	// secrets must not be cut in the lines that an error shows.
	secrets secrets
}

// seek returns the index of the first run of wanted from the index from on, or -1.
func (s *seeker) seek(wanted []string, from int) int {
	for level, key := range normalizers() {
		if level == len(s.keyed) {
			s.keyed = append(s.keyed, keys(s.lines, key))
		}
		for at := range occurrences(s.keyed[level][from:], keys(wanted, key)) {
			return from + at
		}
	}
	return -1
}

// seekAnchor is seek for the line after @@. If no whole line matches, it accepts the start of one, as "class A" for
// "class A(B):".
func (s *seeker) seekAnchor(anchor string, from int) int {
	if s.seek([]string{anchor}, 0) >= 0 {
		return s.seek([]string{anchor}, from)
	}
	anchor = loosest(anchor)
	for i, line := range s.keyed[len(s.keyed)-1][from:] {
		if rest, ok := strings.CutPrefix(line, anchor); ok && strings.IndexAny(rest, " (:<[{") == 0 {
			return from + i
		}
	}
	return -1
}

// place returns the index at which h applies.
func (s *seeker) place(h hunk, from int) (int, error) {
	after := from
	for _, anchor := range h.anchors {
		at := s.seekAnchor(anchor, after)
		if at >= 0 {
			after = at + 1
		} else if s.seekAnchor(anchor, 0) < 0 { // An earlier hunk in the same function has passed it.
			return 0, fmt.Errorf("the line after @@ was not found.%s", closest(s.lines, []string{anchor}, s.secrets))
		}
	}
	old := h.old()
	if len(old) == 0 {
		if len(h.anchors) == 0 || h.atEnd {
			return len(s.lines), nil
		}
		return after, nil
	}
	// Models also repeat the anchor as the first line of context.
	if after > from && loosest(s.lines[after-1]) == loosest(old[0]) {
		after--
	}
	starts := []int{after}
	if h.atEnd {
		starts = []int{max(len(s.lines)-len(old), after), after}
	}
	for _, start := range starts {
		if at := s.seek(old, start); at >= 0 {
			return at, nil
		}
	}
	if at := s.seek(old, 0); at >= 0 {
		return 0, fmt.Errorf("its lines are at line %d, before its @@ line or the hunk above it: hunks go in the file's order", at+1)
	}
	return 0, fmt.Errorf("its lines were not found.%s", closest(s.lines, old, s.secrets))
}
