package mcpsession

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"bulkhead/internal/confine"
	"bulkhead/mcpsession/internal/serial"
)

// ScopeOptions configure a [Scope].
type ScopeOptions struct {
	// Dir is where the scope's own Stdio servers run, and its first root.
	Dir string
	// Roots are the further folders that its own servers are told of.
	Roots []string
	// Project makes the scope's servers show as OwnerProject.
	Project bool
	// Environ, if set, is asked in place of Options.Environ whenever a server of
	// this scope or one below it starts.
	Environ func() []string
	// Confiner lets the engine confine the scope's own Stdio servers. Other
	// programs leave it nil.
	Confiner confine.Confiner
	// OnChange is told of each server that the scope sees, starting with those it
	// inherits. It is called in order, on a goroutine of the scope's, possibly
	// before NewScope returns and never after Close does. It may use the scope,
	// but not close it.
	OnChange func(Change)
}

// Scope owns some servers, and sees those and its ancestors'. Its methods are
// safe for concurrent use.
type Scope struct {
	id            int
	host          *Host
	parent        *Scope
	dir           string
	project       bool
	environ       func() []string
	confiner      confine.Confiner
	changes       *serial.Queue[Change] // nil without OnChange
	now           atomic.Pointer[snapshot]
	life          context.Context // ends with the scope
	end           context.CancelFunc
	lateCallbacks sync.RWMutex // read-held by a callback that outlives its call

	// Guarded by host.mu.
	closed       bool
	roots        []string
	children     map[*Scope]struct{}
	attached     map[string]*entry
	added        map[string]*entry // these hide the attached
	switches     map[string]bool
	disconnected map[string]*entry
	stopping     []stoppingServer
}

