package shell

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"bulkhead/engine/internal/tool"
)

const (
	// The model sees the head and the tail of a long output. The tail is longer, since that is where commands sum up.
	headSize = 8 << 10
	tailSize = 20 << 10
	// maxSaved is how much of one command's output is kept in its file.
	maxSaved = 64 << 20
	// maxLive is how much of one command's output is shown while it runs.
	maxLive = 1 << 20
	// peekSize is how much of the file is looked at in one go.
	peekSize = 64 << 10
)

// capture keeps a job's output in bounded memory: the ends of what is unread, and the whole in a file once it is long.
type capture struct {
	workspace *tool.Workspace

	liveMu sync.Mutex // guards live and shown, and is held while live runs
	live   func(string)
	shown  int

	mu         sync.Mutex // guards the rest
	head, tail []byte
	unread     int64
	total      int64
	early      []byte // everything, until there is a file
	file       *os.File
	saveErr    error
	grew       chan struct{} // closed at the next write; nil if nobody waits for one
}

func (c *capture) write(text string) {
	if text == "" {
		return
	}
	c.keep(text)
	c.liveMu.Lock()
	defer c.liveMu.Unlock()
	if c.live == nil {
		return
	}
	c.shown += len(text)
	if c.shown <= maxLive {
		c.live(text)
		return
	}
	c.live("\n[The rest is too long to show while it runs.]\n")
	c.live = nil
}

// detach ends the live view: when it returns, nothing more is shown.
func (c *capture) detach() {
	c.liveMu.Lock()
	defer c.liveMu.Unlock()
	c.live = nil
}

func (c *capture) keep(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.grew != nil {
		close(c.grew)
		c.grew = nil
	}
	c.save(text)
	c.total += int64(len(text))
	c.unread += int64(len(text))
	n := min(len(text), headSize-len(c.head))
	c.head = append(c.head, text[:n]...)
	c.tail = append(c.tail, text[max(n, len(text)-tailSize):]...)
	if extra := len(c.tail) - tailSize; extra > 0 {
		c.tail = c.tail[:copy(c.tail, c.tail[extra:])]
	}
}

func (c *capture) save(text string) {
	if c.saveErr != nil || c.total >= maxSaved {
		return
	}
	if c.file == nil {
		if len(c.early)+len(text) <= headSize+tailSize {
			c.early = append(c.early, text...)
			return
		}
		c.file, c.saveErr = c.workspace.Create("bash-*.txt")
		if c.saveErr == nil {
			_, c.saveErr = c.file.Write(c.early)
		}
		c.early = nil
	}
	if c.saveErr == nil {
		_, c.saveErr = c.file.WriteString(text[:min(int64(len(text)), maxSaved-c.total)])
	}
}

func (c *capture) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		err := c.file.Close()
		if c.saveErr == nil {
			c.saveErr = err
		}
	}
	c.early = nil
}

// size returns how many bytes of output there have been.
func (c *capture) size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// outputAfter returns a channel that is closed once there is output past offset.
func (c *capture) outputAfter(offset int64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total > offset {
		ready := make(chan struct{})
		close(ready)
		return ready
	}
	if c.grew == nil {
		c.grew = make(chan struct{})
	}
	return c.grew
}

// peek returns a piece of the unread output from offset on, and the offset after it. It skips what was not kept.
func (c *capture) peek(offset int64) (piece []byte, next int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	offset = max(offset, c.total-c.unread)
	inMemory := c.tail
	if c.unread == int64(len(c.head)+len(c.tail)) {
		inMemory = slices.Concat(c.head, c.tail)
	}
	start := c.total - int64(len(inMemory))
	if offset < start {
		if saved := c.readSaved(offset); len(saved) > 0 {
			return saved, offset + int64(len(saved))
		}
		offset = start
	}
	return slices.Clone(inMemory[offset-start:]), c.total
}

// readSaved returns a piece of the file from offset on, or nothing if the file does not reach so far.
func (c *capture) readSaved(offset int64) []byte {
	if c.file == nil {
		return nil
	}
	file, _, err := tool.Open(c.file.Name()) // c.file is closed when the job ends
	if err != nil {
		return nil
	}
	defer file.Close()
	piece := make([]byte, min(peekSize, c.total-offset))
	n, _ := file.ReadAt(piece, offset)
	return piece[:n]
}

func (c *capture) hasUnread() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unread > 0
}

// read returns the output since the last read.
func (c *capture) read() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	head, tail := string(c.head), string(c.tail)
	unread := c.unread
	c.head, c.tail = nil, nil
	c.unread = 0
	if unread == int64(len(head)+len(tail)) {
		return overwrite(head + tail)
	}
	// Cut at line ends, unless that would give up much.
	if i := strings.LastIndexByte(head, '\n'); i > headSize/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i < tailSize/2 {
		tail = tail[i+1:]
	}
	head, tail = strings.ToValidUTF8(head, ""), strings.ToValidUTF8(tail, "")
	omitted := unread - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes omitted; %s]\n%s", overwrite(head), omitted, c.savedNote(), overwrite(tail))
}

func (c *capture) savedNote() string {
	switch {
	case c.saveErr != nil:
		return "the output could not be saved: " + c.saveErr.Error()
	case c.total > maxSaved:
		return fmt.Sprintf("the first %d MiB of the output are in %s", maxSaved>>20, c.file.Name())
	}
	return "the whole output is in " + c.file.Name()
}
