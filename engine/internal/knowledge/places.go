package knowledge

import (
	"path/filepath"
	"strings"
)

// Places says where to look. An empty one is passed over.
type Places struct {
	Dir       string // the session's folder
	Root      string // the repository's root; Dir or a folder above it
	Home      string
	ConfigDir string // bulkhead's own
}

// folders returns the folders from the root down to the session's.
func (p Places) folders() []string {
	if p.Dir == "" {
		return nil
	}
	below, ok := between(p.Root, p.Dir)
	if !ok {
		return []string{p.Dir}
	}
	return append([]string{p.Root}, below...)
}

// between returns the folders under top, down to and including dir, and whether dir is top or lies under it.
func between(top, dir string) (folders []string, ok bool) {
	rel, err := filepath.Rel(top, dir)
	if top == "" || err != nil || !filepath.IsLocal(rel) {
		return nil, false
	}
	for part := range strings.SplitSeq(rel, string(filepath.Separator)) {
		if part != "." {
			top = filepath.Join(top, part)
			folders = append(folders, top)
		}
	}
	return folders, true
}
