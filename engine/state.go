package engine

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/store"
)

// state is all that is stored of a session besides its events and messages. Every commit writes it, so it holds nothing
// that grows with the history. Add fields, and rename none.
type state struct {
	Config Config `json:"config"`
	Agent  agent  `json:"agent,omitzero"`
	// Grants are the "always" answers given in the folder GrantedIn. In another, the same command is another program.
	Grants    []permission.Grant `json:"grants,omitempty"`
	GrantedIn string             `json:"grantedIn,omitempty"`
	Usage     Usage              `json:"usage"`
	Plan      []PlanEntry        `json:"plan,omitempty"`
	// Slack is how far the provider's count of the last request's tokens lay above our estimate.
	Slack int `json:"slack,omitempty"`
	// Head is the history's newest message, and Messages the highest number that any has.
	Head     int64 `json:"head,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	// ForkedFrom lists the latest sessions that this one is a copy of, whose saved outputs its history may name.
	ForkedFrom []string `json:"forkedFrom,omitempty"`
	// OwnServers names the servers that the session owns, or owned when it closed. See vacancyID.
	OwnServers []string `json:"ownServers,omitempty"`
	// Serial numbers calls and requests.
	Serial int `json:"serial,omitempty"`
	// Turns counts the checkpoints that can be undone, and Undone those above them that can be redone.
	Turns  int `json:"turns,omitempty"`
	Undone int `json:"undone,omitempty"`
	// Steering holds the messages that the model gets at its next step.
	Steering [][]model.Part `json:"steering,omitempty"`
	// Running, Calls and Requests are what the journal has opened and not closed. After a crash they say what to close.
	Running  bool     `json:"running,omitempty"`
	Calls    []string `json:"calls,omitempty"`
	Requests []string `json:"requests,omitempty"`
}

// agent is what a session was made to be, which no later Configure can loosen.
type agent struct {
	Prompt      string          `json:"prompt,omitempty"`
	Tools       map[string]bool `json:"tools,omitempty"`
	Permissions []Rule          `json:"permissions,omitempty"`
	ReadOnly    bool            `json:"readOnly,omitempty"`
}

func (st *state) encode() []byte {
	data, _ := json.Marshal(st) // holds nothing that can fail to encode
	return data
}

func decodeState(data []byte) (st state, err error) {
	if err := json.Unmarshal(data, &st); err != nil {
		return st, fmt.Errorf("the stored session is damaged (%w): restore the store from a backup, or start a new session", err)
	}
	return st, nil
}

func (st *state) track(e Event) {
	without := func(ids []string, id string) []string {
		return slices.DeleteFunc(ids, func(other string) bool { return other == id })
	}
	switch e.Type {
	case EventTurnStarted, EventTurnEnded:
		st.Running = e.Type == EventTurnStarted
	case EventToolCall:
		st.Calls = append(st.Calls, e.CallID)
	case EventToolResult:
		st.Calls = without(st.Calls, e.CallID)
	case EventRequest:
		st.Requests = append(st.Requests, e.Request.ID)
	case EventRequestEnded:
		st.Requests = without(st.Requests, e.RequestID)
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

func (s *Session) nextID(prefix string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Serial++
	return fmt.Sprintf("%s_%d", prefix, s.state.Serial)
}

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

// closeHistory leaves the history as a next prompt needs it. The caller holds s.mu.
func (s *Session) closeHistory(result, reply string) {
	s.history.Answer(result)
	s.takeSteering()
	s.history.Close(reply)
}

// takeSteering moves the messages that wait into the history. The caller holds s.mu.
func (s *Session) takeSteering() {
	for _, parts := range s.state.Steering {
		s.history.AddSteering(parts)
	}
	s.state.Steering = nil
}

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
