package textfmt

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxNearest is how many names are suggested.
	maxNearest = 3
	// minSimilarity is the share of their pairs of letters that two names must have in common to be near.
	minSimilarity = 0.45
)

// Nearest returns up to three of names that may be meant by name, the likeliest first: those that it misspells, and then
// those that have much of it.
func Nearest(name string, names []string) []string {
	type candidate struct {
		name       string
		typos      int
		similarity float64
	}
	name = Fold(name)
	pairs := letterPairs(name)
	var near []candidate
	for _, other := range names {
		folded := Fold(other)
		c := candidate{other, typos(name, folded), similarity(pairs, letterPairs(folded))}
		contained := min(len(name), len(folded)) >= 3 && (strings.Contains(folded, name) || strings.Contains(name, folded))
		if c.typos < unrelated || c.similarity >= minSimilarity || contained {
			near = append(near, c)
		}
	}
	slices.SortFunc(near, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.typos, b.typos), cmp.Compare(b.similarity, a.similarity), cmp.Compare(a.name, b.name))
	})
	var nearest []string
	for _, c := range near[:min(len(near), maxNearest)] {
		nearest = append(nearest, c.name)
	}
	return nearest
}

// Misspelled returns the first of names that is the fewest typos away from name, or "" if none is a few away.
func Misspelled(name string, names []string) string {
	name = Fold(name)
	best, fewest := "", unrelated
	for _, other := range names {
		if n := typos(name, Fold(other)); n < fewest {
			best, fewest = other, n
		}
	}
	return best
}

// Fold makes baseURL, base_url and Base-Url the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// unrelated is more typos than any name can have.
const unrelated = 4

// typos returns the distance from typed to meant, or unrelated if that is too far for a name of its length.
func typos(typed, meant string) int {
	most := min(1+len(typed)/5, unrelated-1)
	if len(typed) > len(meant)+most || len(meant) > len(typed)+most {
		return unrelated
	}
	if n := distance(typed, meant); n <= most {
		return n
	}
	return unrelated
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

func letterPairs(name string) map[string]bool {
	pairs := map[string]bool{}
	for i := range len(name) - 1 {
		pairs[name[i:i+2]] = true
	}
	return pairs
}

// similarity is Dice's coefficient: 1 for equal sets, and 0 for sets that share nothing.
func similarity(a, b map[string]bool) float64 {
	shared := 0
	for pair := range b {
		if a[pair] {
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(len(a)+len(b), 1))
}
