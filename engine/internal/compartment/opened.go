package compartment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
)

// withOpenedFiles creates the paths that were opened for editing and are missing, since only what exists can be opened.
func (p *Plan) withOpenedFiles() (plan *Plan, created []string, err error) {
	missing := slices.DeleteFunc(slices.Clone(p.opened), func(n permission.Need) bool { return n.Class != permission.Edit || exists(n.Resource) })
	if len(missing) == 0 {
		return p, nil, nil
	}
	for _, n := range missing {
		if err := create(n); err != nil {
			return nil, nil, fmt.Errorf("%s could not be opened, so nothing was run: %w", n.Resource, err)
		}
		created = append(created, n.Resource)
	}
	plan, err = p.Open(p.opened)
	return plan, created, err
}

// removeUnused removes the files that were created to be opened, if the command has not touched them.
func (r *Run) removeUnused() {
	for _, path := range r.created {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.ModTime().Equal(untouched()) {
			_ = os.Remove(path)
		}
	}
}

// untouched is the time that such a file is given.
func untouched() time.Time { return time.Unix(0, 0) }

func create(n permission.Need) error {
	if fspath.ResolveOrClean(n.Resource) != n.Resource {
		return errors.New("a link has appeared on its way")
	}
	if n.IsFolder() {
		return os.MkdirAll(n.Resource, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(n.Resource), 0o777); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(n.Resource, nil, 0o666), os.Chtimes(n.Resource, untouched(), untouched()))
}
