package textfmt

import "strings"

// List renders items as a Markdown list, with the line that line gives for each.
func List[T any](items []T, line func(T) string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + line(item)
	}
	return strings.Join(lines, "\n")
}
