package tool

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
)

const (
	// maxSuggestions is how many existing paths are offered for one that is missing.
	maxSuggestions = 3
	// maxSearched is how many folder entries are looked at for a name that was sought in the wrong folder.
	maxSearched = 5000
	// minSimilarity is how similar a name must be to the missing one to be suggested.
	minSimilarity = 0.6
)

// Suggest returns " Did you mean …?" with the existing paths that may have been meant by the missing p, or "" if there
// are none. It names only what the call may read.
func (w *Workspace) Suggest(r Runtime, p Path) string {
	root, err := fspath.Resolve(w.Dir)
	if err != nil || exists(p.Real) {
		return ""
	}
	var names []string
	for _, path := range slices.Concat(similarPaths(p.Real), pathsNamed(root, VisibleForm(filepath.Base(p.Real)))) {
		name := path
		if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
			name = rel
		}
		name = OneLine(name)
		if !slices.Contains(names, name) && r.Allowed(permission.Need{Action: "read", Class: permission.Read, Resource: path}) {
			names = append(names, name)
		}
		if len(names) == maxSuggestions {
			break
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(names, " or ") + "?"
}

// similarPaths returns the existing paths that differ from path in its first missing name, the most alike first.
func similarPaths(path string) []string {
	dir, name, rest := filepath.Dir(path), filepath.Base(path), ""
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir, name, rest = filepath.Dir(dir), filepath.Base(dir), filepath.Join(name, rest)
	}
	var paths []string
	for _, similar := range similarEntries(dir, name) {
		if whole := filepath.Join(dir, similar, rest); exists(whole) {
			paths = append(paths, whole)
		} else {
			paths = append(paths, filepath.Join(dir, similar))
		}
	}
	return paths
}

func similarEntries(dir, name string) []string {
	// The separator keeps a named pipe from being opened.
	entries, _ := os.ReadDir(dir + string(filepath.Separator))
	scores := map[string]float64{}
	var names []string
	for _, e := range entries {
		if score := nameSimilarity(name, e.Name()); score > minSimilarity {
			scores[e.Name()] = score
			names = append(names, e.Name())
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
	return names
}

// nameSimilarity compares file names. Letter case and what cannot be seen do not count, and swapped letters or another
// extension count little.
func nameSimilarity(a, b string) float64 {
	a, b = strings.ToLower(VisibleForm(a)), strings.ToLower(VisibleForm(b))
	if a == b {
		return 1
	}
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	letters := func(name string) string { return string(slices.Sorted(slices.Values([]byte(name)))) }
	score := Similarity(a, b)
	if stem(a) != "" && stem(a) == stem(b) || len(a) == len(b) && letters(a) == letters(b) {
		return max(score, 0.9)
	}
	return score
}

// pathsNamed returns the paths below root that end in name, the shallowest first. It skips hidden folders and those of
// installed packages.
func pathsNamed(root, name string) []string {
	var paths []string
	queue := []string{root}
	searched := 0
	for len(queue) > 0 && searched < maxSearched {
		dir := queue[0]
		queue = queue[1:]
		entries, _ := os.ReadDir(dir)
		searched += len(entries)
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			if strings.EqualFold(VisibleForm(e.Name()), name) {
				paths = append(paths, path)
			}
			if e.IsDir() && !strings.HasPrefix(e.Name(), ".") && e.Name() != "node_modules" {
				queue = append(queue, path)
			}
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Similarity is the share of byte pairs that the starts of a and b have in common, from 0 to 1. It allocates nothing,
// since it is called for each line of a file.
func Similarity(a, b string) float64 {
	const compared = 200
	a, b = a[:min(len(a), compared)], b[:min(len(b), compared)]
	if len(a) < 2 || len(b) < 2 {
		return 0
	}
	var pairs [1024]uint8
	slot := func(s string, i int) *uint8 { return &pairs[(int(s[i-1])*37+int(s[i]))%len(pairs)] }
	for i := 1; i < len(a); i++ {
		*slot(a, i)++
	}
	shared := 0
	for i := 1; i < len(b); i++ {
		if n := slot(b, i); *n > 0 {
			*n--
			shared++
		}
	}
	return float64(2*shared) / float64(len(a)+len(b)-2)
}
