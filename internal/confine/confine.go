// Package confine is the seam between package mcpsession, which starts servers, and the engine, which can confine them.
package confine

import (
	"bulkhead/internal/proc"
	"bulkhead/internal/rule"
)

// Confiner keeps stdio servers in compartments.
type Confiner interface {
	// Sandbox returns the rules for a server of that name, and whether it is confined at all.
	Sandbox(name string) (rules []rule.Rule, confined bool)
	// Confine opens a compartment for one start of a server.
	Confine(Server) (Compartment, error)
}

// Server is a server that is about to start.
type Server struct {
	Name, Identity string
	Rules          []rule.Rule
	// Folders are its session's. There is at least one.
	Folders []string
	// Spec would start it unconfined. Its environment is Inherited and then Own, the variables of its definition.
	Spec           proc.Spec
	Inherited, Own []string
}

// Compartment holds one start of a server.
type Compartment interface {
	// Spec starts the server inside.
	Spec() proc.Spec
	// Observe takes an error message of the server's, in which a path that it was refused may be named.
	Observe(text string)
	// Close ends all that is left inside.
	Close()
}
