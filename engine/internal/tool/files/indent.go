package files

import (
	"slices"
	"strings"
)

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// reindent gives the new lines, fresh, the indentation of the file. old are the lines as the model wrote them, and actual
// the same lines in the file. A line that the model only copied comes out as the file has it.
func reindent(actual, old, fresh []string) []string {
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

// translate returns the file's indent for one that the model wrote. It starts from the nearest known pair, and scales
// the difference.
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
		written, actual = 1, 1
		switch {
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
