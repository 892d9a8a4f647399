package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"bulkhead/internal/textfile"
)

// blobs is a folder of contents, each named by its hash.
type blobs struct {
	dir string

	mu      sync.Mutex // guards used and counted
	used    int64
	counted bool
}

var errFull = errors.New("the session's space for undo is full")

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// put keeps data, unless the folder would then hold more than limit.
func (b *blobs) put(data []byte, limit int64) (hash string, err error) {
	hash = hashOf(data)
	path := filepath.Join(b.dir, hash)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(data)) {
		return hash, nil
	}
	if !b.reserve(int64(len(data)), limit) {
		return "", errFull
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return "", err
	}
	return hash, replace(path, data, 0o600)
}

func (b *blobs) reserve(size, limit int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.counted {
		b.counted = true
		entries, _ := os.ReadDir(b.dir) // there is no folder until the first put
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				b.used += info.Size()
			}
		}
	}
	if b.used+size > limit {
		return false
	}
	b.used += size
	return true
}

func (b *blobs) get(hash string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(b.dir, filepath.Base(hash)))
	if err == nil && hashOf(data) != hash {
		return nil, errors.New("the saved copy is damaged")
	}
	return data, err
}

// replace puts a file, or a link to data, at path in one step.
func replace(path string, data []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".bulkhead-*")
	if err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		err = errors.Join(file.Close(), os.Remove(file.Name()), os.Symlink(string(data), file.Name()))
	} else {
		_, err = file.Write(data)
		_ = file.Chmod(mode) // some file systems have no modes
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		err = textfile.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
