package record

import (
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/store"
	"bulkhead/internal/rule"
)

// Config is engine.Config as it is stored.
type Config struct {
	Model       string          `json:"model,omitempty"`
	Effort      string          `json:"effort,omitempty"`
	Mode        string          `json:"mode,omitempty"`
	Tools       map[string]bool `json:"tools,omitempty"`
	Servers     map[string]bool `json:"servers,omitempty"`
	Permissions []rule.Rule     `json:"permissions,omitempty"`
}

// Agent is the definition that a session was created with. No later change of its Config can loosen it.
type Agent struct {
	Prompt      string          `json:"prompt,omitempty"`
	Tools       map[string]bool `json:"tools,omitempty"`
	Permissions []rule.Rule     `json:"permissions,omitempty"`
	ReadOnly    bool            `json:"readOnly,omitempty"`
}

// Choices is what the user and the client have chosen for a session. It is immutable: a change makes a new one.
type Choices struct {
	Config Config
	Agent  Agent
	// Grants are the user's "always" answers.
	Grants         []permission.Grant
	AdditionalDirs []string
	// ForkedFrom lists the sessions that this one is a copy of.
	ForkedFrom []string
}

// Choices returns the present choices. The pointer stays the same until they change.
func (r *Record) Choices() *Choices { return r.choices.Load() }

// publishChoices follows each change of a field that Choices has. The caller holds r.mu.
func (r *Record) publishChoices() {
	st := &r.state
	r.choices.Store(&Choices{
		Config: st.Config, Agent: st.Agent, Grants: slices.Clone(st.Grants), AdditionalDirs: r.row.Dirs, ForkedFrom: st.ForkedFrom,
	})
}

// Configure replaces the Config with what change makes of it. change must not write to the maps or the rules it is given.
func (r *Record) Configure(change func(Config) Config) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Config = change(r.state.Config)
	r.publishChoices()
	return r.commit(store.Change{}, newEvent(typeConfig, payload{Config: &r.state.Config}))
}

// AddGrants stores "always" answers.
func (r *Record) AddGrants(grants []permission.Grant) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range grants {
		if !slices.Contains(r.state.Grants, g) {
			r.state.Grants = append(r.state.Grants, g)
		}
	}
	r.publishChoices()
	return r.commit(store.Change{})
}

// ForgetGrants drops every "always" answer.
func (r *Record) ForgetGrants() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Grants = nil
	r.publishChoices()
	return r.commit(store.Change{})
}

// setAdditionalDirs stores the folders now, or else leaves that to Acquire. The caller holds r.mu.
func (r *Record) setAdditionalDirs(dirs []string) error {
	if slices.Equal(dirs, r.row.Dirs) {
		return nil
	}
	r.row.Dirs = dirs
	r.publishChoices()
	if r.lock == nil {
		return nil
	}
	return r.store.SetFolders(r.id, r.row.Cwd, dirs)
}
