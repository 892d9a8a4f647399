package engine

import (
	"errors"

	"bulkhead/engine/internal/store"
)

func (s *Session) driving() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lock != nil
}

// drive makes this process the one that writes to the session, if it is not yet. It takes up the state that the last
// driver left, and closes whatever that one left open.
func (s *Session) drive() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock != nil {
		return nil
	}
	lock, err := s.engine.lock(s.id)
	if err != nil {
		return err
	}
	row, err := s.engine.row(s.id)
	if err == nil {
		s.state, err = decodeState(row.State)
	}
	if err == nil && s.state.Running {
		err = s.loadHistory()
	}
	if err != nil {
		lock.Release()
		return err
	}
	s.lock, s.info.Title = lock, row.Title
	if s.state.GrantedIn != s.dir {
		s.state.Grants, s.state.GrantedIn = nil, s.dir
	}
	s.revision++
	s.journal.Resume(row.End, s.state.Running)
	return s.mend()
}

func (e *Engine) lock(id string) (*store.Lock, error) {
	lock, err := e.store.Lock(id)
	if errors.Is(err, store.ErrLocked) {
		return nil, fail(ErrLocked, "this session is open in another window or process, and only one can drive it: "+
			"close it there and try again, or fork it")
	}
	return lock, err
}

// interrupted is the result of a call that was open when its process died. Such a call is never run again.
const interrupted = "Interrupted: the session ended before this call's result was recorded. " +
	"It may or may not have taken effect, so check before you repeat it."

// mend closes what a dead process, or the original of a fork, had open. The caller holds s.mu.
func (s *Session) mend() error {
	var events []Event
	for _, id := range s.state.Requests {
		events = append(events, Event{Type: EventRequestEnded, RequestID: id})
	}
	for _, id := range s.state.Calls {
		events = append(events, Event{Type: EventToolResult, CallID: id, Result: &ToolResult{Content: []Block{Text(interrupted)}, IsError: true}})
	}
	if s.state.Running {
		s.closeHistory(interrupted, "interrupted")
		events = append(events, Event{Type: EventTurnEnded, End: &TurnEnd{Reason: StopInterrupted}})
	}
	if len(events) == 0 {
		return nil
	}
	return s.commit(store.Change{}, events...)
}
