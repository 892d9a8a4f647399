package compartment

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// maxUnused is how long a cache, or a temporary folder that a crash left, is kept after its last use.
const maxUnused = 30 * 24 * time.Hour

// sweep removes the folders in roots that have not been used for long.
func sweep(ctx context.Context, roots ...string) {
	for _, root := range roots {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			info, err := entry.Info()
			if ctx.Err() == nil && err == nil && time.Since(info.ModTime()) > maxUnused {
				removeAll(filepath.Join(root, entry.Name()))
			}
		}
	}
}

// useFolder makes a folder if need be, and notes that it is in use.
func useFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Chtimes(dir, time.Time{}, time.Now())
}

// removeAll also removes read-only folders, such as those of Go's modules. What it cannot remove waits for the next sweep.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
