package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// writeDisk replaces the file at a real path so that a reader, or a crash, finds the old content or the new. The file
// gets the mode and owner of like, or without it those of any new file.
func writeDisk(path string, data []byte, like fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if like != nil {
		mode = 0o600
	}
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp")
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return writeInPlace(path, data, err)
	}
	defer os.Remove(temporary)
	_, err = f.Write(data)
	if like != nil {
		// Not every user may give a file away, and not every file system has modes.
		keepOwner(f, like)
		_ = f.Chmod(like.Mode())
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return writeInPlace(path, data, err)
	}
	return nil
}

// writeInPlace is for a file that can be written but not replaced: one in a read-only folder, one mounted into a
// container, or one that a Windows program holds open. For any other cause it returns that.
func writeInPlace(path string, data []byte, cause error) error {
	if !errors.Is(cause, fs.ErrPermission) && !errors.Is(cause, syscall.EBUSY) {
		return cause
	}
	f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return cause
	}
	if _, err = f.Write(data); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	return errors.Join(err, f.Close())
}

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
