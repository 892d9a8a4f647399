package engine

import (
	"encoding/json"
	"fmt"
	"slices"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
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

func (s *Session) nextID(prefix string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Serial++
	return fmt.Sprintf("%s_%d", prefix, s.state.Serial)
}
