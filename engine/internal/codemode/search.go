package codemode

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bulkhead/internal/textfmt"
)

const (
	defaultResults = 8
	maxResults     = 50
	maxQuery       = 500
)

// finder ranks tools by the words that they share with a query.
type finder struct {
	tools []Tool
	// weights says, for each word, which tools have it and how prominently.
	weights map[string]map[int]float64
}

func newFinder(tools []Tool) *finder {
	f := &finder{tools: tools, weights: map[string]map[int]float64{}}
	for i, t := range tools {
		f.add(i, clip(t.Description, 2000), 1)
		f.add(i, t.Server, 2)
		f.add(i, t.Name, 3)
	}
	return f
}

func (f *finder) add(tool int, text string, weight float64) {
	for _, word := range words(text) {
		if f.weights[word] == nil {
			f.weights[word] = map[int]float64{}
		}
		f.weights[word][tool] = weight
	}
}

// search returns the signatures of the best matches.
func (f *finder) search(query string, limit int) string {
	if limit <= 0 {
		limit = defaultResults
	}
	found := f.rank(strings.TrimSpace(query))
	if len(found) == 0 {
		return fmt.Sprintf("No tool matches %q. Try other words. There are:\n%s", query, Index(f.tools, 2000))
	}
	var lines []string
	shown := min(len(found), limit, maxResults)
	for _, i := range found[:shown] {
		if about := summary(f.tools[i].Description, 1000); about != "" {
			lines = append(lines, "// "+about)
		}
		lines = append(lines, signature(f.tools[i], true))
	}
	if more := len(found) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("// %d more match less well. Object.keys(tools[server]) lists every name.", more))
	}
	return strings.Join(lines, "\n")
}

func (f *finder) rank(query string) []int {
	scores := map[int]float64{}
	for _, word := range words(query) {
		matches := f.matches(word)
		rarity := math.Log(1 + float64(len(f.tools))/float64(len(matches)))
		for tool, weight := range matches {
			scores[tool] += weight * rarity
		}
	}
	for i, t := range f.tools {
		// Whatever its words, every tool can be found by its name.
		forms := []string{t.Name, t.Server + "." + t.Name, t.Server + "_" + t.Name, t.Server + " " + t.Name, accessor(t.Server, t.Name)}
		if query == "" || slices.Contains(forms, query) {
			scores[i] += 1e6
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b int) int {
		x, y := f.tools[a], f.tools[b]
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(len(x.Name), len(y.Name)), cmp.Compare(a, b))
	})
}

// matches returns the tools that have word or, at half the weight, a longer or shorter form of it.
func (f *finder) matches(word string) map[int]float64 {
	found := map[int]float64{}
	for other, tools := range f.weights {
		share := 1.0
		if other != word {
			if !related(word, other) {
				continue
			}
			share = 0.5
		}
		for tool, weight := range tools {
			found[tool] = max(found[tool], share*weight)
		}
	}
	return found
}

func related(word, other string) bool {
	if word[0] >= 0x80 {
		return strings.Contains(other, word) // some scripts put no spaces between words
	}
	return len(word) >= 3 && strings.HasPrefix(other, word) || len(other) >= 4 && strings.HasPrefix(word, other)
}

// words splits prose, snake_case and camelCase alike, in lower case and without a plural's ending.
func words(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range text {
		if unicode.IsUpper(c) && unicode.IsLower(previous) || unicode.IsDigit(c) != unicode.IsDigit(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		previous = c
	}
	list := strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	for i, word := range list {
		if stem, ok := strings.CutSuffix(word, "ies"); ok && len(stem) > 2 {
			list[i] = stem + "y"
		} else if len(word) > 3 {
			list[i] = strings.TrimSuffix(word, "s")
		}
	}
	return list
}

// suggest returns the error for a server, or else its tool, that does not exist.
func suggest(names map[string][]string, server, name string) string {
	tools, known := names[server]
	switch {
	case len(names) == 0:
		return fmt.Sprintf("there is no server %q: no MCP tool is available", server)
	case !known:
		return fmt.Sprintf("there is no server %q; write tools[server][tool], %s", server, suggestServer(names, server))
	}
	nearest := textfmt.Nearest(name, tools)
	if len(nearest) == 0 {
		return fmt.Sprintf("%s has no tool %q available; search(\"keywords\") finds those that it has", server, name)
	}
	return fmt.Sprintf("%s has no tool %q available; the nearest are %s, and search(\"keywords\") finds others",
		server, name, quoteAll(nearest))
}

// suggestServer says what to write for a server that does not exist. The model may have used a tool's name in its place.
func suggestServer(names map[string][]string, wanted string) string {
	const maxServers = 5
	servers := slices.Sorted(maps.Keys(names))
	for _, server := range servers {
		for _, tool := range names[server] {
			if tool == wanted || textfmt.Fold(server+tool) == textfmt.Fold(wanted) {
				return "as in " + accessor(server, tool)
			}
		}
	}
	if nearest := textfmt.Nearest(wanted, servers); len(nearest) > 0 {
		servers = nearest
	}
	return "with a server such as " + quoteAll(servers[:min(len(servers), maxServers)])
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, ", ")
}
