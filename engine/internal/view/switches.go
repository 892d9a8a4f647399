package view

import (
	"fmt"

	"bulkhead/internal/rule"
)

// SwitchedOff says which switch takes a tool away, in this session or one above it. It returns "" if none does.
func (v *View) SwitchedOff(tool string) (reason string) {
	if reason := v.switchedOffHere(tool); reason != "" || v.Parent == nil {
		return reason
	}
	if reason := v.Parent.SwitchedOff(tool); reason != "" {
		return "in the parent session, " + reason
	}
	return ""
}

// switchedOffHere applies the session's own switches. The agent's definition can only take away. The session's choice
// overrides the settings in both directions.
func (v *View) switchedOffHere(tool string) (reason string) {
	pattern, on, found := rule.Lookup(v.Choices.Agent.Tools, tool)
	if found && !on {
		return fmt.Sprintf("switched off by %q in the agent's definition", pattern)
	}
	where := "the session's tools"
	pattern, on, found = rule.Lookup(v.Choices.Config.Tools, tool)
	if !found {
		where = "the settings"
		pattern, on, found = rule.Lookup(v.Settings.Tools, tool)
	}
	if found && !on {
		return fmt.Sprintf("switched off by %q in %s", pattern, where)
	}
	return ""
}

// SwitchedOn reports whether a tool is switched on by its exact name.
func (v *View) SwitchedOn(tool string) bool {
	return v.Choices.Config.Tools[tool] || v.Settings.Tools[tool] || v.Choices.Agent.Tools[tool]
}
