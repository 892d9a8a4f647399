package engine

import (
	"fmt"
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

// mode returns the mode in force. A subagent follows the session that it serves.
func (s *Session) mode() string {
	d := s.driver()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.state.Config.Mode
}

// policy returns the rules in force at this moment, with those of every session above as a ceiling. extra are grants to
// judge with as if the user had given them.
func (s *Session) policy(extra ...permission.Grant) *permission.Policy {
	readable := []string{s.workspace.Spill}
	for _, skill := range s.knowledge().Skills {
		readable = append(readable, skill.Dir)
	}
	d := s.driver()
	d.mu.Lock()
	for _, id := range d.state.ForkedFrom {
		readable = append(readable, s.engine.outputFolder(id))
	}
	d.mu.Unlock()
	return s.policyWith(readable, d, extra)
}

func (s *Session) policyWith(readable []string, granter *Session, extra []permission.Grant) *permission.Policy {
	settings, paths, d := s.project.current(), s.engine.paths, s.driver()
	p := &permission.Policy{
		Dir: s.dir, Home: paths.Home, Folders: s.folders(), Readable: readable,
		Protected: append([]string{paths.Data}, settings.Files...),
	}
	d.mu.Lock()
	p.Mode, p.Grants = permission.Mode(d.state.Config.Mode), slices.Clone(d.state.Grants)
	d.mu.Unlock()
	if d == granter {
		p.Grants = append(p.Grants, extra...)
	}
	s.mu.Lock()
	def := s.state.Agent
	p.Rules = append(settings.RulesAfter(def.Permissions), s.state.Config.Permissions...)
	s.mu.Unlock()
	if settings.RulesLost && p.Mode != permission.Plan {
		p.Mode = permission.Default // the rules that cannot be read may deny what a looser mode would let through
	}
	if s.parent != nil {
		p.Parent = s.parent.policyWith(readable, granter, extra)
	}
	if def.ReadOnly {
		// A further ceiling that refuses what plan mode refuses, and asks about nothing else.
		p.Parent = &permission.Policy{
			Mode: permission.Plan, Rules: []Rule{{Action: "*", Effect: rule.Allow}}, Dir: p.Dir, Home: p.Home, Parent: p.Parent,
		}
	}
	return p
}

// switches is a session's choice of tools, under that of every session above it.
type switches struct {
	settings, session, agent map[string]bool
	parent                   *switches
}

func (s *Session) switches() *switches {
	w := &switches{settings: s.project.current().Tools}
	s.mu.Lock()
	w.session, w.agent = s.state.Config.Tools, s.state.Agent.Tools
	s.mu.Unlock()
	if s.parent != nil {
		w.parent = s.parent.switches()
	}
	return w
}

// off says which switch takes a tool away, if one does.
func (w *switches) off(name string) (reason string) {
	if pattern, on, found := rule.Lookup(w.agent, name); found && !on {
		return fmt.Sprintf("switched off by %q in the agent's definition", pattern)
	}
	if pattern, on, found := rule.Lookup(w.session, name); found && !on {
		return fmt.Sprintf("switched off by %q in the session's tools", pattern)
	} else if pattern, on, inSettings := rule.Lookup(w.settings, name); !found && inSettings && !on {
		return fmt.Sprintf("switched off by %q in the settings", pattern)
	}
	if w.parent != nil {
		if reason := w.parent.off(name); reason != "" {
			return "in the parent session, " + reason
		}
	}
	return ""
}

// named reports whether a tool is switched on by its very name.
func (w *switches) named(name string) bool {
	return w.session[name] || w.settings[name] || w.agent[name]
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
