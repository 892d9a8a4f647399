package tool

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"bulkhead/internal/textfile"
)

// WriteFile replaces the file at a real path so that a reader, or a crash, finds the old content or the new. The file
// gets the mode and owner of like, or without it those of any new file.
func WriteFile(path string, data []byte, like fs.FileInfo) error {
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
	owned := like == nil || keepOwner(f, like)
	if like != nil {
		_ = f.Chmod(like.Mode()) // Not every file system has modes.
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	// Only root may give a file to another user, so replacing that user's file would change its owner.
	if _, err := os.Lstat(path); err == nil && !owned {
		return writeInPlace(path, data, fs.ErrPermission)
	}
	if err := os.Rename(temporary, path); err != nil {
		return writeInPlace(path, data, err)
	}
	return nil
}

// writeInPlace is for a file that can be written but not replaced: one in a read-only folder, one mounted into a
// container, or one that a Windows program holds open. cause is why replacing failed. If it is none of these, it is
// returned.
func writeInPlace(path string, data []byte, cause error) error {
	if !errors.Is(cause, fs.ErrPermission) && !errors.Is(cause, syscall.EBUSY) && !errors.Is(cause, syscall.EROFS) && !textfile.InUse(cause) {
		return cause
	}
	f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return cause
	}
	_, err = f.Write(data)
	if err == nil {
		err = f.Truncate(int64(len(data)))
	}
	return errors.Join(err, f.Close())
}
