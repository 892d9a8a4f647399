package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func needsProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
}

// keeperOf returns the pid of the keeper that an agent started, or 0.
func keeperOf(agent int) int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		// One that has ended reads as empty.
		if line, _ := os.ReadFile(file); string(line) == fmt.Sprintf("bulkhead-keeper\x00%d\x00", agent) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return pid
		}
	}
	return 0
}

// children counts a process's children, those that it has failed to reap included.
func children(pid int) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		if status, _ := os.ReadFile(file); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			n++
		}
	}
	return n
}

func descriptors(t *testing.T, pid int) int {
	t.Helper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

// memory returns, in KiB, what a process holds apart from the pages of files.
func memory(t *testing.T, pid int) (kib int) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		_, err = fmt.Sscan(rest, &kib)
	}
	if err != nil {
		t.Fatal(err)
	}
	return kib
}
