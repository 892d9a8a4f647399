package files

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"bulkhead/engine/internal/tool"
)

// match is a stretch of a text, and what is to stand there.
type match struct {
	start, end int
	// replacement is worked out only for a match that is replaced.
	replacement func() string
}

// maxMatches is how many places one edit can change. The search for more ends at the first.
const maxMatches = 100_000

// lenience lists the ways to compare lines, from the strictest on. Each maps the lines that it takes for equal to one key.
func lenience() []func(string) string {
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
			if matched = advance(matched, item); matched == len(pattern) && !yield(i+1-matched) {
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
	if matches, exact = findExact(text, old, replacement); len(matches) > 0 || strings.TrimSpace(old) == "" {
		return matches, exact
	}
	if matches = findLines(text, old, replacement); len(matches) > 0 {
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

// findExact also finds a line that old gives with too little indentation. The lines that replacement adds then lack as
// much, which in Python or YAML would change their meaning.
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
		if matches = append(matches, match{at, at + len(old), func() string { return shift(replacement, missing) }}); len(matches) > maxMatches {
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
	for _, key := range lenience() {
		for i := range occurrences(keys(lines, key), keys(oldLines, key)) {
			m := match{start: starts[i], end: starts[i+len(oldLines)] - 1}
			fresh := replacement
			if endsLine && m.end < len(text) {
				m.end++
			} else if endsLine {
				fresh = strings.TrimSuffix(fresh, "\n")
			}
			m.replacement = func() string {
				return strings.Join(refit(lines[i:i+len(oldLines)], oldLines, strings.Split(fresh, "\n")), "\n")
			}
			if matches = append(matches, m); len(matches) > maxMatches {
				break
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// refit gives fresh the whitespace of the file, where a model wrote old for what is actual there. A line that it only
// copied comes out as the file has it.
func refit(actual, old, fresh []string) []string {
	copied := map[string][]string{}
	for i, line := range old {
		copied[line] = append(copied[line], actual[i])
	}
	indents := learnIndents(actual, old)
	fitted := make([]string, len(fresh))
	for i, line := range fresh {
		switch indent := indentOf(line); {
		case len(copied[line]) > 0 && line != "":
			fitted[i], copied[line] = copied[line][0], copied[line][1:]
		case indent == line:
			fitted[i] = line
		case i == 0 && indent == indentOf(old[0]) && strings.TrimSpace(old[0]) != "":
			fitted[i] = indentOf(actual[0]) + line[len(indent):]
		default:
			fitted[i] = indents.translate(indent) + line[len(indent):]
		}
	}
	return fitted
}

// indentation pairs the indents that a model wrote with those that the file has, from the shallowest on.
type indentation []indentPair

type indentPair struct{ written, actual string }

func learnIndents(actual, old []string) indentation {
	var pairs indentation
	known := map[string]bool{}
	// From the end, because the first line is the one whose indent gets lost in copying.
	for i, line := range slices.Backward(old) {
		if indent := indentOf(line); indent != line && !known[indent] {
			known[indent] = true
			pairs = append(pairs, indentPair{indent, indentOf(actual[i])})
		}
	}
	slices.SortStableFunc(pairs, func(a, b indentPair) int { return len(a.written) - len(b.written) })
	return pairs
}

// translate finds the file's indent for one that the model wrote: from the nearest known, by the scale between the two.
func (in indentation) translate(indent string) string {
	if !slices.ContainsFunc(in, func(pair indentPair) bool { return pair.written != pair.actual }) {
		return indent
	}
	near, deepest := in[0], in[len(in)-1]
	for _, pair := range in {
		if len(pair.written) <= len(indent) {
			near = pair
		}
	}
	written, actual := len(deepest.written)-len(in[0].written), len(deepest.actual)-len(in[0].actual)
	if written <= 0 || actual <= 0 {
		switch written, actual = 1, 1; {
		case strings.HasSuffix(indent+near.written, " ") && strings.HasSuffix(near.actual, "\t"):
			written = tabWidth(len(near.written), len(near.actual))
		case strings.HasSuffix(indent+near.written, "\t") && strings.HasSuffix(near.actual, " "):
			actual = tabWidth(len(near.actual), len(near.written))
		}
	}
	extra := (len(indent) - len(near.written)) * actual / written
	if extra <= 0 {
		return near.actual[:max(len(near.actual)+extra, 0)]
	}
	unit := indent + deepest.actual
	return near.actual + strings.Repeat(unit[len(unit)-1:], extra)
}

func tabWidth(spaces, tabs int) int {
	if tabs > 0 && spaces >= 2*tabs && spaces%tabs == 0 {
		return spaces / tabs
	}
	return 4
}

// similarity is the share of pairs of bytes that the starts of a and b have in common, from 0 to 1.
func similarity(a, b string) float64 {
	const compared = 200
	a, b = a[:min(len(a), compared)], b[:min(len(b), compared)]
	if len(a) < 2 || len(b) < 2 {
		return 0
	}
	var pairs [1024]uint8
	slot := func(s string, i int) *uint8 { return &pairs[(int(s[i-1])*37+int(s[i]))%len(pairs)] }
	for i := 1; i < len(a); i++ {
		*slot(a, i)++
	}
	shared := 0
	for i := 1; i < len(b); i++ {
		if n := slot(b, i); *n > 0 {
			*n--
			shared++
		}
	}
	return float64(2*shared) / float64(len(a)+len(b)-2)
}

// closest shows the part of lines that is most like old, to follow the news that old is not there.
func closest(lines, old []string) string {
	const compared, shown = 20, 30
	wanted := keys(old[:min(len(old), compared)], loosest)
	longest := slices.Index(wanted, slices.MaxFunc(wanted, func(a, b string) int { return len(a) - len(b) }))
	have := keys(lines, loosest)
	best, bestScore := -1, 0.5
	for start := range have {
		score := 0.0
		for i, want := range wanted[:min(len(wanted), len(have)-start)] {
			if have[start+i] == want && want != "" {
				score += min(float64(len(want))/8, 1)
			} else if i == longest {
				score += similarity(have[start+i], want)
			}
		}
		if score > bestScore {
			best, bestScore = start, score
		}
	}
	if best < 0 {
		return " Nothing there is like it: read the file again."
	}
	var b strings.Builder
	b.WriteString(" The closest is:")
	for i, line := range lines[best:min(best+len(old), best+shown, len(lines))] {
		fmt.Fprintf(&b, "\n%d\t%s", best+i+1, strings.ToValidUTF8(tool.Head(line, maxLine/4), "\uFFFD"))
	}
	return b.String()
}
