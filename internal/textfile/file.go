package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The reasons, beside those of the system, for which Read refuses a file.
var (
	ErrNotRegular = errors.New("it is not a regular file")
	ErrTooLarge   = errors.New("it is too large")
)

// Read returns the decoded text of a regular file of at most limit bytes. Its errors are of type *fs.PathError.
func Read(path string, limit int) (string, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return "", err
	}
	text, err := Decode(data)
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

// ReadBytes is Read without the decoding.
func ReadBytes(path string, limit int) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	f, err := OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := read(f, limit)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: Cause(err)}
	}
	return data, nil
}

func read(f *os.File, limit int) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, ErrNotRegular
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%w: the limit is %d KiB", ErrTooLarge, limit>>10)
	}
	return data, nil
}

// Missing reports whether err says that there is no such file, which includes a path that runs through a file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Cause strips the operation and the path from err, for a message that names the file itself.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// WritePrivate replaces the file with data, for the user's eyes alone, and makes its folder if need be. A reader, or a
// crash, finds the old content or the new and never a part.
func WritePrivate(path string, data []byte) error {
	return write(path, data, 0o600)
}

// Replace is WritePrivate, but an existing file keeps its mode.
func Replace(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil {
		return write(path, data, info.Mode().Perm())
	}
	return WritePrivate(path, data)
}

func write(path string, data []byte, mode fs.FileMode) error {
	// Dotfile managers keep settings behind links, which a rename would replace.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Sync(), f.Close(), os.Chmod(f.Name(), mode))
	if err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
