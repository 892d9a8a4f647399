package project

import (
	"sync"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/worktree"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// Pool holds the projects that have open sessions. It is safe for concurrent use.
type Pool struct {
	env          config.Env
	data         string // bulkhead's data folder
	loader       *config.Loader
	host         *mcpsession.Host
	compartments *compartment.Host

	mu       sync.Mutex // guards all below, and each project's users
	projects map[key]*Project
	declined map[string]bool // by the digest of the settings
}

// key tells projects apart. The sessions in a worktree have one of their own, since its servers run there.
type key struct {
	dir  string
	tree worktree.Spec
}

// NewPool returns an empty pool.
func NewPool(env config.Env, dataDir string, loader *config.Loader, host *mcpsession.Host, compartments *compartment.Host) *Pool {
	return &Pool{
		env: env, data: dataDir, loader: loader, host: host, compartments: compartments,
		projects: map[key]*Project{}, declined: map[string]bool{},
	}
}

// Join returns the project of a folder, with its settings read. tree is zero unless the caller works in a worktree of that
// folder. The caller must call Leave.
func (pool *Pool) Join(dir string, tree worktree.Spec) *Project {
	answers := saved.Open(pool.data, dir)
	serverDir := dir
	if tree.Root != "" {
		serverDir = tree.Dir()
	}
	pool.mu.Lock()
	p := pool.projects[key{dir, tree}]
	if p == nil {
		p = &Project{Dir: dir, Tree: tree, Saved: answers, pool: pool}
		p.Scope = pool.host.NewScope(nil, mcpsession.ScopeOptions{
			Dir: serverDir, Roots: []string{serverDir}, Project: true, Environ: p.ServerEnviron, Confiner: p,
		})
		pool.projects[key{dir, tree}] = p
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
		delete(p.pool.projects, key{p.Dir, p.Tree})
	}
	p.pool.mu.Unlock()
	if last {
		p.Scope.Close()
	}
}
