package logfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOpensLazilyAndPrivately(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	log := New(dir, "")
	log.Debug("below the level")
	New(dir, "off").Error("switched off")
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("the data folder was made before anything was logged")
	}
	log.Info("hello")
	if got := read(t, Path(dir)); !strings.Contains(got, fmt.Sprintf(`"msg":"hello","pid":%d`, os.Getpid())) {
		t.Errorf("log = %s", got)
	}
	for _, path := range []string{dir, Path(dir)} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestRecoversFromAnUnwritableFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	log := New(dir, "debug")
	log.Debug("lost")
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	log.Debug("kept")
	if got := read(t, Path(dir)); strings.Contains(got, "lost") || !strings.Contains(got, "kept") {
		t.Errorf("log = %s", got)
	}
}

func TestRotatesAtItsLimit(t *testing.T) {
	dir := t.TempDir()
	log := New(dir, "")
	log.Info(strings.Repeat("x", maxSize))
	log.Info("next")
	if older, newer := read(t, Path(dir)+".1"), read(t, Path(dir)); len(older) < maxSize || len(newer) > 200 {
		t.Errorf("the older log has %d bytes and the newer %d", len(older), len(newer))
	}
}

// Writers share nothing but the path, as processes do.
func TestWritersLoseNothingAcrossARotation(t *testing.T) {
	const writers, each = 8, 100
	entry := []byte("0123456789abcde\n")
	f := file{Path(t.TempDir()), int64(writers * each * len(entry) * 2 / 3)}
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range each {
				if _, err := f.Write(entry); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	older, _ := os.ReadFile(f.path + ".1") // Windows may have refused each rename
	if got := string(older) + read(t, f.path); got != string(bytes.Repeat(entry, writers*each)) {
		t.Errorf("%d of %d entries are whole", strings.Count(got, string(entry)), writers*each)
	}
}
