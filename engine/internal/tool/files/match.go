package files

import (
	"iter"
	"strings"
	"unicode"
)

// match is a stretch of a text, and what is to stand there.
type match struct {
	start, end int
	// replacement is worked out only for a match that is replaced.
	replacement func() string
}

// maxMatches is how many places one edit can change. The search stops once it has found more.
const maxMatches = 100_000

// normalizers lists the ways to compare lines, the strictest first. Each maps lines that it counts as equal to one key.
func normalizers() []func(string) string {
	return []func(string) string{
		func(line string) string { return line },
		func(line string) string { return strings.TrimRightFunc(line, unicode.IsSpace) },
		strings.TrimSpace,
		loosest,
	}
}

func loosest(line string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r >= '\u2010' && r <= '\u2015', r == '\u2212':
			return '-'
		case r >= '\u2018' && r <= '\u201b':
			return '\''
		case r >= '\u201c' && r <= '\u201f':
			return '"'
		}
		return r
	}, line)), " ")
}

// occurrences yields the index of every run of pattern in items, overlapping ones too. It is Knuth, Morris and Pratt's
// search, since a generated file can be a million equal lines.
func occurrences[T comparable](items, pattern []T) iter.Seq[int] {
	return func(yield func(int) bool) {
		fallback := make([]int, len(pattern))
		advance := func(matched int, item T) int {
			for matched == len(pattern) || matched > 0 && pattern[matched] != item {
				matched = fallback[matched-1]
			}
			if pattern[matched] == item {
				matched++
			}
			return matched
		}
		for i := 1; i < len(pattern); i++ {
			fallback[i] = advance(fallback[i-1], pattern[i])
		}
		matched := 0
		for i, item := range items {
			matched = advance(matched, item)
			if matched == len(pattern) && !yield(i+1-matched) {
				return
			}
		}
	}
}

func keys(lines []string, key func(string) string) []string {
	keyed := make([]string, len(lines))
	for i, line := range lines {
		keyed[i] = key(line)
	}
	return keyed
}

// findMatches returns the places where old, which is not empty, stands in text, by the strictest comparison that
// finds any.
func findMatches(text, old, replacement string) (matches []match, exact bool) {
	matches, exact = findExact(text, old, replacement)
	if len(matches) > 0 || strings.TrimSpace(old) == "" {
		return matches, exact
	}
	matches = findLines(text, old, replacement)
	if len(matches) > 0 {
		return matches, false
	}
	// Blank lines that were added around both strings.
	core := strings.Trim(old, "\n")
	if core == old {
		return nil, false
	}
	before, after, _ := strings.Cut(old, core)
	return findLines(text, core, strings.TrimSuffix(strings.TrimPrefix(replacement, before), after)), false
}

// findExact finds old in text byte for byte. If old is one line with too little indentation, the lines that replacement
// adds lack as much, which in Python or YAML would change their meaning. They are then indented, and exact is false.
func findExact(text, old, replacement string) (matches []match, exact bool) {
	indent := indentOf(old)
	shifts := indent != "" && strings.TrimSpace(old) != "" && !strings.Contains(strings.TrimSuffix(old, "\n"), "\n") &&
		strings.Contains(strings.TrimSpace(replacement), "\n")
	exact = true
	for at := range occurrences([]byte(text), []byte(old)) {
		missing := ""
		if shifts {
			if before := strings.TrimRight(text[:at], indent[:1]); before == "" || strings.HasSuffix(before, "\n") {
				missing = text[len(before):at]
			}
		}
		exact = exact && missing == ""
		matches = append(matches, match{at, at + len(old), func() string { return shift(replacement, missing) }})
		if len(matches) > maxMatches {
			break
		}
	}
	return matches, exact
}

// shift indents the lines of text after the first.
func shift(text, by string) string {
	if by == "" {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i > 0 && line != "" {
			lines[i] = by + line
		}
	}
	return strings.Join(lines, "\n")
}

func findLines(text, old, replacement string) (matches []match) {
	old, endsLine := strings.CutSuffix(old, "\n")
	lines, oldLines := strings.Split(text, "\n"), strings.Split(old, "\n")
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line) + 1
	}
	for _, key := range normalizers() {
		for i := range occurrences(keys(lines, key), keys(oldLines, key)) {
			m := match{start: starts[i], end: starts[i+len(oldLines)] - 1}
			fresh := replacement
			if endsLine && m.end < len(text) {
				m.end++
			} else if endsLine {
				fresh = strings.TrimSuffix(fresh, "\n")
			}
			m.replacement = func() string {
				return strings.Join(reindent(lines[i:i+len(oldLines)], oldLines, strings.Split(fresh, "\n")), "\n")
			}
			matches = append(matches, m)
			if len(matches) > maxMatches {
				break
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}
