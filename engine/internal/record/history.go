package record

import (
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/window"
)

// LoadHistory reads the history, unless it has been read. The other methods in this file need it, and so does a Turn.
func (r *Record) LoadHistory() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history != nil {
		return nil
	}
	return r.setHead(r.state.Head)
}

// setHead makes the history the chain that ends in a stored message. The caller holds r.mu.
func (r *Record) setHead(head int64) error {
	chain, err := r.store.Chain(r.key, head)
	if err != nil {
		return err
	}
	loaded, err := history.Load(chain, r.state.Messages)
	if err != nil {
		return err
	}
	r.history = loaded
	return nil
}

// Head returns the number of the history's newest message.
func (r *Record) Head() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Head()
}

// Messages returns the history as a request has it.
func (r *Record) Messages() []*model.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Messages()
}

// Entries returns the history with what bulkhead knows about each message.
func (r *Record) Entries() []*history.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Entries()
}

// Tokens estimates the size of the history. slack is how far the provider's count of the last request lay above ours.
func (r *Record) Tokens() (estimate, slack int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Tokens(), r.state.Slack
}

// TokensWithoutFacts estimates the size of the conversation itself.
func (r *Record) TokensWithoutFacts() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Tokens() - r.history.FactTokens()
}

// AddNote adds words of bulkhead's own.
func (r *Record) AddNote(text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.AddNote(text)
	return r.commit(store.Change{})
}

// AddReply adds a finished reply, and returns its calls. reported is the provider's count of the tokens of the request and
// the reply together, or 0.
func (r *Record) AddReply(reply model.Message, reported int, w Window) (calls []model.Part, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls = r.history.AddReply(reply)
	if reported > 0 {
		r.state.Slack = reported - w.Overhead - r.history.Tokens()
	}
	return calls, r.commit(store.Change{}, r.updateUsage(w))
}

// AddBrokenReply stores what a reply that failed has cost. It adds the reply's text and then note, unless they are empty.
func (r *Record) AddBrokenReply(text, note string, w Window) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text != "" {
		r.history.AddReply(model.Message{Parts: []model.Part{model.Text(text)}})
	}
	if note != "" {
		r.history.AddNote(note)
	}
	return r.commit(store.Change{}, r.updateUsage(w))
}

// Result is the outcome of one of the model's calls.
type Result struct {
	// Call is the call as the model made it, and Tool the name of the tool that it meant.
	Call    model.Part
	Tool    string
	Content []model.Part
	IsError bool
}

// AddResult adds a call's result, with the events that show it.
func (r *Record) AddResult(result Result, events ...Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.AddResult(result.Call, result.Tool, result.Content, result.IsError)
	return r.commit(store.Change{}, events...)
}

// Facts are what the model must know now. A history gets those that differ from what it last said.
type Facts struct {
	List []history.Fact
	// Withdrawn reports whether a fact that the history has, and List lacks, no longer holds.
	Withdrawn func(key string) bool
}

// Replace stores a shorter history in the place of the present one. facts may be nil.
func (r *Record) Replace(entries []*history.Entry, facts *Facts, w Window) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := w.Overhead + r.history.Tokens()
	r.history.Replace(entries)
	if facts != nil {
		r.history.AddFacts(facts.List, facts.Withdrawn)
	}
	r.state.Slack = window.Rescale(r.state.Slack, before, w.Overhead+r.history.Tokens())
	return r.commit(store.Change{}, r.updateUsage(w))
}

// Restore makes an earlier history the present one. The next commit stores that.
func (r *Record) Restore(head int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.restore(head)
}

// restore is Restore for a caller that holds r.mu.
func (r *Record) restore(head int64) error {
	r.state.Slack = 0
	// The chain is read from the store, so that must have every message first.
	if err := r.commit(store.Change{}); err != nil {
		return err
	}
	return r.setHead(head)
}

// closeHistory leaves the history as the next prompt needs it: each open call gets result, the messages that wait are
// added, and the model has the last word. The caller holds r.mu.
func (r *Record) closeHistory(result, reply string) {
	r.history.Answer(result)
	r.takeSteering()
	r.history.Close(reply)
}
