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

// boundary is the real path of the repository that a file must stay in. It is empty for the user's own files.
type boundary string

func (p Places) boundary() boundary {
	root := p.Dir
	if _, ok := between(p.Root, p.Dir); ok {
		root = p.Root
	}
	resolved, _ := filepath.EvalSymlinks(root)
	return boundary(cmp.Or(resolved, root))
}

// contains reports whether path lies in the repository, going by its text alone.
func (f boundary) contains(path string) bool {
	_, ok := between(string(f), path)
	return ok
}

// resolve returns the real path of a file that may be read.
func (f boundary) resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || f == "" {
		return resolved, err
	}
	rel, err := filepath.Rel(string(f), resolved)
	if err != nil || !filepath.IsLocal(rel) {
		return "", errOutside
	}
	parts := strings.Split(strings.ToLower(rel), string(filepath.Separator))
	if slices.Contains(parts, ".git") || isPrivate(parts[len(parts)-1]) {
		return "", errPrivate
	}
	return resolved, nil
}

// isPrivate reports whether a file of that name, in lower case, often holds the user's keys although it lies in a
// repository. The rules may let the model read it, but a repository must not be able to have it sent with every
// request.
func isPrivate(name string) bool {
	extension := filepath.Ext(name)
	if equalsAnyFold(extension, ".example", ".sample", ".template") {
		return false
	}
	return strings.HasPrefix(name, ".env") || equalsAnyFold(name, ".mcp.json", ".npmrc", ".yarnrc.yml") ||
		equalsAnyFold(extension, ".pem", ".key", ".tfvars", ".tfstate")
}
