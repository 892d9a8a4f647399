package tool

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxSpans is how many of a session's latest commands are remembered.
	maxSpans = 256
	// fileTick is how far a file's time can lag behind the clock.
	fileTick = 10 * time.Millisecond
)

// Commands remembers when a session's commands ran. That tells whether a file was changed by a command, which the
// editor may not have noticed.
type Commands struct {
	mu    sync.Mutex // guards spans
	spans [][2]time.Time
}

// Begin notes that a command starts. Call ended when it has.
func (c *Commands) Begin() (ended func()) {
	start := time.Now().Add(-fileTick)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spans = append(c.spans[max(len(c.spans)+1-maxSpans, 0):], [2]time.Time{start, time.Now()})
	}
}

// RanAt reports whether a command was running at a file's time of change.
func (c *Commands) RanAt(t time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.spans, func(span [2]time.Time) bool { return !t.Before(span[0]) && !t.After(span[1]) })
}
