package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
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

// maxChoices bounds each of a session's lists of switches and rules, which every commit stores.
const maxChoices = 2000

// Modes lists the modes. Rules that deny hold in all of them.
func Modes() []Mode {
	return []Mode{
		{string(permission.Default), "Default", "Asks before edits, commands and MCP tools."},
		{string(permission.AcceptEdits), "Accept edits", "Edits the session's folders without asking."},
		{string(permission.Plan), "Plan", "Changes nothing, and ends by offering a plan."},
		{string(permission.FullAccess), "Full access", "Does all that no rule denies, without asking."},
		{string(permission.Sandbox), "Sandbox", "Edits the session's folders, and runs commands confined, without asking."},
	}
}

func (c Config) clone() Config {
	c.Tools, c.Servers, c.Permissions = maps.Clone(c.Tools), maps.Clone(c.Servers), slices.Clone(c.Permissions)
	return c
}

// Config returns what has been chosen for the session.
func (s *Session) Config() Config { return Config(s.record.Choices().Config).clone() }

// Config returns what has been chosen for a stored session, open or not.
func (e *Engine) Config(_ context.Context, id string) (Config, error) {
	row, err := record.Find(e.store, id)
	if err != nil {
		return Config{}, err
	}
	stored, err := record.StoredConfig(row)
	return Config(stored), err
}

// Configure changes the session's Config and stores it. A running turn follows it from its next step or call.
func (s *Session) Configure(ctx context.Context, p ConfigPatch) error {
	ctx, leave, err := s.life.within(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.acquire(); err != nil {
		return err
	}
	if err := s.engine.checkPatch(ctx, s.project.Dir, s.Config(), p); err != nil {
		return err
	}
	defer s.servers.applySwitches()
	return s.record.Configure(func(c record.Config) record.Config { return record.Config(p.apply(Config(c))) })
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

// checkPatch checks a change to the Config of a session in the project dir.
func (e *Engine) checkPatch(ctx context.Context, dir string, c Config, p ConfigPatch) error {
	c = p.apply(c)
	if max(len(c.Tools), len(c.Servers), len(c.Permissions)) > maxChoices {
		return errs.New(ErrInvalid, "a session takes at most %d tool switches, and as many rules: use wildcards", maxChoices)
	}
	for _, r := range c.Permissions {
		if err := r.Validate(); err != nil {
			return errs.New(ErrInvalid, "%v", err)
		}
	}
	if !slices.ContainsFunc(Modes(), func(m Mode) bool { return m.ID == c.Mode }) {
		return errs.New(ErrInvalid, "there is no mode %.100q: use default, accept-edits, plan, full-access or sandbox", c.Mode)
	}
	// Only a newly chosen effort is checked. One that a newly chosen model lacks stays stored, but is not sent.
	newEffort := p.Effort != nil && c.Effort != ""
	if !newEffort && (p.Model == nil || c.Model == "") {
		return nil
	}
	m, err := e.openModel(ctx, e.settings.Load(dir), c.Model, "")
	switch {
	case err != nil:
		return errs.New(ErrInvalid, "%v", err)
	case newEffort && len(m.Info.Efforts) == 0:
		return errs.New(ErrInvalid, "%s has no levels of effort", m.Info.ID)
	case newEffort && !slices.Contains(m.Info.Efforts, c.Effort):
		return errs.New(ErrInvalid, "%s has no effort %.100q: use one of %s", m.Info.ID, c.Effort, strings.Join(m.Info.Efforts, ", "))
	}
	return nil
}
