//go:build unix

package files

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"bulkhead/engine/internal/tool"
)

func TestWriteIsAtomicAndKeepsModeAndLinks(t *testing.T) {
	b := newBench(t, "script", "a\n")
	b.Must(os.Chmod(b.Path("script"), 0o750))
	b.Link("link", "script")
	reader, err := os.Open(b.Path("script"))
	b.Must(err)
	defer reader.Close()
	b.Text("edit", edit("link", "a", "b"))
	b.Expect("script", "b\n")
	if old, _ := io.ReadAll(reader); string(old) != "a\n" {
		t.Errorf("a reader of the old file saw %q", old)
	}
	if target, _ := os.Readlink(b.Path("link")); target != "script" {
		t.Error("the link is gone")
	}
	b.Text("apply_patch", patch("*** Update File: script\n*** Move to: moved"))
	if info, _ := os.Stat(b.Path("moved")); info.Mode() != 0o750 {
		t.Errorf("the mode is %v", info.Mode())
	}
	call, err := b.Prepare("write", args{"path": "link", "content": ""})
	b.Must(err)
	if want := "Write link → " + b.Path("script"); call.Title != want {
		t.Errorf("the title is %q, want %q", call.Title, want)
	}
}

func TestSessionsLoseNoChangeToEachOther(t *testing.T) {
	b := newBench(t, "f", "end")
	var calls []*tool.Call
	for range 8 {
		b.Tools = New(b.Workspace)
		call, err := b.Prepare("edit", edit("f", "end", "x end"))
		b.Must(err)
		calls = append(calls, call)
	}
	var running sync.WaitGroup
	var done atomic.Int32
	for _, call := range calls {
		running.Go(func() {
			if _, err := call.Run(t.Context(), b); err == nil {
				done.Add(1)
			}
		})
	}
	running.Wait()
	if done.Load() != 1 {
		t.Errorf("%d changes to one version of a file were reported done", done.Load())
	}
}

func TestLockedFolderOnlyDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "f", "a")
		defer lockFolders(t.Context(), []*change{{before: &snapshot{path: tool.Path{Real: b.Path("f")}}}})()
		b.Text("edit", edit("f", "a", "b"))
		b.Expect("f", "b")
	})
}

func TestPipesAndDevicesNeverHang(t *testing.T) {
	b := newBench(t)
	b.Must(syscall.Mkfifo(b.Path("pipe"), 0o600))
	b.Fails("read", args{"path": "pipe"}, "named pipe")
	b.Fails("read", args{"path": "pipe/below"}, "no such file")
	b.Fails("read", args{"path": "/dev/zero"}, "a device")
	for name, call := range changesOf("pipe") {
		b.Fails(name, call, "named pipe")
	}
}
