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

// enclosure is a sandbox with its temporary folder, its cache and its ways out. A session's commands have one, and so has each
// confined server.
type enclosure struct {
	host  *Host
	temp  string
	cache cache

	mu       sync.Mutex // guards all below
	box      sandbox.Sandbox
	layers   *flock.Flock
	overlays []sandbox.Overlay
	relays   map[int]*relay // to the host's loopback, by port
	closed   bool
}

// relay leads a port of the sandbox's loopback to the host's, for as long as some program may use it.
type relay struct {
	gate  *gateway.Gate
	users int
}

// newTemp returns the name for a temporary folder. It is short, since the path of a socket in it is limited.
func (h *Host) newTemp() string { return filepath.Join(h.tempRoot(), strings.ToLower(rand.Text()[:8])) }

func (h *Host) newEnclosure(temp, cacheOwner string) *enclosure {
	return &enclosure{host: h, temp: fspath.ResolveOrClean(temp), cache: h.cacheOf(cacheOwner), relays: map[int]*relay{}}
}

// createFolders comes before a layout is made, which lists only what exists.
func (e *enclosure) createFolders() error { return errors.Join(useFolder(e.temp), e.cache.create()) }

// open returns the sandbox. It starts one if there is none, or if the last has died.
func (e *enclosure) open(tier sandbox.Tier, seeds func() []seed) (sandbox.Sandbox, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, errors.New("the session is closed")
	}
	if e.box != nil && !e.box.Ended() {
		return e.box, nil
	}
	e.endSandbox()
	e.overlays, e.layers = e.cache.plant(seeds(), tier.HasMounts())
	box, err := sandbox.Open(e.host.keeper, tier, sandbox.Options{Temp: e.temp, Overlays: e.overlays})
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start, so nothing was run: %w", err)
	}
	e.box = box
	return box, nil
}

func (e *enclosure) mounted() []sandbox.Overlay {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.overlays
}

// endSandbox needs e.mu.
func (e *enclosure) endSandbox() {
	for port, r := range e.relays {
		r.gate.Close()
		delete(e.relays, port)
	}
	if e.box != nil {
		e.box.Close()
		e.box = nil
	}
	for _, o := range e.overlays {
		removeAll(o.Work) // the kernel leaves a folder there that not even its owner can list
	}
	e.overlays = nil
	if e.layers != nil {
		_ = e.layers.Close()
		e.layers = nil
	}
}

func (e *enclosure) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.endSandbox()
	removeAll(e.temp)
}

// passage is one program's ways out.
type passage struct {
	enclosure *enclosure
	proxy     *gateway.Gate
	relays    []*relay
	// ports are where the program may connect directly.
	ports []int
}

// openPassage starts a proxy that asks judge. local are the ports of the host's loopback that the program may reach without it.
func (e *enclosure) openPassage(box sandbox.Sandbox, tier sandbox.Tier, local []int, judge gateway.Judge) (*passage, error) {
	listener, err := box.Listen("127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the sandbox's proxy did not start, so nothing was run: %w", err)
	}
	way := &passage{enclosure: e, proxy: gateway.Proxy(listener, e.host.web, judge)}
	way.ports = append(slices.Clone(local), way.proxy.Port)
	if !tier.HasLoopback() {
		return way, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, port := range local {
		if e.relays[port] == nil {
			listener, err := box.Listen("127.0.0.1:" + strconv.Itoa(port))
			if err != nil {
				continue // a program inside has the port, and so comes first
			}
			e.relays[port] = &relay{gate: gateway.Relay(listener, func(ctx context.Context) (net.Conn, error) { return gateway.DialHost(ctx, port) })}
		}
		e.relays[port].users++
		way.relays = append(way.relays, e.relays[port])
	}
	return way, nil
}

func (w *passage) close() {
	w.proxy.Close()
	w.enclosure.mu.Lock()
	defer w.enclosure.mu.Unlock()
	for _, r := range w.relays {
		r.users--
		if r.users == 0 && w.enclosure.relays[r.gate.Port] == r {
			r.gate.Close()
			delete(w.enclosure.relays, r.gate.Port)
		}
	}
}

// environ returns env with the variables that lead a program to its temporary folder, its cache and its proxy.
func (w *passage) environ(env []string, tier sandbox.Tier) []string {
	e := w.enclosure
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		// npm takes its variables in either case, and an agent's socket is out of reach.
		return name == "NPM_CONFIG_CACHE" || name == "SSH_AUTH_SOCK" || name == "DBUS_SESSION_BUS_ADDRESS" || strings.HasSuffix(name, "_PROXY")
	})
	path, _ := proc.Getenv(env, "PATH")
	path = strings.Join(append(filepath.SplitList(path), e.cache.programs()...), string(os.PathListSeparator))
	env = append(env, e.cache.variables()...)
	env = append(env, "PATH="+path, "TMPDIR="+e.temp, "XDG_RUNTIME_DIR="+e.temp, "BULKHEAD_SANDBOX="+string(tier.Kind), "NODE_USE_ENV_PROXY=1")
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
