package record

import "bulkhead/engine/internal/model"

// Usage is engine.Usage as it is stored.
type Usage struct {
	ContextUsed      int     `json:"contextUsed"`
	ContextSize      int     `json:"contextSize"`
	Cost             float64 `json:"cost"`
	InputTokens      int     `json:"inputTokens"`
	OutputTokens     int     `json:"outputTokens"`
	CacheReadTokens  int     `json:"cacheReadTokens"`
	CacheWriteTokens int     `json:"cacheWriteTokens"`
}

// Window is what a change of the history needs to know in order to report how full the context is.
type Window struct {
	// Size is the model's context window, or 0 to keep the last one.
	Size int
	// Overhead is the tokens of the system prompt and the tools.
	Overhead int
}

// Usage returns the figures as of the model's last reply.
func (r *Record) Usage() Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Usage
}

// Spend adds a request's tokens and cost. The next commit stores them.
func (r *Record) Spend(used model.Usage, cost float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	total := &r.state.Usage
	total.Cost += cost
	total.InputTokens += used.Input
	total.OutputTokens += used.Output
	total.CacheReadTokens += used.CacheRead
	total.CacheWriteTokens += used.CacheWrite
}

// updateUsage measures the context again, and returns the event that reports it. The caller holds r.mu.
func (r *Record) updateUsage(w Window) Event {
	usage := &r.state.Usage
	usage.ContextUsed = max(w.Overhead+r.history.Tokens()+r.state.Slack, 0)
	if w.Size > 0 {
		usage.ContextSize = w.Size
	}
	return newEvent(typeUsage, payload{Usage: usage})
}
