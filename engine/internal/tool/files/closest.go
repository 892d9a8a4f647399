package files

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/tool"
)

// maxShown is how many of a file's lines an error shows.
const maxShown = 30

// closest returns the end of an "old was not found" error: the part of lines that is most like old.
func closest(lines, old []string, hidden secrets) string {
	if !hasNumbers(old) {
		return closestLines(lines, old, hidden)
	}
	if n, ok := findNumbering(old); ok && !slices.ContainsFunc(lines, n.isNumbered) {
		old = n.plain
	}
	return numbersHint + closestLines(lines, old, hidden)
}

func closestLines(lines, old []string, hidden secrets) string {
	const compared = 20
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
	switch {
	case best >= 0:
		return " The closest is:" + excerpt(lines, best, len(old), hidden)
	case len(lines) <= maxShown:
		return " The whole file is:" + excerpt(lines, 0, len(lines), hidden)
	}
	return " Nothing there is like it: read the file again."
}

// excerpt shows up to count lines from the index start, numbered as read does, each after a line end.
func excerpt(lines []string, start, count int, hidden secrets) string {
	if len(lines) == 0 {
		return ""
	}
	lines = strings.Split(hidden.mask(strings.Join(lines, "\n")), "\n")
	if last := len(lines) - 1; last > start && lines[last] == "" {
		lines = lines[:last] // what follows the last line end is no line
	}
	var b strings.Builder
	for i, line := range lines[start:min(start+min(count, maxShown), len(lines))] {
		fmt.Fprintf(&b, "\n%d\t%s", start+i+1, strings.ToValidUTF8(tool.Head(line, maxLine/4), "\uFFFD"))
	}
	return b.String()
}
