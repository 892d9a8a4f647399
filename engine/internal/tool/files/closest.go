package files

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
)

// closest shows the part of lines that is most like old, to follow the news that old is not there.
func closest(lines, old []string) string {
	if !hasNumbers(old) {
		return closestLines(lines, old)
	}
	if n, ok := findNumbering(old); ok && !slices.ContainsFunc(lines, n.isNumbered) {
		old = n.plain
	}
	return numbersHint + closestLines(lines, old)
}

func closestLines(lines, old []string) string {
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
				score += tool.Similarity(have[start+i], want)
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
