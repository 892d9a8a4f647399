package permission

import (
	"slices"

	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// Prefixes returns grants that answer the question about needs, with a prefix such as "go test *" for each command that has
// one, and exact grants for the rest. It returns nil if no command has a prefix, or if something cannot be granted.
func (p *Policy) Prefixes(needs ...Need) []Grant {
	var exact, prefixes []Grant
	var prefixed []Need
	for _, n := range needs {
		v := p.judgeWithParents(n)
		if v.effect == rule.Allow || n.Incidental && !v.blocks() {
			continue
		}
		if _, ok := prefixFor(n); ok && !v.specific {
			prefixed = append(prefixed, n)
			continue
		}
		g, ok := grantFor(n)
		if !ok {
			return nil
		}
		exact = appendNew(exact, g)
	}
	for _, n := range prefixed {
		// The grant for the inner command of "go test -exec x" is the whole command, which leaves no use for a prefix.
		if g, _ := grantFor(n); !slices.Contains(exact, g) {
			prefix, _ := prefixFor(n)
			prefixes = appendNew(prefixes, prefix)
		}
	}
	if len(prefixes) == 0 || len(prefixes)+len(exact) > maxGrants {
		return nil
	}
	return append(prefixes, exact...)
}

func appendNew(grants []Grant, g Grant) []Grant {
	if slices.Contains(grants, g) {
		return grants
	}
	return append(grants, g)
}

// prefixFor returns the prefix that covers n, and whether there is one. A command that another runs has the prefix of that one.
func prefixFor(n Need) (Grant, bool) {
	if n.command == nil {
		return Grant{}, false
	}
	outermost := n.command
	for outermost.Outer != nil {
		outermost = outermost.Outer
	}
	g := Grant{Effect: rule.Allow, Action: n.Action, Resource: outermost.Plain().Prefix(), Prefix: true}
	return g, g.Resource != "" && len(g.Resource) <= maxGrantLength && g.startsCommand(n.command)
}

// grantedByPrefix reports whether the user has allowed a prefix of the command n.
func (p *Policy) grantedByPrefix(n Need) bool {
	return n.command != nil && slices.ContainsFunc(p.Grants, func(g Grant) bool {
		return g.Prefix && g.Effect == rule.Allow && g.Action == n.Action && g.startsCommand(n.command)
	})
}

// startsCommand reports whether a rule with the text of the prefix g would allow cmd.
func (g Grant) startsCommand(cmd *shell.Command) bool {
	plain := cmd.Plain()
	return !plain.Opaque && matchCommand(g.Rule(), plain, plain.Text)
}
