package config

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// field is a key of a settings object, as its struct's tags describe it.
type field struct {
	name    string
	aliases []string
	enum    []string
	index   []int
}

func fieldsOf(t reflect.Type) []field {
	list := func(tag string) []string { return strings.Fields(strings.ReplaceAll(tag, ",", " ")) }
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name := f.Tag.Get("json"); name != "" {
			fields = append(fields, field{name, list(f.Tag.Get("alias")), list(f.Tag.Get("enum")), f.Index})
		}
	}
	return fields
}

func (f field) answersTo(key string) bool { return isOneOf(key, f.name) || isOneOf(key, f.aliases...) }

func fieldNames(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// fold makes baseURL, base_url and BaseUrl the same.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

func isOneOf(key string, names ...string) bool {
	key = fold(key)
	return slices.ContainsFunc(names, func(name string) bool { return fold(name) == key })
}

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

func quoteKey(key string) string { return `"` + shownKey(key) + `"` }

// shownKey cuts a key where a value may have been pasted into it, as in "TOKEN=…" or "Authorization: …".
func shownKey(key string) string {
	const longest = 48
	if i := strings.IndexAny(key, "= "); i > 0 {
		key = key[:i] + "…"
	}
	if runes := []rune(key); len(runes) > longest {
		key = string(runes[:longest/4]) + "…"
	}
	return printable(key)
}

// printable escapes what could move a terminal's cursor or forge a line.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
