// Package rule holds what settings, sessions and agents all use to say what may be done: permission rules, tool
// switches and the wildcard patterns in both.
package rule

import (
	"errors"
	"fmt"
	"strings"
)

// Effect is what a rule decides.
type Effect string

// The effects, from the loosest to the strictest.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// Rule decides the calls whose action and resource match its patterns. In a list the last match wins.
type Rule struct {
	// Action is a tool's name, or "edit" for every tool that changes a file.
	Action string `json:"action"`
	// Resource is a path, a command or a URL. Empty matches all.
	Resource string `json:"resource,omitempty"`
	Effect   Effect `json:"effect"`
}

// Validate says what is wrong with r, if anything.
func (r Rule) Validate() error {
	if r.Action == "" {
		return errors.New(`a permission rule needs an "action": a tool's name, or "*"`)
	}
	if meant := Meant(r.Action); meant != r.Action {
		return fmt.Errorf(`no tool is named %.100q: write %.100q as the "action", and what it applies to as the "resource"`, r.Action, meant)
	}
	if r.Effect != Allow && r.Effect != Ask && r.Effect != Deny {
		return fmt.Errorf(`the rule for %q has the effect %q: use "allow", "ask" or "deny"`, r.Action, r.Effect)
	}
	return nil
}

// Meant returns the action behind two spellings that would silently match nothing: "Bash(rm *)", as other agents write a
// rule, and full-width letters, as an input method types them. It returns any other action as it is.
func Meant(action string) string {
	const fullWidth = 'Ａ' - 'A'
	name, _, bracketed := strings.Cut(action, "(")
	if strings.ContainsAny(name, "_*") || bracketed && (name == "" || !strings.HasSuffix(action, ")")) {
		return action // an MCP server's name may hold anything
	}
	name = strings.Map(func(c rune) rune {
		if c >= 'Ａ' && c <= 'ｚ' {
			return c - fullWidth
		}
		return c
	}, name)
	if name == action {
		return action
	}
	return strings.ToLower(strings.TrimSpace(name))
}

func (r Rule) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Effect, r.Action, r.Resource))
}

// Match reports whether the whole of s fits pattern, in which * stands for any run of characters.
func Match(pattern, s string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	s, ok := strings.CutPrefix(s, head)
	if !ok || !wild {
		return ok && s == ""
	}
	for {
		middle, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(s, middle)
		}
		_, s, ok = strings.Cut(s, middle)
		if !ok {
			return false
		}
		pattern = rest
	}
}

// Lookup finds the entry of m whose pattern fits name most closely: the name itself, or else the pattern with the most
// literal characters. JSON objects have no order, so closeness decides and not position.
func Lookup[V any](m map[string]V, name string) (pattern string, value V, found bool) {
	if v, ok := m[name]; ok {
		return name, v, true
	}
	best := -1
	for p, v := range m {
		literal := len(p) - strings.Count(p, "*")
		if (literal > best || literal == best && p < pattern) && Match(p, name) {
			pattern, value, best = p, v, literal
		}
	}
	return pattern, value, best >= 0
}
