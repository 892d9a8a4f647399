package mcpsession

import (
	"errors"
	"fmt"
	"slices"

	"bulkhead/internal/confine"
	"bulkhead/internal/proc"
	"bulkhead/internal/rule"
	"bulkhead/mcpsession/internal/wire"
)

// confinement is how a server is confined. It is a part of the server's identity.
type confinement struct {
	Rules    []rule.Rule
	confiner confine.Confiner
}

func (c *confinement) equal(other *confinement) bool {
	if c == nil || other == nil {
		return c == other
	}
	return slices.Equal(c.Rules, other.Rules)
}

// confinementOf returns nil for a server that is not confined.
func (s *Scope) confinementOf(def Definition) *confinement {
	if s.confiner == nil || def.Transport != Stdio {
		return nil
	}
	rules, confined := s.confiner.Sandbox(def.Name)
	if !confined {
		return nil
	}
	return &confinement{rules, s.confiner}
}

// Reconfine asks ScopeOptions.Confiner again about the scope's own servers, and replaces those whose rules have changed.
func (s *Scope) Reconfine() {
	var own []*entry
	_ = s.edit(func() error { // a closed scope has no servers
		for _, list := range []map[string]*entry{s.attached, s.added} {
			for _, e := range list {
				own = append(own, e)
			}
		}
		return nil
	})
	for _, old := range own {
		if old.confinement.equal(s.confinementOf(old.Definition)) {
			continue
		}
		e := s.newEntry(old.Definition, old.repeated)
		_ = s.edit(func() error {
			e = s.intern(e)
			for _, list := range []map[string]*entry{s.attached, s.added} {
				if list[e.Name] == old {
					list[e.Name] = e
				}
			}
			s.reconcile()
			return nil
		})
	}
}

// startConfined starts the server in a compartment, or not at all.
func (srv *server) startConfined(sink wire.Sink) (wire.Transport, error) {
	roots := *srv.roots.Load()
	if len(roots) == 0 {
		return nil, errors.New("it is to be confined, and has no folder to be confined to")
	}
	inherited, own := srv.variables()
	compartment, err := srv.confinement.confiner.Confine(confine.Server{
		Name: srv.Name, Identity: srv.identity, Rules: srv.confinement.Rules, Folders: roots, Inherited: inherited, Own: own,
		Spec: proc.Spec{Command: srv.Command, Dir: srv.Dir, Env: slices.Concat(inherited, own)},
	})
	if err != nil {
		return nil, fmt.Errorf(`it was not started, because "mcp.sandbox" confines it and that cannot be done: %w`, err)
	}
	observe := func(complaint string) { compartment.Observe(srv.mask(complaint)) }
	stdio, err := wire.StartStdio(srv.host.options.Keeper, compartment.Spec(), srv.Timeouts.Execution, wire.Observed(sink, observe))
	if err != nil {
		compartment.Close()
		return nil, err
	}
	return confinedStdio{stdio, compartment}, nil
}

// confinedStdio ends the compartment with its server.
type confinedStdio struct {
	*wire.Stdio
	compartment confine.Compartment
}

func (c confinedStdio) Close() {
	c.Stdio.Close()
	c.compartment.Close()
}
