package project

import (
	"sync"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/saved"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// Pool holds the projects that have open sessions. It is safe for concurrent use.
type Pool struct {
	env    config.Env
	data   string // bulkhead's data folder
	loader *config.Loader
	host   *mcpsession.Host

	mu       sync.Mutex // guards all below, and each project's users
	projects map[string]*Project
	declined map[string]bool // by the digest of the settings
}

// NewPool returns an empty pool.
func NewPool(env config.Env, dataDir string, loader *config.Loader, host *mcpsession.Host) *Pool {
	return &Pool{env: env, data: dataDir, loader: loader, host: host, projects: map[string]*Project{}, declined: map[string]bool{}}
}

// Join returns the project of a folder, with its settings read. The caller must call Leave.
func (pool *Pool) Join(dir string) *Project {
	identity := fspath.ResolveOrClean(dir)
	pool.mu.Lock()
	p := pool.projects[dir]
	if p == nil {
		p = &Project{Dir: dir, Saved: saved.Open(pool.data, identity), pool: pool}
		p.Scope = pool.host.NewScope(nil, mcpsession.ScopeOptions{Dir: dir, Roots: []string{dir}, Project: true, Environ: p.ServerEnviron})
		pool.projects[dir] = p
	}
	p.users++
	pool.mu.Unlock()
	p.Reload()
	return p
}

// Leave ends the project's servers if the caller was its last user.
func (p *Project) Leave() {
	p.pool.mu.Lock()
	p.users--
	last := p.users == 0
	if last {
		delete(p.pool.projects, p.Dir)
	}
	p.pool.mu.Unlock()
	if last {
		p.Scope.Close()
	}
}
