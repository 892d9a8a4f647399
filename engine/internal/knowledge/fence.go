package knowledge

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

var (
	errOutside = errors.New("left out: it leads outside the repository; keep shared files in your home folder instead")
	errPrivate = errors.New("left out: it leads to a file that may hold secrets")
)

// fence is the real path of the repository that a file must stay in. The user's own files have none.
type fence string

func (p Places) fence() fence {
	root := p.Dir
	if _, ok := between(p.Root, p.Dir); ok {
		root = p.Root
	}
	resolved, _ := filepath.EvalSymlinks(root)
	return fence(cmp.Or(resolved, root))
}

// resolve returns the real path of a file that may be read.
func (f fence) resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || f == "" {
		return resolved, err
	}
	rel, err := filepath.Rel(string(f), resolved)
	if err != nil || !filepath.IsLocal(rel) {
		return "", errOutside
	}
	parts := strings.Split(strings.ToLower(rel), string(filepath.Separator))
	if name := parts[len(parts)-1]; slices.Contains(parts, ".git") || strings.HasPrefix(name, ".env") || name == ".mcp.json" {
		return "", errPrivate
	}
	return resolved, nil
}
