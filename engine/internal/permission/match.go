package permission

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// isBlanket reports whether r is about every resource of its action.
func isBlanket(r rule.Rule) bool { return strings.Trim(r.Resource, "*") == "" }

func appliesTo(r rule.Rule, n Need) bool {
	return matchesAction(r, n.Action) || n.Tool != "" && matchesAction(r, n.Tool)
}

// matchesAction reports whether r is about an action. A rule that denies or asks ignores case, so that "Bash", as other
// agents spell it, has effect.
func matchesAction(r rule.Rule, action string) bool {
	return rule.Match(r.Action, action) || r.Effect != rule.Allow && rule.Match(strings.ToLower(r.Action), strings.ToLower(action))
}

// match returns the rule that decides n, or nil. That is the last rule that matches n, unless a rule that denies or
// asks matches one of its equivalents.
func (p *Policy) match(n Need) *rule.Rule {
	found := p.lastMatch(n)
	if n.command != nil {
		found = p.matchPlain(n, found)
	}
	for _, equivalent := range equivalents(n) {
		r := p.lastMatch(equivalent)
		if r != nil && !isBlanket(*r) && r.Effect != rule.Allow && (found == nil || found.Effect != rule.Deny) {
			found = r
		}
	}
	return found
}

// equivalents returns the other names of n: the link that led to a file, or the other forms of a command.
func equivalents(n Need) []Need {
	if n.Named != "" {
		n.Resource = n.Named
		return []Need{n}
	}
	if n.command == nil {
		return nil
	}
	needs := make([]Need, len(n.command.Forms))
	for i, form := range n.command.Forms {
		needs[i] = Need{Action: n.Action, Class: Command, Resource: form, command: &shell.Command{FoldCase: n.command.FoldCase}}
	}
	return needs
}

func (p *Policy) lastMatch(n Need) *rule.Rule {
	for i, r := range slices.Backward(p.Rules) {
		if appliesTo(r, n) && (isBlanket(r) && n.Class != Connect || p.covers(i, n)) {
			return &p.Rules[i]
		}
	}
	return nil
}

// covers reports whether the resource of the rule at index i matches that of n.
func (p *Policy) covers(i int, n Need) bool {
	r := p.Rules[i]
	switch {
	case r.Effect == rule.Allow && n.opaque():
		return false
	case n.Class == Command:
		return matchCommand(r, n.command, n.Resource)
	case n.Class == Connect:
		return matchConnection(r, n.Resource)
	case n.Class == Network:
		return matchURL(r.Resource, n.Resource, r.Effect != rule.Allow) || r.Effect != rule.Allow && rule.Match(r.Resource, n.Resource)
	case n.isPath() && !n.unresolved:
		return slices.ContainsFunc(p.paths().patterns[i], func(pp pathPattern) bool { return pp.matches(n.Resource) })
	}
	return rule.Match(r.Resource, n.Resource)
}

// matchURL matches scheme, host and path each on its own, so that the * of "*.example.com" cannot reach into a path. A
// pattern may leave out the scheme and the path. If widely is set, it also covers all that lies below its path, and any
// port unless it names one.
func matchURL(pattern, address string, widely bool) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return false
	}
	scheme, rest, ok := strings.Cut(pattern, "://")
	if !ok {
		scheme, rest = "*", pattern
	}
	host, wanted, hasPath := strings.Cut(rest, "/")
	actualHost := plainHost(u.Scheme, u.Host)
	sameHost := rule.Match(plainHost(u.Scheme, host), actualHost) || widely && rule.Match(strings.ToLower(host)+":*", actualHost)
	if !rule.Match(strings.ToLower(scheme), u.Scheme) || !sameHost {
		return false
	}
	if unescaped, err := url.PathUnescape(wanted); err == nil {
		wanted = unescaped
	}
	actual := path.Clean("/" + u.Path)
	if actual != "/" && strings.HasSuffix(u.Path, "/") {
		actual += "/"
	}
	if strings.Contains(wanted, "?") {
		actual += "?" + u.RawQuery
	}
	return !hasPath || rule.Match("/"+wanted, actual) || widely && rule.Match(strings.TrimSuffix("/"+wanted, "/")+"/*", actual)
}

// plainHost drops what does not change which server a host and port name.
func plainHost(scheme, host string) string {
	var port string
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host, port = host[:i], strings.TrimLeft(host[i+1:], "0")
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if port == "" || scheme == "http" && port == "80" || scheme == "https" && port == "443" {
		return host
	}
	return host + ":" + port
}

// Origin returns the scheme, host and port of a URL in one spelling, or "" if it has none.
func Origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + plainHost(u.Scheme, u.Host)
}
