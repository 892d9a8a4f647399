package snapshot

import (
	"context"
	"errors"
	"fmt"

	"bulkhead/engine/internal/git"
)

// repositories asks git about work trees.
type repositories struct{ git.Runner }

var errTooMany = errors.New("the repository has too many files")

// list returns the paths, relative and with slashes, that ls-files gives for options.
func (g repositories) list(ctx context.Context, root string, limit int, options ...string) (names []string, err error) {
	err = g.Run(ctx, root, "", git.Each(0, func(name string) error {
		if names = append(names, name); len(names) > limit {
			return fmt.Errorf("%w (over %d)", errTooMany, limit)
		}
		return nil
	}), append([]string{"ls-files", "-z", "--exclude-standard"}, options...)...)
	return names, err
}