// NewScope returns a scope under parent, which may be nil. Under a closed parent
// or host, the scope is closed from the start.
func (h *Host) NewScope(parent *Scope, o ScopeOptions) *Scope {
	s := &Scope{
		host: h, parent: parent, dir: o.Dir, project: o.Project, environ: o.Environ, confiner: o.Confiner,
		roots:        folders(o.Dir, o.Roots),
		children:     map[*Scope]struct{}{},
		added:        map[string]*entry{},
		disconnected: map[string]*entry{},
	}
	if s.environ == nil {
		s.environ = func() []string { return h.options.Environ }
		if parent != nil {
			s.environ = parent.environ
		}
	}
	if o.OnChange != nil {
		s.changes = serial.New(o.OnChange, queueChange)
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.now.Store(&snapshot{view: &View{}, replaced: make(chan struct{})})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.serial++
	s.id = h.serial
	s.closed = h.closed || parent != nil && parent.closed
	if !s.closed {
		s.siblings()[s] = struct{}{}
	}
	s.reconcile()
	return s
}

func (s *Scope) siblings() map[*Scope]struct{} {
	if s.parent == nil {
		return s.host.topScopes
	}
	return s.parent.children
}

func folders(dir string, more []string) []string {
	var all []string
	for _, folder := range append([]string{dir}, more...) {
		if folder != "" && !slices.Contains(all, folder) {
			all = append(all, folder)
		}
	}
	return all
}

// View returns what the scope sees now. The pointer stays the same until
// something in it changes.
func (s *Scope) View() *View { return s.now.Load().view }

// edit runs change with the host's lock, unless the scope is closed.
func (s *Scope) edit(change func() error) error {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	return change()
}

// Attach makes defs the scope's whole list, apart from servers given to Add.
// Unchanged servers keep their connection, changed ones are replaced, missing
// ones are withdrawn and failed ones are tried again. It does not wait for any
// of that. A bad definition becomes a failed server; the only error is ErrClosed.
func (s *Scope) Attach(defs []Definition) error {
	list := make(map[string]*entry, len(defs))
	for _, def := range defs {
		list[def.Name] = s.newEntry(def, list[def.Name] != nil)
	}
	return s.edit(func() error {
		for name, e := range list {
			list[name] = s.intern(e)
		}
		s.attached = list
		s.reconcile()
		for _, e := range list {
			s.retry(e)
		}
		return nil
	})
}

// Add gives the scope a server that stays through every Attach, and hides an
// attached one of its name. Repeating a definition keeps the connection. Add
// returns once the server has connected or failed, and View says which.
func (s *Scope) Add(ctx context.Context, def Definition) error {
	e := s.newEntry(def, false)
	if err := s.edit(func() error {
		e = s.intern(e)
		s.added[def.Name] = e
		s.reconcile()
		s.retry(e)
		return nil
	}); err != nil {
		return err
	}
	return s.awaitStart(ctx, def.Name)
}

// Remove withdraws one of the scope's own servers, and returns when it is gone.
func (s *Scope) Remove(name string) error {
	err := s.edit(func() error {
		switch {
		case s.added[name] != nil:
			delete(s.added, name)
		case s.attached[name] != nil:
			delete(s.attached, name)
		default:
			return fmt.Errorf("%w in this scope: %q", ErrNoServer, name)
		}
		s.reconcile()
		return nil
	})
	s.awaitStopped(func(d stoppingServer) bool { return d.name == name })
	return err
}

// SetRoots replaces the folders, besides Dir, that the scope's own servers are
// told of. A shared server is exchanged for one that has the new folders.
func (s *Scope) SetRoots(roots []string) {
	_ = s.edit(func() error { // a closed scope has nobody to tell
		all := folders(s.dir, roots)
		if slices.Equal(all, s.roots) {
			return nil
		}
		s.roots = all
		s.reconcile()
		for _, e := range s.entries() {
			if srv := s.host.servers[e.key()]; srv != nil && e.owner == s {
				srv.setRoots(all)
			}
		}
		return nil
	})
}

// SetEnabled replaces the scope's switches. They override Definition.Disabled
// and the switches of ancestors, for this scope and those below it alone. A
// server runs as long as any scope has it switched on.
func (s *Scope) SetEnabled(switches map[string]bool) {
	_ = s.edit(func() error { // a closed scope has nothing to switch
		s.switches = maps.Clone(switches)
		s.reconcile()
		return nil
	})
}

// Disconnect switches a server off for this scope and those below it, until
// Reconnect or a change of its definition.
func (s *Scope) Disconnect(name string) error {
	err := s.edit(func() error {
		b, err := s.now.Load().find(name)
		if err == nil {
			s.disconnected[name] = b.entry
			s.reconcile()
		}
		return err
	})
	s.awaitStopped(func(d stoppingServer) bool { return d.name == name })
	return err
}

// Reconnect undoes Disconnect, or else restarts the server for every scope that
// sees it. It does not wait; Settle does.
func (s *Scope) Reconnect(name string) error {
	return s.edit(func() error {
		b, err := s.now.Load().find(name)
		if err != nil {
			return err
		}
		if b.server != nil {
			b.server.restart()
			return nil
		}
		delete(s.disconnected, name)
		s.reconcile()
		b, _ = s.now.Load().find(name)
		if b.server == nil {
			return b.unavailable()
		}
		s.retry(b.entry)
		return nil
	})
}

// Close closes the scope and those below it, and returns when the servers that
// only they used are gone.
func (s *Scope) Close() {
	s.host.mu.Lock()
	s.markClosed()
	children := slices.Collect(maps.Keys(s.children))
	s.host.mu.Unlock()
	for _, child := range children {
		child.Close()
	}
	s.awaitStopped(func(stoppingServer) bool { return true })
	if s.changes != nil {
		s.changes.Close()
	}
	s.lateCallbacks.Lock()
	defer s.lateCallbacks.Unlock()
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	delete(s.siblings(), s)
}

// markClosed closes s and the scopes below it, and tells their servers to stop. It does not wait for them.
// It needs host.mu.
func (s *Scope) markClosed() {
	if s.closed {
		return
	}
	s.walk(func(s *Scope) {
		s.closed, s.attached, s.added = true, nil, nil
		s.end()
	})
	s.reconcile()
}

func (s *Scope) awaitStopped(match func(stoppingServer) bool) {
	s.host.mu.Lock()
	stopping := slices.Clone(s.stopping)
	s.host.mu.Unlock()
	for _, d := range stopping {
		if match(d) {
			<-d.gone
		}
	}
}
