package textfile

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// busyWait is how long a file that another program holds is waited for. Windows lets nobody replace a file that is
// being read, be it by another bulkhead or by a virus scanner, and nobody open one that is being replaced.
const busyWait = time.Second

// OpenFile is os.OpenFile, but on Windows it waits a moment for a program that holds the file.
func OpenFile(path string, flag int, mode os.FileMode) (f *os.File, err error) {
	err = while(InUse, func() error {
		f, err = os.OpenFile(path, flag, mode)
		return err
	})
	return f, err
}

// Rename is os.Rename, but on Windows it waits a moment for a program that holds either file.
func Rename(from, to string) error {
	// A target that is open is reported as forbidden.
	held := func(err error) bool { return InUse(err) || runtime.GOOS == "windows" && os.IsPermission(err) }
	return while(held, func() error { return os.Rename(from, to) })
}

// InUse reports whether err is Windows' refusal of a file that another program has open.
func InUse(err error) bool {
	const sharingViolation = syscall.Errno(32)
	return runtime.GOOS == "windows" && errors.Is(err, sharingViolation)
}

// while repeats try for as long as it finds the file busy. It polls, since nothing tells when a file is free.
func while(busy func(error) bool, try func() error) error {
	deadline := time.Now().Add(busyWait)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := try(); !busy(err) || !time.Now().Before(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
