//go:build unix

package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestReadDoesNotWaitOnAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, 10); !errors.Is(err, ErrNotRegular) {
		t.Errorf("got %v", err)
	}
}

func TestWritesKeepLinksAndSetModes(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Chmod(target, 0o644), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		write func(string, []byte) error
		mode  os.FileMode
	}{{Replace, 0o644}, {WritePrivate, 0o600}} {
		if err := c.write(link, []byte(c.mode.String())); err != nil {
			t.Fatal(err)
		}
		info, _ := os.Stat(target)
		if data, _ := os.ReadFile(target); string(data) != c.mode.String() || info.Mode() != c.mode {
			t.Errorf("the target holds %q with mode %v, want %v", data, info.Mode(), c.mode)
		}
	}
}
