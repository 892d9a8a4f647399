package files

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
)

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
