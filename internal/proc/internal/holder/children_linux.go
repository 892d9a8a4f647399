package holder

import (
	"errors"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"bulkhead/internal/proc/internal/keeper"
)

// termGrace is how long what is left has to exit after SIGTERM. It must end before the keeper loses patience with the holder.
const termGrace = keeper.TermGrace / 2

// children reaps the programs that the holder started, and the orphans that it adopted.
type children struct {
	mu      sync.Mutex       // guards waiters, and is held while reaping
	waiters map[int]*os.File // where to report each program's exit
}

func newChildren() *children {
	c := &children{waiters: map[int]*os.File{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			c.mu.Lock()
			c.reap()
			c.mu.Unlock()
		}
	}()
	return c
}

// reap collects the children that have exited, and reports whether others remain. The caller holds c.mu.
func (c *children) reap() (remain bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if replies := c.waiters[pid]; replies != nil {
			_ = Send(replies, Reply{Status: status}, nil) // the owner may have gone
			_ = replies.Close()
			delete(c.waiters, pid)
		}
	}
}

// endAll asks the children to exit, and then forces them. Their own children become ours as they die.
func (c *children) endAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	asked := map[int]bool{}
	for deadline := time.Now().Add(termGrace); c.reap(); time.Sleep(2 * time.Millisecond) {
		for _, pid := range ownChildren() {
			if time.Now().After(deadline) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !asked[pid] {
				asked[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
	}
}

func ownChildren() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if parent, _ := keeper.Inspect(pid); parent == os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}
