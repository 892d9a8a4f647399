package undo

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"bulkhead/engine/internal/snapshot"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

// put writes over a file as the file tools do, so that it keeps its owner, and replaces anything else.
func put(path string, data []byte, mode fs.FileMode) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && mode.IsRegular() {
		if err := tool.WriteFile(path, data, info); err != nil || info.Mode() == mode {
			return err
		}
		return os.Chmod(path, mode)
	}
	if err == nil && info.IsDir() {
		_ = os.Remove(path) // only if it is empty; otherwise the write says what is in the way
	}
	return snapshot.WriteFile(path, data, mode)
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("restoring it failed: %w", textfile.Cause(err))
}

// remove removes a file, and the folders below base that this leaves empty.
func remove(path, base string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	for dir := filepath.Dir(path); len(dir) > len(base); dir = filepath.Dir(dir) {
		if err := os.Remove(dir); err != nil {
			break // it is not empty
		}
	}
	return nil
}
