package mcpsession

import (
	"maps"
	"slices"
)

// Everything in this file needs host.mu.
//
// A server lives exactly as long as some scope views it: resolves a name to it
// and has it switched on. That one rule covers owning, inheriting, hiding,
// sharing, switching and closing.

// stoppingServer is a server that is being stopped because the scope was its last viewer.
type stoppingServer struct {
	name string
	gone <-chan struct{}
}

// move is a scope joining or leaving a server.
type move struct {
	scope  *Scope
	server *server
}

// walk visits s and then the scopes below it.
func (s *Scope) walk(visit func(*Scope)) {
	visit(s)
	for child := range s.children {
		child.walk(visit)
	}
}

// entries returns the nearest entry of each name.
func (s *Scope) entries() map[string]*entry {
	all := map[string]*entry{}
	if s.closed {
		return all
	}
	if s.parent != nil {
		all = s.parent.entries()
	}
	maps.Copy(all, s.attached)
	maps.Copy(all, s.added)
	return all
}

// enabled applies the nearest switch between s and the entry's owner.
func (s *Scope) enabled(e *entry) bool {
	for at := s; at != e.owner.parent; at = at.parent {
		if gone := at.disconnected[e.Name]; gone != nil && gone.serial == e.serial {
			return false
		}
		if on, set := at.switches[e.Name]; set {
			return on
		}
	}
	return !e.Disabled
}

// reconcile brings s and the scopes below it in line with their entries and
// switches. All are bound before any server starts or stops, so a server that
// only passes from one scope to another keeps running.
func (s *Scope) reconcile() {
	var created, left []move
	bound := map[*Scope][]binding{}
	s.walk(func(s *Scope) { bound[s] = s.bind(&created, &left) })
	for _, m := range left {
		if len(m.server.viewers) == 0 {
			m.scope.stopUnused(m.server)
		}
	}
	for _, m := range created {
		var after []<-chan struct{}
		for _, d := range m.scope.stopping {
			if d.name == m.server.Name { // it may hold a port or a lock that the new one needs
				after = append(after, d.gone)
			}
		}
		m.server.start(after)
	}
	for s, bindings := range bound {
		s.publishSnapshot(bindings)
	}
}

// bind resolves every name, and moves the scope among the servers' viewers.
func (s *Scope) bind(created, left *[]move) []binding {
	for _, b := range s.now.Load().bindings {
		if b.server != nil {
			delete(b.server.viewers, s)
			*left = append(*left, move{s, b.server})
		}
	}
	entries := s.entries()
	bindings := make([]binding, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		b := binding{entry: entries[name]}
		if s.enabled(b.entry) {
			key := b.entry.key()
			b.server = s.host.servers[key]
			if b.server == nil {
				b.server = s.host.newServer(key, b.entry)
				*created = append(*created, move{s, b.server})
			}
			b.server.viewers[s] = struct{}{}
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// stopUnused stops a server that has lost its last viewer.
func (s *Scope) stopUnused(srv *server) {
	delete(s.host.servers, srv.key)
	s.stopping = slices.DeleteFunc(s.stopping, func(d stoppingServer) bool { return isClosed(d.gone) })
	s.stopping = append(s.stopping, stoppingServer{srv.Name, srv.stop()})
}

// retry starts the entry's server again if it has failed.
func (s *Scope) retry(e *entry) {
	if srv := s.host.servers[e.key()]; srv != nil && srv.state.down() {
		srv.restart()
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
