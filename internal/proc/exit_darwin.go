package proc

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit returns once pid has exited or ctx is done.
func awaitExit(ctx context.Context, pid int) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer unix.Close(queue)
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer cancelled.Close()
	defer cancel.Close()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()
	changes := []unix.Kevent_t{
		{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT},
		{Ident: uint64(cancelled.Fd()), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD},
	}
	for {
		// A process that is already gone comes back as an event too.
		if _, err := unix.Kevent(queue, changes, make([]unix.Kevent_t, 2), nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
