package permission

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"bulkhead/internal/rule"
)

// networkAction is the action of a connection from a compartment.
const networkAction = "network"

// Localhost is the one spelling of the host's own loopback.
const Localhost = "localhost"

// Connection returns the need to connect to a port of a host.
func Connection(host string, port int) Need {
	return Need{Action: networkAction, Class: Connect, Resource: net.JoinHostPort(hostName(host), strconv.Itoa(port))}
}

// IsHost reports whether text is a plain name or address, with no wildcard and nothing that could mislead in a question.
func IsHost(text string) bool {
	const plain, maxLength = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:", 253
	return text != "" && len(text) <= maxLength && strings.Trim(text, plain) == ""
}

// hostName returns the one spelling of a name or an address.
func hostName(host string) string {
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host
	}
	address = address.Unmap()
	if address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return Localhost
	}
	return address.String()
}

// IsPrivate reports whether an address is on this machine or its own network, where a service may trust whoever reaches it.
func IsPrivate(address netip.Addr) bool {
	address = address.Unmap()
	carrierGrade := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64, 0, 0}), 10)
	return !address.IsGlobalUnicast() || address.IsPrivate() || carrierGrade.Contains(address)
}

// splitPattern takes HOST or HOST:PORT apart. It forgives a URL, which people paste.
func splitPattern(pattern string) (host, port string) {
	pattern = strings.TrimSpace(pattern)
	if _, rest, ok := strings.Cut(pattern, "://"); ok {
		pattern = rest
	}
	pattern, _, _ = strings.Cut(pattern, "/")
	host, port, err := net.SplitHostPort(pattern)
	if err != nil {
		return hostName(pattern), "*"
	}
	return hostName(host), port
}

// matchConnection reports whether a rule about the network covers HOST:PORT. To allow a private address, it must spell out
// how that address begins.
func matchConnection(r rule.Rule, resource string) bool {
	host, port := splitPattern(resource)
	wantedHost, wantedPort := "*", "*"
	if !isBlanket(r) {
		wantedHost, wantedPort = splitPattern(r.Resource)
	}
	address, err := netip.ParseAddr(host)
	private := host == Localhost || err == nil && IsPrivate(address)
	if private && r.Effect == rule.Allow && strings.HasPrefix(wantedHost, "*") {
		return false
	}
	return rule.Match(wantedHost, host) && rule.Match(wantedPort, port)
}

// LocalPorts returns the ports of the host's loopback that a rule, an answer or one of opened may allow. For a rule with a
// wildcard as its port, those are the ones that listening returns. Decide has the last word on each.
func (p *Policy) LocalPorts(opened []Need, listening func() []int) []int {
	allowances := p.allowances()
	for _, n := range opened {
		allowances = append(allowances, rule.Rule{Action: n.Action, Resource: n.Resource})
	}
	var ports []int
	for _, r := range allowances {
		host, port := splitPattern(r.Resource)
		if !matchesAction(r, networkAction) || host != Localhost {
			continue
		}
		if number, err := strconv.ParseUint(port, 10, 16); err == nil {
			ports = append(ports, int(number))
		} else {
			ports = append(ports, listening()...)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// allowances returns the rules and the answers that allow something.
func (p *Policy) allowances() []rule.Rule {
	all := slices.Clone(p.Rules)
	for _, g := range p.Grants {
		all = append(all, g.Rule())
	}
	return slices.DeleteFunc(all, func(r rule.Rule) bool { return r.Effect != rule.Allow })
}
