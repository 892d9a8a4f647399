// Package catalog knows the limits, prices and abilities of hosted models.
//
// The facts come from Charm's catwalk, by way of generate.go. They are embedded as text and searched in place, so they
// cost nothing until a model is looked up, and then only that model's line is parsed.
package catalog

import (
	_ "embed"
	"strconv"
	"strings"

	"bulkhead/engine/internal/model"
)

//go:generate go run generate.go

//go:embed models.tsv
var table string

// Entry is what is known of a model.
type Entry struct {
	// ID is the provider's name for the model.
	ID, Name string
	// ContextWindow is the most that a request may hold, which for some models is less than the advertised window.
	ContextWindow, MaxOutput int
	// Default marks the model that a provider's users get unless they choose.
	Default         bool
	Images, Reasons bool
	// Efforts is empty for a model that reasons but has no named levels.
	Efforts []string
	Price   model.Price
}

// Models returns a provider's models.
func Models(provider string) []Entry {
	var entries []Entry
	for line := range strings.Lines(from(provider + "\t")) {
		if !strings.HasPrefix(line, provider+"\t") {
			break
		}
		entries = append(entries, parse(line))
	}
	return entries
}

// Find returns a provider's model. An id without a date finds the model with one, as it does at Anthropic.
func Find(provider, id string) (Entry, bool) {
	for _, end := range []string{"\t", "-20"} {
		if line, _, _ := strings.Cut(from(provider+"\t"+id+end), "\n"); line != "" && !strings.Contains(id, "\t") {
			e := parse(line)
			e.ID = id
			return e, true
		}
	}
	return Entry{}, false
}

// from returns the table from the first line that starts with prefix.
func from(prefix string) string {
	i := strings.Index(table, "\n"+prefix)
	if i < 0 {
		return ""
	}
	return table[i+1:]
}

// parse ignores errors, since a test parses every line.
func parse(line string) Entry {
	f := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
	number := func(i int) float64 {
		n, _ := strconv.ParseFloat(f[i], 64)
		return n
	}
	return Entry{
		ID: f[1], Name: f[2], ContextWindow: int(number(3)), MaxOutput: int(number(4)),
		Default: strings.Contains(f[5], "d"), Images: strings.Contains(f[5], "i"), Reasons: strings.Contains(f[5], "r"),
		Efforts: strings.FieldsFunc(f[6], func(r rune) bool { return r == ',' }),
		Price:   model.Price{Input: number(7), Output: number(8), CacheRead: number(9), CacheWrite: number(10)},
	}
}
