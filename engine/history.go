package engine

import (
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/store"
)

// loadHistory reads the history if it has not been read. The caller holds s.mu.
func (s *Session) loadHistory() error {
	if s.history != nil {
		return nil
	}
	return s.setHead(s.state.Head)
}

// setHead makes the history the chain that ends in a stored message. The caller holds s.mu.
func (s *Session) setHead(head int64) error {
	chain, err := s.engine.store.Chain(s.key, head)
	if err != nil {
		return err
	}
	h, err := history.Load(chain, s.state.Messages)
	if err == nil {
		s.history = h
	}
	return err
}

// head returns the newest message of the history.
func (s *Session) head() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.Head()
}

// putBack makes an earlier history the present one. It fails only if the store does, which the next turn will say.
// The caller holds s.mu.
func (s *Session) putBack(head int64) bool {
	s.state.Slack = 0
	return s.commit(store.Change{}) == nil && s.setHead(head) == nil
}

// takeSteering moves the messages that wait into the history. The caller holds s.mu.
func (s *Session) takeSteering() {
	for _, parts := range s.state.Steering {
		s.history.AddSteering(parts)
	}
	s.state.Steering = nil
}

// closeHistory leaves the history as a next prompt needs it. The caller holds s.mu.
func (s *Session) closeHistory(result, reply string) {
	s.history.Answer(result)
	s.takeSteering()
	s.history.Close(reply)
}
