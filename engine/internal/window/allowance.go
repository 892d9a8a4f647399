package window

import (
	"cmp"
	"sync"

	"bulkhead/engine/internal/model"
)

const (
	// minResult is the least text, in bytes, to which a result is cut.
	minResult = 2 << 10
	// maxPrompt is the most text, in bytes, that a prompt gives a model.
	maxPrompt = 4 << 20
	// usualWindow stands for a window whose size is not known yet.
	usualWindow = 128_000
)

// PromptLimit returns the length in bytes to which each text of a prompt is cut. Together they get about half of a
// window of that size, since nothing could later make room for a prompt that fills it. A size of 0 is unknown.
func PromptLimit(size int, prompt []model.Part) int {
	lengths := make([]int, len(prompt))
	for i, p := range prompt {
		lengths[i] = len(p.Text)
	}
	return fairShare(lengths, min(bytesOf(cmp.Or(size, usualWindow)/2), maxPrompt))
}

// Allowance shares a third of the window among the results of one step. Compaction cannot make room for results that
// the model has yet to see, so on a small window they must be cut as they come. It is safe for concurrent use.
type Allowance struct {
	reservePerCall int

	mu           sync.Mutex // guards bytes and calls: what is left, and for how many
	bytes, calls int
}

// NewAllowance returns the allowance for a session's step with that many calls. If the results may set off a compaction,
// they get no more than fits beside what is pinned.
func NewAllowance(s Session, calls int) *Allowance {
	info := s.Model()
	share := info.ContextWindow / 3
	if s.Estimate()+share > capacity(s) {
		share = min(share, max(spare(s), 0)*2/3)
	}
	bytes := bytesOf(share)
	return &Allowance{bytes: bytes, calls: calls, reservePerCall: bytes / calls / 2}
}

// Take returns how many bytes of a result of that size the model may have.
func (a *Allowance) Take(size int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls--
	size = min(size, max(a.bytes-a.calls*a.reservePerCall, minResult))
	a.bytes -= size
	return size
}
