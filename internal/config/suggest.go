package config

import "fmt"

// likelyField returns the name that key was probably meant to be, or "".
func likelyField(key string, fields []field) string {
	names := fieldNames(fields)
	for _, f := range fields {
		names = append(names, f.aliases...)
	}
	return closest(key, names)
}

// closest returns the option that is a slip of the hand away from word, or "".
func closest(word string, options []string) string {
	word = fold(word)
	best, least := "", min(1+len(word)/5, 3)+1
	for _, option := range options {
		if o := fold(option); len(word) < len(o)+least {
			if d := distance(word, o); d < least {
				best, least = option, d
			}
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}

func didYouMean(likely string) string {
	if likely == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", likely)
}
