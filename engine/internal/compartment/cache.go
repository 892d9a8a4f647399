package compartment

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox"
)

// maxLayers is how many compartments of one project can start from the user's own caches at once.
const maxLayers = 16

// cacheVariables lists the variables that move build caches, each with its folder in a cache of ours.
const cacheVariables = `
XDG_CACHE_HOME xdg
XDG_STATE_HOME state
GOCACHE go-build
GOPATH go
GOMODCACHE go/pkg/mod
CARGO_HOME cargo
npm_config_cache npm
pnpm_config_store_dir pnpm
YARN_CACHE_FOLDER yarn
YARN_GLOBAL_FOLDER yarn-global
BUN_INSTALL_CACHE_DIR bun
PIP_CACHE_DIR pip
UV_CACHE_DIR uv
POETRY_CACHE_DIR poetry
CCACHE_DIR ccache
GRADLE_USER_HOME gradle
`

// cache is the folder in which the confined programs of one project, or one server, keep what they download and build. No
// program outside ever uses it, so none can be poisoned through it.
type cache struct{ dir string }

func (h *Host) cacheOf(owner string) cache {
	digest := sha256.Sum256([]byte(owner))
	return cache{filepath.Join(fspath.ResolveOrClean(h.cacheRoot()), fmt.Sprintf("%x", digest[:8]))}
}

// files is the part that programs see.
func (c cache) files() string { return filepath.Join(c.dir, "files") }

func (c cache) create() error {
	if err := useFolder(c.dir); err != nil {
		return err
	}
	return os.MkdirAll(c.files(), 0o700)
}

func (c cache) variables() (env []string) {
	for line := range strings.Lines(strings.TrimSpace(cacheVariables)) {
		name, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		env = append(env, name+"="+filepath.Join(c.files(), folder))
	}
	return env
}

// programs returns the folders into which "go install" and "cargo install" now put programs.
func (c cache) programs() []string {
	return []string{filepath.Join(c.files(), "go", "bin"), filepath.Join(c.files(), "cargo", "bin")}
}

// seed is something of the user's that a cache of ours starts from.
type seed struct {
	name, source string
	// link says that it is only read, so a link to it serves. Otherwise it takes an overlay.
	link bool
}

func (h *Host) seeds() []seed {
	inHome := func(path string) string { return filepath.Join(h.paths.Home, path) }
	xdg := cmp.Or(h.env.Get("XDG_CACHE_HOME"), inHome(".cache"))
	cargo := cmp.Or(h.env.Get("CARGO_HOME"), inHome(".cargo"))
	gopath, _, _ := strings.Cut(cmp.Or(h.env.Get("GOPATH"), inHome("go")), ":")
	all := []seed{
		{name: "go-build", source: cmp.Or(h.env.Get("GOCACHE"), filepath.Join(xdg, "go-build"))},
		{name: "go/pkg/mod", source: cmp.Or(h.env.Get("GOMODCACHE"), filepath.Join(gopath, "pkg/mod"))},
		{name: "cargo/registry", source: filepath.Join(cargo, "registry")},
		{name: "cargo/git", source: filepath.Join(cargo, "git")},
		{name: "npm/_cacache", source: filepath.Join(cmp.Or(h.env.Get("npm_config_cache"), inHome(".npm")), "_cacache")},
		{name: "xdg/node", source: filepath.Join(xdg, "node")},
		{name: "pip", source: cmp.Or(h.env.Get("PIP_CACHE_DIR"), filepath.Join(xdg, "pip"))},
		{name: "uv", source: cmp.Or(h.env.Get("UV_CACHE_DIR"), filepath.Join(xdg, "uv"))},
		{name: "cargo/config.toml", source: filepath.Join(cargo, "config.toml"), link: true},
		{name: "xdg/ms-playwright", source: filepath.Join(xdg, "ms-playwright"), link: true},
	}
	return slices.DeleteFunc(all, func(s seed) bool { return !filepath.IsAbs(s.source) || !exists(s.source) })
}

// plant makes the links among seeds, and returns the overlays for the others with the lock that reserves their layers. Two
// mounts cannot share a layer, so each open compartment takes the first free set. A seed that fails only costs a download.
func (c cache) plant(seeds []seed, mounts bool) ([]sandbox.Overlay, *flock.Flock) {
	files, err := os.OpenRoot(c.files()) // confined programs write here, so no link may lead out
	if err != nil {
		return nil, nil
	}
	defer files.Close()
	var lock *flock.Flock
	if mounts && len(seeds) > 0 {
		lock = c.reserveLayers()
	}
	var overlays []sandbox.Overlay
	for _, s := range seeds {
		if s.link {
			_ = files.MkdirAll(filepath.Dir(s.name), 0o700)
			_ = files.Symlink(s.source, s.name)
			continue
		}
		if lock == nil {
			continue
		}
		layer := filepath.Join(strings.TrimSuffix(lock.Path(), ".lock"), s.name)
		o := sandbox.Overlay{
			Path: filepath.Join(c.files(), s.name), Lower: fspath.ResolveOrClean(s.source),
			Upper: filepath.Join(layer, "upper"), Work: filepath.Join(layer, "work"),
		}
		removeAll(o.Work) // the last mount left a mark there that would refuse this one
		_ = files.MkdirAll(s.name, 0o700)
		_ = os.MkdirAll(o.Upper, 0o700)
		_ = os.MkdirAll(o.Work, 0o700)
		overlays = append(overlays, o)
	}
	return overlays, lock
}

func (c cache) reserveLayers() *flock.Flock {
	for n := range maxLayers {
		lock := flock.New(filepath.Join(c.dir, "layers-"+strconv.Itoa(n)+".lock"))
		if locked, _ := lock.TryLock(); locked {
			return lock
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
