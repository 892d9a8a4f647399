// Package sandbox makes the kernel confine programs, with no outside tool on Linux. It knows files and ports, and nothing of
// sessions or rules.
//
// [Probe] finds the best [Tier] that really holds on this machine. A [Sandbox] of that tier is a place where programs see each
// other and nothing else; each is started with a [layout.Layout] of its own. On Linux a holder process keeps the place open:
// see internal/holder. On macOS each program is started through sandbox-exec.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/proc/sandbox/sockets"
)

// Kind names a way of confining.
type Kind string

// The kinds.
const (
	Namespaces Kind = "namespaces"
	Landlock   Kind = "landlock"
	Seatbelt   Kind = "seatbelt"
)

// Tier is a way of confining, as this machine has it.
type Tier struct {
	Kind Kind
	// Demoted says why a better tier cannot be had, if there is one.
	Demoted string
	// landlock is the version of that ABI.
	landlock int
}

// HasMounts reports whether the tier can show one folder in place of another.
func (t Tier) HasMounts() bool { return t.Kind == Namespaces }

// HasLoopback reports whether a sandbox has a network of its own.
func (t Tier) HasLoopback() bool { return t.Kind == Namespaces }

// ReachesOwnPorts reports whether a program can connect directly to the ports that others in its sandbox listen on.
func (t Tier) ReachesOwnPorts() bool { return t.Kind != Seatbelt }

// RestrictsInside reports whether the tier can restrict a path inside a writable folder.
func (t Tier) RestrictsInside() bool { return t.Kind != Landlock }

// Fit returns l without the optional entries that the tier cannot enforce. It fails if there is another such entry.
func (t Tier) Fit(l layout.Layout) (layout.Layout, error) {
	var fitted layout.Layout
	for _, e := range l {
		above := fitted.At(e.Path)
		switch {
		case e.Path == "/":
			return nil, errors.New("the root folder cannot be opened or hidden as a whole")
		case t.RestrictsInside() || above.Access != layout.Write || e.Access == layout.Write:
			fitted = append(fitted, e)
		case !e.Optional:
			return nil, fmt.Errorf("the %s tier cannot protect %s inside the writable folder %s", t.Kind, e.Path, above.Path)
		}
	}
	return fitted, nil
}

// Options describe a sandbox.
type Options struct {
	// Temp is a folder that is removed when the sandbox ends, even if we were killed. It may be empty.
	Temp string
	// Overlays are mounted where the tier and the file system can.
	Overlays []Overlay
}

// Overlay makes the files of Lower show at Path, while changes go to Upper. Work is an empty folder beside Upper.
type Overlay struct{ Path, Lower, Upper, Work string }

// Limits is what one program may do.
type Limits struct {
	// Layout must have been through Tier.Fit.
	Layout layout.Layout
	// Links matter only to a tier with mounts.
	Links []layout.Link
	// Ports are the TCP ports that it may connect to, in a tier with no loopback of its own.
	Ports []int
	// Apart keeps it from borrowing the rights of the sandbox's other programs.
	Apart bool
}

// Sandbox is a place for confined programs. It is safe for concurrent use.
type Sandbox interface {
	// Confine returns the spec that starts the same program inside.
	Confine(spec proc.Spec, limits Limits) proc.Spec
	// Listen and Dial use the network that the programs have. Their address is a literal one.
	Listen(address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Listeners returns the TCP sockets that listen in the sandbox's own network, if it has one.
	Listeners() []sockets.Listener
	// Ended reports whether the sandbox has died, so that a new one is needed.
	Ended() bool
	// Close ends every program in it, and waits for them.
	Close()
}
