package engine

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/store"
)

// commit stores events along with c, the state and what the history has gained, all or nothing. It does nothing in a
// process that does not drive the session. The caller holds s.mu.
//
// A failed commit is kept and made again with the next, so a caller need only look at the error before it does what
// must not be done unrecorded: ask the model, or run a tool.
func (s *Session) commit(c store.Change, events ...Event) error {
	if s.lock == nil {
		return nil
	}
	for _, e := range events {
		s.state.track(e)
		c.Events = append(c.Events, encodeEvent(e))
	}
	if s.history != nil {
		c.Messages, s.state.Messages = s.history.Drain()
		s.state.Head = s.history.Head()
	}
	c.State = s.state.encode()
	if c.Touch {
		s.info.UpdatedAt = time.Now().UTC()
	}
	err := s.journal.Commit(c)
	if err != nil {
		s.engine.log.Error("cannot store a session", zap.String("session", s.id), zap.Error(err))
	}
	return err
}

// update changes the session under its lock, and commits the change with the events that tell of it.
func (s *Session) update(change func() []Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commit(store.Change{}, change()...)
}

// emit commits events that come with no other change.
func (s *Session) emit(events ...Event) { _ = s.update(func() []Event { return events }) }

func (s *Session) notice(level Level, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.emit(Event{Type: EventNotice, Level: level, Text: text})
	if s.origin != nil {
		s.origin.Output(text + "\n")
	}
}

// warnOnce warns the user, unless the last warning on that subject was the same. No lines mean that all is well again.
func (s *Session) warnOnce(subject string, lines ...string) {
	text := strings.Join(lines, "\n")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.noticed[subject] == text || s.lock == nil || s.origin != nil {
		return
	}
	if s.noticed[subject] = text; text != "" {
		_ = s.commit(store.Change{}, Event{Type: EventNotice, Level: LevelWarning, Text: text})
	}
}

func encodeEvent(e Event) store.Event {
	stored := store.Event{Type: string(e.Type), Call: e.CallID}
	e.Type, e.CallID = "", ""
	var err error
	if stored.Data, err = json.Marshal(e); err != nil {
		stored.Type, stored.Call = string(EventNotice), ""
		stored.Data, _ = json.Marshal(Event{Level: LevelWarning, Text: "An event could not be recorded: " + err.Error()})
	}
	return stored
}

func decodeEvents(stored iter.Seq2[store.Event, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for from, err := range stored {
			e := Event{Cursor: Cursor(from.Cursor), Type: EventType(from.Type), CallID: from.Call, Text: from.Text}
			if len(from.Data) > 0 {
				if damage := json.Unmarshal(from.Data, &e); damage != nil {
					e = Event{Cursor: e.Cursor, Type: EventNotice, Level: LevelWarning, Text: "A stored event is damaged: " + damage.Error()}
				}
			}
			if !yield(e, err) {
				return
			}
		}
	}
}
