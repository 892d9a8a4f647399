//go:build unix

package files

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// lockWait is how long a change waits for its turn before it goes ahead, since any program may hold a folder's lock.
const lockWait = 5 * time.Second

// lockFolders keeps other sessions, of this process or another, from writing between the check of a file and its
// change. It locks folders because replacing a file would leave a lock behind with the old one.
func lockFolders(ctx context.Context, changes []*change) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	var dirs []string
	for _, c := range changes {
		dirs = append(dirs, filepath.Dir(c.before.path.Real))
	}
	slices.Sort(dirs)
	var held []int
	for _, dir := range slices.Compact(dirs) {
		fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		held = append(held, fd)
		// A flock that waits cannot be cancelled.
		for errors.Is(syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return func() {
		for _, fd := range held {
			_ = syscall.Flock(fd, syscall.LOCK_UN)
			_ = syscall.Close(fd)
		}
	}
}
