package record

import (
	"encoding/json"
	"fmt"
	"slices"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/worktree"
)

// keptOriginals bounds state.ForkedFrom.
const keptOriginals = 8

// state is all that is stored of a session besides its events and messages. Every commit writes it, so it holds nothing
// that grows with the history. Add fields, and rename none.
type state struct {
	Config Config `json:"config"`
	Agent  Agent  `json:"agent,omitzero"`
	// Grants are the "always" answers given in the project GrantedIn. They are dropped in another project, where the same
	// command may run another program.
	Grants    []permission.Grant `json:"grants,omitempty"`
	GrantedIn string             `json:"grantedIn,omitempty"`
	Usage     Usage              `json:"usage"`
	Plan      []PlanEntry        `json:"plan,omitempty"`
	// Worktree is the one that the session was created with. A fork shares it.
	Worktree worktree.Spec `json:"worktree,omitzero"`
	// Slack is how far the provider's count of the last request's tokens lay above our estimate.
	Slack int `json:"slack,omitempty"`
	// Head is the history's newest message, and Messages the highest number that any has.
	Head     int64 `json:"head,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	// ForkedFrom lists the latest sessions that this one is a copy of. Its history may name their saved outputs.
	ForkedFrom []string `json:"forkedFrom,omitempty"`
	// OwnServers names the servers that the session owns, or owned when it closed.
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

// enterProject drops the grants that were given in another project.
func (st *state) enterProject(project string) {
	if st.GrantedIn != project {
		st.Grants, st.GrantedIn = nil, project
	}
}

// track notes what an event opens or closes.
func (st *state) track(e Event) {
	without := func(ids []string, id string) []string {
		return slices.DeleteFunc(ids, func(other string) bool { return other == id })
	}
	switch e.Type {
	case typeTurnStarted:
		st.Running = true
	case typeTurnEnded:
		st.Running = false
	case typeToolCall:
		st.Calls = append(st.Calls, e.CallID)
	case typeToolResult:
		st.Calls = without(st.Calls, e.CallID)
	case typeRequest:
		st.Requests = append(st.Requests, e.RequestID)
	case typeRequestEnded:
		st.Requests = without(st.Requests, e.RequestID)
	}
}

// NewState returns the State of a new session's row.
func NewState(c Config, a Agent, tree worktree.Spec) []byte {
	st := state{Config: c, Agent: a, Worktree: tree}
	return st.encode()
}

// ForkState returns the State of a copy of original.
func ForkState(original store.Session) ([]byte, error) {
	st, err := decodeState(original.State)
	if err != nil {
		return nil, err
	}
	st.Turns, st.Undone = 0, 0 // the files' earlier states stay with the original
	st.ForkedFrom = append(st.ForkedFrom, original.ID)
	st.ForkedFrom = st.ForkedFrom[max(len(st.ForkedFrom)-keptOriginals, 0):]
	return st.encode(), nil
}

// StoredConfig returns the Config of a session that need not be open.
func StoredConfig(row store.Session) (Config, error) {
	st, err := decodeState(row.State)
	return st.Config, err
}

// StoredOwnServers returns the names of the servers that a session owned when it closed.
func StoredOwnServers(row store.Session) []string {
	st, _ := decodeState(row.State) // Open reports the damage
	return st.OwnServers
}

// StoredWorktree returns the worktree that a session was created with, or zero.
func StoredWorktree(row store.Session) worktree.Spec {
	st, _ := decodeState(row.State) // Open reports the damage
	return st.Worktree
}

// SetOwnServers notes the names of the servers that the session owns. The next commit stores them. It reports whether they
// have changed.
func (r *Record) SetOwnServers(names []string) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed = !slices.Equal(names, r.state.OwnServers)
	r.state.OwnServers = names
	return changed
}

// Save commits the changes that wait for the next commit.
func (r *Record) Save() error { return r.Emit() }
