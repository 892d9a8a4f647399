package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

// Rule decides the tool calls whose Action and Resource match its patterns, in which * is a wildcard. Its Effect is
// "allow", "ask" or "deny". In a list the last match wins.
type Rule = rule.Rule

// Config is what has been chosen for one session. It is stored with it, and inherited by its children and forks.
type Config struct {
	// Model is "provider/model". Empty means the default.
	Model string `json:"model,omitempty"`
	// Effort is one of the model's levels of reasoning. Empty means its default.
	Effort string `json:"effort,omitempty"`
	// Mode is the ID of one of Modes.
	Mode string `json:"mode,omitempty"`
	// Tools switches tools off or on by name. * is a wildcard, and the closest pattern wins.
	Tools map[string]bool `json:"tools,omitempty"`
	// Servers switches the project's servers off or on by name.
	Servers     map[string]bool `json:"servers,omitempty"`
	Permissions []Rule          `json:"permissions,omitempty"`
}

// ConfigPatch changes a Config. A nil field keeps what is there, and any other replaces it whole.
type ConfigPatch struct {
	Model       *string         `json:"model,omitempty"`
	Effort      *string         `json:"effort,omitempty"`
	Mode        *string         `json:"mode,omitempty"`
	Tools       map[string]bool `json:"tools,omitzero"`
	Servers     map[string]bool `json:"servers,omitzero"`
	Permissions []Rule          `json:"permissions,omitzero"`
}

// Mode is a way of deciding what needs asking.
type Mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

const (
	modeDefault     = string(permission.Default)
	modeAcceptEdits = string(permission.AcceptEdits)
	modePlan        = string(permission.Plan)
)

// maxChoices bounds each of a session's lists of switches and rules, which every commit stores.
const maxChoices = 2000

// Modes lists the modes. Rules that deny hold in all of them.
func Modes() []Mode {
	return []Mode{
		{modeDefault, "Default", "Asks before edits, commands and MCP tools."},
		{modeAcceptEdits, "Accept edits", "Edits the session's folders without asking."},
		{modePlan, "Plan", "Changes nothing, and ends by offering a plan."},
		{string(permission.FullAccess), "Full access", "Does all that no rule denies, without asking."},
	}
}

func (c Config) clone() Config {
	c.Tools, c.Servers, c.Permissions = maps.Clone(c.Tools), maps.Clone(c.Servers), slices.Clone(c.Permissions)
	return c
}

// Config returns what has been chosen for the session.
func (s *Session) Config() Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Config.clone()
}

// Config returns what has been chosen for a stored session, open or not.
func (e *Engine) Config(_ context.Context, id string) (Config, error) {
	row, err := e.row(id)
	if err != nil {
		return Config{}, err
	}
	st, err := decodeState(row.State)
	return st.Config, err
}

// Configure changes the session's Config and stores it. A running turn follows it from its next step or call.
func (s *Session) Configure(ctx context.Context, p ConfigPatch) error {
	ctx, leave, err := s.within(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.drive(); err != nil {
		return err
	}
	if _, err := s.engine.patch(ctx, s.dir, s.Config(), p); err != nil {
		return err
	}
	err = s.update(func() []Event {
		s.state.Config = p.apply(s.state.Config)
		s.revision++
		return []Event{{Type: EventConfig, Config: &s.state.Config}}
	})
	if p.Servers != nil {
		s.switchServers()
	}
	return err
}

func (p ConfigPatch) apply(c Config) Config {
	if p.Model != nil {
		c.Model = *p.Model
	}
	if p.Effort != nil {
		c.Effort = *p.Effort
	}
	if p.Mode != nil {
		c.Mode = *p.Mode
	}
	if p.Tools != nil {
		c.Tools = p.Tools
	}
	if p.Servers != nil {
		c.Servers = p.Servers
	}
	if p.Permissions != nil {
		c.Permissions = p.Permissions
	}
	return c.clone()
}

// patch checks a change to the Config of a session in dir, and returns the outcome.
func (e *Engine) patch(ctx context.Context, dir string, c Config, p ConfigPatch) (Config, error) {
	c = p.apply(c)
	if max(len(c.Tools), len(c.Servers), len(c.Permissions)) > maxChoices {
		return c, fail(ErrInvalid, "a session takes at most %d tool switches, and as many rules: use wildcards", maxChoices)
	}
	for _, r := range c.Permissions {
		if err := r.Validate(); err != nil {
			return c, fail(ErrInvalid, "%v", err)
		}
	}
	if !slices.ContainsFunc(Modes(), func(m Mode) bool { return m.ID == c.Mode }) {
		return c, fail(ErrInvalid, "there is no mode %.100q: use default, accept-edits, plan or full-access", c.Mode)
	}
	// An effort outlives a change of model: one that the new model lacks is not sent, and counts again after a change back.
	newEffort := p.Effort != nil && c.Effort != ""
	if !newEffort && (p.Model == nil || c.Model == "") {
		return c, nil
	}
	m, err := e.openModel(ctx, e.settings.Load(dir), c.Model, "")
	switch {
	case err != nil:
		return c, fail(ErrInvalid, "%v", err)
	case newEffort && len(m.Info.Efforts) == 0:
		return c, fail(ErrInvalid, "%s has no levels of effort", m.Info.ID)
	case newEffort && !slices.Contains(m.Info.Efforts, c.Effort):
		return c, fail(ErrInvalid, "%s has no effort %.100q: use one of %s", m.Info.ID, c.Effort, strings.Join(m.Info.Efforts, ", "))
	}
	return c, nil
}

// revisions changes whenever the Config of the session, or of one above it, does.
func (s *Session) revisions() (sum int) {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		sum += s.revision
		s.mu.Unlock()
	}
	return sum
}
