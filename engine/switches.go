package engine

import (
	"fmt"

	"bulkhead/internal/rule"
)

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
