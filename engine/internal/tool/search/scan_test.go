package search

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// agreesWithRegexp compares a scan, in chunks so small that every boundary is tried, with package regexp line by line.
func agreesWithRegexp(t *testing.T, pattern, text string, context int) *scanner {
	t.Helper()
	re, reErr := regexp.Compile(pattern)
	q, err := newQuery(grepArgs{Pattern: pattern, Context: context})
	if reErr != nil || err != nil || text == "" || strings.HasSuffix(text, "\r") {
		return nil
	}
	q.limit = len(text) + 1
	lines := slices.Collect(strings.Lines(text))
	var matches []bool
	for _, l := range lines {
		matches = append(matches, re.MatchString(strings.TrimSuffix(strings.TrimSuffix(l, "\n"), "\r")))
	}
	var want, got []line
	for i := range lines {
		if slices.Contains(matches[max(i-q.context, 0):min(i+q.context+1, len(lines))], true) {
			want = append(want, line{number: i + 1, matches: matches[i]})
		}
	}
	s := newScanner(q)
	s.buffer, s.number = make([]byte, 8), 1
	if err := s.read(t.Context(), strings.NewReader(text), false); err != nil {
		t.Fatal(err)
	}
	for _, l := range s.lines {
		got = append(got, line{number: l.number, matches: l.matches})
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q in %.200q with context %d:\ngot  %v\nwant %v", pattern, text, q.context, got, want)
	}
	return s
}

func randomText(random *rand.Rand, n int, pieces ...string) string {
	var b strings.Builder
	for range n {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func TestScanAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		pattern := randomText(random, 1+random.IntN(5), "a", "bz", "Q", "k", "é", ".", "*", "+", "?", "|", "^", "$", `\b`, `\B`, `\s`, `\w`, "[^a]", "(?i)", "(a|Qz)", "{2}")
		text := randomText(random, 40, "a", "bz", "BZ", "Q", "q", "z", "K", "\u212a", "é", "É", " ", "\n", "\n", "\r\n", "\r", "\xff")
		agreesWithRegexp(t, pattern, text, random.IntN(3))
	}
}

func TestStatesAreBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	text := randomText(random, 10*maxStates, "a", "b") + "\n" + strings.Repeat("a", 20) + "c\n"
	if s := agreesWithRegexp(t, "[aA][ab]{14}[cd]", text, 0); len(s.states) > maxStates {
		t.Errorf("there are %d states", len(s.states))
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`(?i)\bfoo|ba[rz]$`, "Foo\r\nx\n\nbaz", 1)
	f.Fuzz(func(t *testing.T, pattern, text string, context int) { agreesWithRegexp(t, pattern, text, context) })
}
