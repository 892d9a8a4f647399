package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// makeDirs makes the folders that path needs, and returns a function that removes those of them that are still empty.
func makeDirs(path string) (remove func(), err error) {
	var made []string
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, dir)
	}
	return func() {
		for _, dir := range made {
			_ = os.Remove(dir)
		}
	}, os.MkdirAll(filepath.Dir(path), 0o777)
}
