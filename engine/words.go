package engine

import (
	"strings"

	"bulkhead/internal/textfmt"
)

// list renders items as a Markdown list.
func list[T any](items []T, line func(T) string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + line(item)
	}
	return strings.Join(lines, "\n")
}

// cell makes text fit in a cell of a Markdown table.
func cell(text string) string {
	line, _ := textfmt.Line(text, maxTitle)
	return strings.ReplaceAll(line, "|", `\|`)
}

// unless returns reason when ok is false, and else "".
func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}
