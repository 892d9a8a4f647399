package compartment

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"bulkhead/engine/internal/compartment/gateway"
	"bulkhead/engine/internal/permission"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/sockets"
	"bulkhead/internal/rule"
)

const (
	// pollInterval is how often a compartment's listeners are looked at while it has a job. The kernel has no event for them.
	pollInterval = 200 * time.Millisecond
	// maxForwards is how many ports of one compartment are forwarded at once.
	maxForwards = 32
)

// Forward is a port of a compartment that can be reached on the host's loopback.
type Forward struct{ Inside, Outside int }

// forwarder forwards the ports that jobs listen on. A port stays forwarded until the last job ends, so that a server which
// restarts keeps its address.
type forwarder struct {
	tell func(string)

	mu       sync.Mutex    // guards all below
	runs     map[*Run]bool // true for a job
	forwards map[int]*forward
	stop     func() // ends the polling and waits for it; nil while there is no job
}

type forward struct {
	gate   *gateway.Gate
	target netip.AddrPort
}

func (f *forwarder) started(r *Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.runs == nil {
		f.runs = map[*Run]bool{}
		f.forwards = map[int]*forward{}
	}
	f.runs[r] = false
}

func (f *forwarder) promote(r *Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, running := f.runs[r]; !running || !r.explainer.tier.HasLoopback() {
		return
	}
	f.runs[r] = true
	if f.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() { f.poll(ctx, r.box) })
	f.stop = func() {
		cancel()
		polling.Wait()
	}
}

func (f *forwarder) ended(r *Run) {
	f.mu.Lock()
	delete(f.runs, r)
	if f.stop == nil || slices.Contains(slices.Collect(maps.Values(f.runs)), true) {
		f.mu.Unlock()
		return
	}
	stop, forwards := f.stop, f.forwards
	f.stop, f.forwards = nil, map[int]*forward{}
	f.mu.Unlock()
	stop()
	for _, one := range forwards {
		one.gate.Close()
	}
}

// poll forwards a listener when it has seen it twice, which leaves out most of those that tests open.
func (f *forwarder) poll(ctx context.Context, box sandbox.Sandbox) {
	sightings := map[sockets.Listener]int{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		last := sightings
		sightings = map[sockets.Listener]int{}
		for _, listener := range box.Listeners() {
			sightings[listener] = last[listener] + 1
			if sightings[listener] == 2 && f.belongsToJob(listener) {
				f.forward(box, listener.Address)
			}
		}
	}
}

// belongsToJob is false for the listeners of a command in the foreground, and for our own proxies and relays.
func (f *forwarder) belongsToJob(listener sockets.Listener) bool {
	owners := listener.Owners()
	f.mu.Lock()
	defer f.mu.Unlock()
	for r, job := range f.runs {
		if !job && slices.ContainsFunc(owners, func(o sockets.Owner) bool { return o.Session == r.Process.Pid() }) {
			return false
		}
	}
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(o sockets.Owner) bool { return o.Pid == os.Getpid() })
}

func (f *forwarder) forward(box sandbox.Sandbox, target netip.AddrPort) {
	port := int(target.Port())
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.forwards[port]; known != nil {
		known.target = target
		return
	}
	if f.stop == nil {
		return
	}
	listener, err := f.listenOnHost(port)
	if err != nil {
		f.tell(fmt.Sprintf("A job listens on port %d in this thread's sandbox, which cannot be forwarded: %v", port, err))
		return
	}
	one := &forward{target: target}
	one.gate = gateway.Relay(listener, func(ctx context.Context) (net.Conn, error) {
		f.mu.Lock()
		address := one.target.String()
		f.mu.Unlock()
		return box.Dial(ctx, address)
	})
	f.forwards[port] = one
	f.tell(fmt.Sprintf("A job listens on port %d in this thread's sandbox. You can reach it at http://127.0.0.1:%d", port, one.gate.Port))
}

// listenOnHost takes the same port if that is free. It needs f.mu.
func (f *forwarder) listenOnHost(port int) (net.Listener, error) {
	if len(f.forwards) >= maxForwards {
		return nil, fmt.Errorf("%d ports are forwarded already", maxForwards)
	}
	var config net.ListenConfig
	listener, err := config.Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return config.Listen(context.Background(), "tcp", "127.0.0.1:0")
	}
	return listener, nil
}

func (f *forwarder) list() (all []Forward) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, port := range slices.Sorted(maps.Keys(f.forwards)) {
		all = append(all, Forward{Inside: port, Outside: f.forwards[port].gate.Port})
	}
	return all
}

// isForwarded reports whether a port of the host leads into this compartment.
func (f *forwarder) isForwarded(port int) bool {
	return slices.ContainsFunc(f.list(), func(one Forward) bool { return one.Outside == port })
}

// isOwnAddress reports whether a rule is about such a port.
func (f *forwarder) isOwnAddress(r rule.Rule) bool {
	return slices.ContainsFunc(f.list(), func(one Forward) bool {
		return permission.Connection(permission.Localhost, one.Outside).Resource == r.Resource
	})
}
