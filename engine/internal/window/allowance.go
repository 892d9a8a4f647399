package engine

import "sync"

// minResult is the least text, in bytes, to which a result is cut.
const minResult = 2 << 10

// allowance shares a third of the context window among the results of one step. Compaction cannot make room for results
// that the model has yet to see, so on a small window they must be cut as they come.
type allowance struct {
	mu             sync.Mutex // guards bytes and calls: what is left, and for how many
	bytes, calls   int
	reservePerCall int
}

func newAllowance(window, calls int) *allowance {
	bytes := window * bytesPerToken / 3
	return &allowance{bytes: bytes, calls: calls, reservePerCall: bytes / calls / 2}
}

// take returns how much of a result of that size the model may have.
func (a *allowance) take(size int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls--
	size = min(size, max(a.bytes-a.calls*a.reservePerCall, minResult))
	a.bytes -= size
	return size
}
