// Package proctest lets tests check that processes are running or gone.
package proctest

import (
	"testing"
	"time"
)

// timeout is generous, because only a failing test waits that long.
const timeout = 20 * time.Second

// WaitGone waits until the process has exited, and fails the test if it does not.
func WaitGone(t testing.TB, pid int) {
	t.Helper()
	for deadline := time.Now().Add(timeout); Alive(pid); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("process %d still runs after %v", pid, timeout)
		}
	}
}
