package files

import (
	"slices"
	"strconv"
	"strings"
)

// dataRadius is how many lines around a change are checked for data that looks like numbered lines.
const dataRadius = 5

// separators are what our read and other agents' put between a line's number and its text.
func separators() []string { return []string{"\t", "→", ": ", "| ", " | ", ":", "|"} }

// numbering is a run of lines that have consecutive numbers before them, as if pasted from a read.
type numbering struct {
	separator string
	// first is the number of the first line, and given and plain are the lines with and without their numbers.
	first        int
	given, plain []string
}

// cutNumber parts a line from its number. An empty line may have lost the space of its separator.
func cutNumber(line, separator string) (number int, text string, ok bool) {
	line = strings.TrimLeft(line, " ")
	rest := strings.TrimLeft(line, "0123456789")
	number, err := strconv.Atoi(line[:len(line)-len(rest)])
	if err != nil {
		return 0, "", false
	}
	if rest == strings.TrimRight(separator, " \t") {
		return number, "", true
	}
	text, ok = strings.CutPrefix(rest, separator)
	return number, text, ok
}

// hasNumbers reports whether any of lines starts like a numbered one.
func hasNumbers(lines []string) bool {
	return slices.ContainsFunc(separators(), func(separator string) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			_, text, ok := cutNumber(line, separator)
			return ok && text != ""
		})
	})
}

// findNumbering reads lines as numbered. The first may lack its number, since a copy often starts after it.
func findNumbering(lines []string) (numbering, bool) {
	for _, separator := range separators() {
		if n, ok := readNumbering(lines, separator); ok {
			return n, true
		}
	}
	return numbering{}, false
}

func readNumbering(lines []string, separator string) (numbering, bool) {
	n := numbering{separator: separator, given: lines, plain: slices.Clone(lines)}
	for i, line := range lines {
		number, text, ok := cutNumber(line, separator)
		if !ok && (i == 0 || line == "") {
			continue
		}
		if !ok || number <= i || n.first != 0 && number != n.first+i {
			return numbering{}, false
		}
		n.first = number - i
		n.plain[i] = text
	}
	return n, n.first != 0 && strings.TrimSpace(strings.Join(n.plain, "")) != ""
}

func (n numbering) isNumbered(line string) bool {
	_, _, ok := cutNumber(line, n.separator)
	return ok
}

// nearData reports whether the file itself has lines like numbered ones, at or near the indexes from to to.
func (n numbering) nearData(file []string, from, to int) bool {
	end := min(to+len(n.plain)+dataRadius, len(file))
	return slices.ContainsFunc(file[max(from-dataRadius, 0):end], n.isNumbered)
}

// fits reports whether the numbers can be those of the lines at the index at. They may be off, since earlier changes
// move lines. But near data that looks numbered they must be exact, since they might be values.
func (n numbering) fits(file []string, at int) bool {
	return n.first == at+1 || n.first <= len(file) && !n.nearData(file, at, at)
}

// strip takes the numbers off the lines that are to replace n's, of which all, some or none may have one. It fails if a
// number may belong to the text.
func (n numbering) strip(lines []string, nearData bool) (plain []string, ok bool) {
	indented := func(line string) bool { return strings.HasPrefix(line, " ") && n.isNumbered(line) }
	padded := slices.ContainsFunc(n.given, indented)
	lowest, highest := n.first, n.first+len(n.given)+len(lines)
	plain = slices.Clone(lines)
	for i, line := range lines {
		number, text, numbered := cutNumber(line, n.separator)
		if !numbered {
			continue
		}
		if number < lowest || number > highest || indented(line) && !padded || nearData && !n.hasExtraColumn(line) {
			return nil, false
		}
		lowest = number
		plain[i] = text
	}
	return plain, true
}

// hasExtraColumn reports whether line is one of the given lines, or has as many columns as a given row of data has
// with its number.
func (n numbering) hasExtraColumn(line string) bool {
	for i, given := range n.given {
		isRow := given != n.plain[i] && n.isNumbered(n.plain[i])
		if line == given && given != n.plain[i] || isRow && strings.Count(line, n.separator) == strings.Count(given, n.separator) {
			return true
		}
	}
	return false
}
