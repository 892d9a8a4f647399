package config

import (
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/rule"
)

// sandboxSection has an entry for each name. One that is not an object confines every server.
type sandboxSection map[string]sandboxEntry

func (s *sandboxSection) bind(b *binder, v *jsonc.Value) {
	if v.Kind == jsonc.Object {
		bindTo(b, v, (*map[string]sandboxEntry)(s))
		return
	}
	*s = sandboxSection{"*": {}}
	b.report(v.Line, `expected servers' names, as in {"*": true}; until this is mended, all are confined`)
}

// sandboxEntry says whether the servers of a name are confined, and by what further rules. One that cannot be understood
// confines them.
type sandboxEntry struct {
	off   bool
	rules []rule.Rule
}

func (e *sandboxEntry) bind(b *binder, v *jsonc.Value) {
	faults := b.faults
	defer func() { b.faults = faults }()
	if v.Kind != jsonc.Array {
		on := true
		bindTo(b, v, &on)
		e.off = !on
		if b.faults > faults {
			b.report(v.Line, "write true, false or a list of rules; until it is mended, the server is confined")
		}
		return
	}
	var list ruleList
	list.bind(b, v)
	for _, r := range list.rules {
		if !slices.ContainsFunc([]string{"read", "edit", "network"}, func(action string) bool { return rule.Match(r.Action, action) }) {
			b.report(v.Line, "a server's rule has the action read, edit or network, so the one for %s does nothing", quoteKey(r.Action))
		}
	}
	e.rules = list.rules
}

// Sandbox returns the rules of a stdio server's compartment, and whether it has one. The paths and hosts that Permissions
// deny come first: what a session may not reach, its servers may not either.
func (s *Settings) Sandbox(server string) (rules []rule.Rule, confined bool) {
	_, entry, listed := rule.Lookup(s.sandbox, server)
	_, _, required := rule.Lookup(s.mustConfine, server)
	if !required && (!listed || entry.off) {
		return nil, false
	}
	for _, r := range s.Permissions {
		if r.Effect == rule.Deny && r.Resource != "" && slices.Contains([]string{"read", "edit", "network", "*"}, r.Action) {
			rules = append(rules, r)
		}
	}
	return append(rules, entry.rules...), true
}

// SandboxRules returns the rules that "mcp.sandbox" lists for a server.
func (s *Settings) SandboxRules(server string) []rule.Rule {
	_, entry, _ := rule.Lookup(s.sandbox, server)
	return slices.Clone(entry.rules)
}

// mayConfine reports whether a file that cannot be parsed seems to have the key "sandbox". As the value of "mode", that word
// has no colon or brace after it.
func mayConfine(text string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(text), "sandbox")[1:], func(rest string) bool {
		return strings.IndexAny(strings.TrimLeft(rest, "\"' \t\r\n"), ":{") == 0
	})
}
