package compartment

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"bulkhead/engine/internal/compartment/gateway"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/sandbox"
)

// place is a sandbox with its temporary folder, its cache and its ways out. A session's commands have one, and so has each
// confined server.
type place struct {
	host  *Host
	temp  string
	cache cache

	mu     sync.Mutex // guards all below
	box    sandbox.Sandbox
	layers *flock.Flock
	relays map[int]*relay // to the host's loopback, by port
	closed bool
}

// relay leads a port of the sandbox's loopback to the host's, for as long as some program may use it.
type relay struct {
	gate  *gateway.Gate
	users int
}

// newTemp returns the name for a temporary folder. It is short, since the path of a socket in it is limited.
func (h *Host) newTemp() string { return filepath.Join(h.tempRoot(), strings.ToLower(rand.Text()[:8])) }

func (h *Host) newPlace(temp, cacheOwner string) *place {
	return &place{host: h, temp: fspath.ResolveOrClean(temp), cache: h.cacheOf(cacheOwner), relays: map[int]*relay{}}
}

// createFolders comes before a layout is made, which lists only what exists.
func (p *place) createFolders() error { return errors.Join(useFolder(p.temp), p.cache.create()) }

// open returns the sandbox. It starts one if there is none, or if the last has died.
func (p *place) open(tier sandbox.Tier, seeds func() []seed) (sandbox.Sandbox, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the session is closed")
	}
	if p.box != nil && !p.box.Ended() {
		return p.box, nil
	}
	p.endSandbox()
	var overlays []sandbox.Overlay
	overlays, p.layers = p.cache.plant(seeds(), tier.HasMounts())
	box, err := sandbox.Open(p.host.keeper, tier, sandbox.Options{Temp: p.temp, Overlays: overlays})
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start, so nothing was run: %w", err)
	}
	p.box = box
	return box, nil
}

// endSandbox needs p.mu.
func (p *place) endSandbox() {
	for port, r := range p.relays {
		r.gate.Close()
		delete(p.relays, port)
	}
	if p.box != nil {
		p.box.Close()
		p.box = nil
	}
	if p.layers != nil {
		_ = p.layers.Close()
		p.layers = nil
	}
}

func (p *place) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.endSandbox()
	removeAll(p.temp)
}

// passage is one program's ways out.
type passage struct {
	place  *place
	proxy  *gateway.Gate
	relays []*relay
	// ports are where the program may connect directly.
	ports []int
}

// openPassage starts a proxy that asks judge. local are the ports of the host's loopback that the program may reach without it.
func (p *place) openPassage(box sandbox.Sandbox, tier sandbox.Tier, local []int, judge gateway.Judge) (*passage, error) {
	listener, err := box.Listen("127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the sandbox's proxy did not start, so nothing was run: %w", err)
	}
	way := &passage{place: p, proxy: gateway.Proxy(listener, p.host.web, judge)}
	way.ports = append(slices.Clone(local), way.proxy.Port)
	if !tier.HasLoopback() {
		return way, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range local {
		if p.relays[port] == nil {
			listener, err := box.Listen("127.0.0.1:" + strconv.Itoa(port))
			if err != nil {
				continue // a program inside has the port, and so comes first
			}
			p.relays[port] = &relay{gate: gateway.Relay(listener, func(ctx context.Context) (net.Conn, error) { return gateway.DialHost(ctx, port) })}
		}
		p.relays[port].users++
		way.relays = append(way.relays, p.relays[port])
	}
	return way, nil
}

func (w *passage) close() {
	w.proxy.Close()
	w.place.mu.Lock()
	defer w.place.mu.Unlock()
	for _, r := range w.relays {
		r.users--
		if r.users == 0 && w.place.relays[r.gate.Port] == r {
			r.gate.Close()
			delete(w.place.relays, r.gate.Port)
		}
	}
}

// environ returns env with the variables that lead a program to its temporary folder, its cache and its proxy.
func (w *passage) environ(env []string, tier sandbox.Tier) []string {
	p := w.place
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		// npm takes its variables in either case, and an agent's socket is out of reach.
		return name == "NPM_CONFIG_CACHE" || name == "SSH_AUTH_SOCK" || name == "DBUS_SESSION_BUS_ADDRESS" || strings.HasSuffix(name, "_PROXY")
	})
	path, _ := proc.Getenv(env, "PATH")
	path = strings.Join(append(filepath.SplitList(path), p.cache.programs()...), string(os.PathListSeparator))
	env = append(env, p.cache.variables()...)
	env = append(env, "PATH="+path, "TMPDIR="+p.temp, "XDG_RUNTIME_DIR="+p.temp, "BULKHEAD_SANDBOX="+string(tier.Kind), "NODE_USE_ENV_PROXY=1")
	address := "http://127.0.0.1:" + strconv.Itoa(w.proxy.Port)
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		env = append(env, name+"="+address)
	}
	if tier.HasMounts() { // the cache is another mount, so uv would warn that it cannot link
		env = append(env, "UV_LINK_MODE=copy")
	}
	if tier.ReachesOwnPorts() {
		env = append(env, "NO_PROXY=localhost,127.0.0.1,::1,0.0.0.0", "no_proxy=localhost,127.0.0.1,::1,0.0.0.0")
	}
	return env
}
