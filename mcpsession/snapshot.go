package mcpsession

import (
	"fmt"
	"slices"
	"strings"
)

// maxChanges is how many changes wait for a slow OnChange before a server's
// newest takes the place of its previous one.
const maxChanges = 256

// snapshot is a scope at one moment. It does not change.
type snapshot struct {
	view     *View
	bindings []binding // parallel to view.Servers
	closed   bool
	replaced chan struct{} // closed when there is a newer one
}

// binding is what a name means in a scope.
type binding struct {
	entry  *entry
	server *server // nil if switched off
	state  state
}

func (n *snapshot) index(name string) (int, bool) {
	return slices.BinarySearchFunc(n.bindings, name, func(b binding, name string) int {
		return strings.Compare(b.entry.Name, name)
	})
}

func (n *snapshot) find(name string) (binding, error) {
	if n.closed {
		return binding{}, ErrClosed
	}
	i, ok := n.index(name)
	if !ok {
		return binding{}, fmt.Errorf("%w: %q", ErrNoServer, name)
	}
	return n.bindings[i], nil
}

// sameInfo reports whether two bindings make the same ServerInfo.
func (b binding) sameInfo(o binding) bool {
	return b.entry == o.entry && b.state.visible == o.state.visible
}

// publishSnapshot publishes a snapshot with the current state of each binding's server,
// and reports the differences. It needs host.mu, and keeps bindings.
func (s *Scope) publishSnapshot(bindings []binding) {
	old := s.now.Load()
	next := &snapshot{view: old.view, bindings: bindings, closed: s.closed, replaced: make(chan struct{})}
	for i := range bindings {
		b := &bindings[i]
		b.state = (state{visible: visible{status: Disabled}})
		if b.server != nil {
			b.state = b.server.state
		}
	}
	if !slices.EqualFunc(bindings, old.bindings, binding.sameInfo) {
		next.view = &View{Servers: make([]ServerInfo, len(bindings))}
		for i, b := range bindings {
			next.view.Servers[i] = s.describe(b)
		}
	}
	s.now.Store(next)
	close(old.replaced)
	if s.changes != nil && !s.closed && next.view != old.view {
		s.report(old, next)
	}
}

func (s *Scope) describe(b binding) ServerInfo {
	info := ServerInfo{
		Name: b.entry.Name, Owner: OwnerParent, Identity: b.entry.identity, CodeMode: b.entry.CodeMode,
		Status: b.state.status, PID: b.state.pid, Error: b.state.problem,
	}
	switch {
	case b.entry.owner.project:
		info.Owner = OwnerProject
	case b.entry.owner == s:
		info.Owner = OwnerSession
	}
	if b.entry.repeated {
		info.Warnings = []string{"The list names this server more than once; the last definition is used."}
	}
	if c := b.state.catalog; c != nil {
		info.Instructions, info.HasResources = c.Instructions, c.HasResources
		info.Tools, info.Prompts, info.Resources, info.Templates = c.Tools.Items, c.Prompts.Items, c.Resources.Items, c.Templates.Items
		info.Warnings = slices.Concat(info.Warnings, c.Tools.Warnings, c.Prompts.Warnings, c.Resources.Warnings, c.Templates.Warnings)
	}
	return info
}

func (s *Scope) report(old, next *snapshot) {
	for i, b := range old.bindings {
		if _, stays := next.index(b.entry.Name); !stays {
			s.changes.Put(Change{Server: old.view.Servers[i], Catalog: b.state.catalog != nil, Removed: true})
		}
	}
	for i, b := range next.bindings {
		var before binding
		if j, ok := old.index(b.entry.Name); ok {
			before = old.bindings[j]
		}
		if !b.sameInfo(before) {
			s.changes.Put(Change{Server: next.view.Servers[i], Catalog: b.state.catalog != before.state.catalog})
		}
	}
}

func queueChange(waiting []Change, c Change) []Change {
	if len(waiting) >= maxChanges {
		for i, earlier := range slices.Backward(waiting) {
			if earlier.Server.Name == c.Server.Name {
				c.Catalog = c.Catalog || earlier.Catalog
				return append(slices.Delete(waiting, i, i+1), c)
			}
		}
	}
	return append(waiting, c)
}
