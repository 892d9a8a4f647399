package holder

import (
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/sandbox/layout"
)

// renewInterval is how often the mounts of a running program are checked.
const renewInterval = 250 * time.Millisecond

// renewMounts keeps a layout in force for as long as a process group lives, and then closes namespace. The kernel drops a mount
// when its file is replaced from outside, which is how git and editors save.
func renewMounts(namespace, group int, l layout.Layout) {
	defer unix.Close(namespace)
	lives := func() bool {
		time.Sleep(renewInterval)
		return syscall.Kill(-group, 0) == nil
	}
	if group <= 0 || !lives() { // the program did not start, or has ended
		return
	}
	runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
	if unix.Unshare(unix.CLONE_FS) != nil || unix.Setns(namespace, unix.CLONE_NEWNS) != nil {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it must not go on with a wall that may have a gap
		return
	}
	restricted := slices.DeleteFunc(slices.Clone(l), func(e layout.Entry) bool { return e.Access == layout.Write || e.Source != "" })
	for alive := true; alive; alive = lives() {
		for _, e := range restricted {
			if lostMount(e.Path) {
				remount(e)
			}
		}
	}
}

func lostMount(path string) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat)
	return err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0
}

// remount leaves a failure, as when the file is replaced once more, to the next round.
func remount(e layout.Entry) {
	m, err := prepareMount(e, false)
	if err != nil {
		return
	}
	defer unix.Close(m.tree)
	if m.attach() == nil {
		_ = m.seal()
	}
}
