package tool_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

const owner, colleague = 12345, 23456

// writeAs replaces the file f of b. Since nothing is refused to root, root does so as the user uid.
func writeAs(b *tooltest.Bench, uid uintptr, content string) (before, after fs.FileInfo, err error) {
	before, err = os.Stat(b.Path("f"))
	b.Must(errors.Join(err, os.Chmod(b.Home, 0o755), os.Chmod(filepath.Dir(b.Home), 0o755)))
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine, and its identity with it.
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, uid, 0, 0)
		done <- tool.WriteFile(b.Path("f"), []byte(content), before)
	}()
	failed := <-done
	after, err = os.Stat(b.Path("f"))
	b.Must(err)
	if entries, _ := os.ReadDir(b.Dir); len(entries) != 1 {
		b.T.Errorf("the folder holds %v", entries)
	}
	return before, after, failed
}

func TestAFileThatCannotBeReplacedIsWrittenInPlace(t *testing.T) {
	b := tooltest.New(t, "f", "a longer text")
	b.Must(errors.Join(os.Chmod(b.Path("f"), 0o666), os.Chmod(b.Dir, 0o555)))
	t.Cleanup(func() { b.Must(os.Chmod(b.Dir, 0o700)) })
	before, after, err := writeAs(b, colleague, "short")
	b.Expect("f", "short")
	if err != nil || !os.SameFile(before, after) {
		t.Errorf("got %v; the same file: %v", err, os.SameFile(before, after))
	}
	b.Must(os.Chmod(b.Path("f"), 0o444))
	if _, _, err := writeAs(b, colleague, "other"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	b.Expect("f", "short")
}

func TestWriteKeepsTheOwner(t *testing.T) {
	for name, c := range map[string]struct {
		uid      uintptr
		mode     fs.FileMode
		want     string
		replaced bool
	}{
		"root":                     {0, 0o750 | fs.ModeSetgid, "new", true},
		"another user":             {colleague, 0o666, "new", false},
		"one who may not write it": {colleague, 0o644, "old", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := tooltest.New(t, "f", "old")
			if err := os.Chown(b.Path("f"), owner, owner); err != nil {
				t.Skip("only root can give a file away:", err)
			}
			b.Must(errors.Join(os.Chmod(b.Path("f"), c.mode), os.Chmod(b.Dir, 0o777)))
			before, after, err := writeAs(b, c.uid, "new")
			b.Expect("f", c.want)
			if (err == nil) != (c.want == "new") || os.SameFile(before, after) == c.replaced {
				t.Errorf("got %v; the same file: %v", err, os.SameFile(before, after))
			}
			if stat, _ := after.Sys().(*syscall.Stat_t); stat.Uid != owner || stat.Gid != owner || after.Mode() != c.mode {
				t.Errorf("it is now %d:%d %v", stat.Uid, stat.Gid, after.Mode())
			}
		})
	}
}
