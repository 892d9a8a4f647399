package permission

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// An "always" answer is offered only while its label can show all that it covers.
const (
	maxGrants      = 8
	maxGrantLength = shell.MaxKeyLength
)

// Grant is an "always" answer. Unlike a rule it has no wildcards: it covers the needs that equal it, or as a prefix the
// commands that start with it. Its JSON is stored with the session or the project.
type Grant struct {
	Effect rule.Effect `json:"effect"`
	Action string      `json:"action"`
	// Resource is a path, a command with its setup and what feeds it, the origin of a URL, or empty.
	Resource string `json:"resource,omitempty"`
	Server   string `json:"server,omitempty"`
	// Prefix says that Resource is the first words of a command, which any arguments may follow.
	Prefix bool `json:"prefix,omitempty"`
}

// Rule returns the rule that reads like g.
func (g Grant) Rule() rule.Rule {
	r := rule.Rule{Action: g.Action, Resource: g.Resource, Effect: g.Effect}
	if g.Prefix {
		r.Resource += " *"
	}
	return r
}

// MayNamePath reports whether Resource is a file's path if it looks like one. A command or a server's URI can look like one too.
func (g Grant) MayNamePath() bool { return g.Action != commandAction && g.Server == "" }

// grantFor returns the grant that covers n, and whether there can be one.
func grantFor(n Need) (Grant, bool) {
	g := Grant{Effect: rule.Allow, Action: n.Action, Resource: n.Resource, Server: n.Server}
	if n.Class == Network {
		g.Resource = Origin(n.Resource)
		if g.Resource == "" {
			return g, false
		}
	}
	if n.command != nil {
		if len(n.command.Keys) == 0 || n.command.OuterOpaque {
			return g, false
		}
		g.Resource = n.command.Keys[0]
	}
	return g, !n.opaque() && len(g.Resource) <= maxGrantLength
}

func (p *Policy) granted(n Need, effect rule.Effect) bool {
	if len(p.Grants) == 0 {
		return false
	}
	g, _ := grantFor(n)
	g.Effect = effect
	keys := []string{g.Resource}
	if n.command != nil {
		keys = n.command.Keys
	}
	if n.isPath() {
		keys = append(keys, p.Checkouts.originals(n.Resource, effect)...)
	}
	if effect == rule.Deny {
		// A rejection holds wherever the command runs, and whatever feeds it.
		keys = append(slices.Clip(keys), n.Resource)
	} else if n.opaque() || n.command != nil && n.command.OuterOpaque {
		return false
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		g.Resource = key
		return slices.Contains(p.Grants, g)
	})
}

// Label says what grants cover, to follow "Always allow" or "Always reject".
func Label(grants []Grant) string {
	names := make([]string, len(grants))
	for i, g := range grants {
		switch {
		case g.Resource == "":
			names[i] = g.Action
		case g.Action == commandAction && g.Server == "":
			names[i] = "`" + g.Rule().Resource + "`"
		case g.Action == unconfinedAction && g.Server == "":
			names[i] = "`" + g.Rule().Resource + "` outside the sandbox"
		default:
			names[i] = g.Action + " " + g.Resource
		}
	}
	return strings.Join(names, ", ")
}
