package soak

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/world"
)

// Capabilities and mounts belong to a thread and to the processes that it starts. The functions that change them keep the
// test's goroutine on its thread for good, so that the thread ends with the test and nothing else is affected.

// obeyModes makes file modes bind the agents that this goroutine launches, even when it is root.
func obeyModes(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_DAC_OVERRIDE, 0, 0, 0); err != nil {
		t.Skipf("root ignores file modes, and cannot give that up here: %v", err)
	}
}

// smallDisk makes the data folder a file system of its own, for this goroutine and the agents that it launches.
func smallDisk(t *testing.T, w *world.World) disk {
	t.Helper()
	w.Must(os.MkdirAll(w.Data, 0o700))
	runtime.LockOSThread()
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount("tmpfs", w.Data, "tmpfs", 0, "size=4m")
	}
	if err != nil {
		t.Skipf("cannot mount a file system here: %v", err)
	}
	t.Cleanup(func() { w.Must(unix.Unmount(w.Data, unix.MNT_DETACH)) })
	ballast := filepath.Join(w.Data, "ballast")
	return func(_ *editor.Editor, room int64) func() {
		var stat unix.Statfs_t
		w.Must(unix.Statfs(w.Data, &stat))
		w.Must(os.WriteFile(ballast, make([]byte, int64(stat.Bavail)*int64(os.Getpagesize())-room), 0o600))
		return func() { w.Must(os.Remove(ballast)) }
	}
}

// sizeLimit stands in for a full disk without any privilege: it limits the size of the files that an agent writes.
func sizeLimit(_ *testing.T, w *world.World) disk {
	return func(ed *editor.Editor, room int64) func() {
		if log, err := os.Stat(storeFile(w) + "-wal"); err == nil {
			room += log.Size()
		}
		var old unix.Rlimit
		w.Must(unix.Prlimit(ed.PID(), unix.RLIMIT_FSIZE, nil, &old))
		w.Must(unix.Prlimit(ed.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(room), Max: old.Max}, nil))
		return func() {
			if err := unix.Prlimit(ed.PID(), unix.RLIMIT_FSIZE, &old, nil); !errors.Is(err, unix.ESRCH) {
				w.Must(err)
			}
		}
	}
}
