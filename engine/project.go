package engine

import (
	"slices"
	"sync"

	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// project is a working folder with open sessions: its settings, and the servers that they name.
type project struct {
	engine *Engine
	dir    string
	scope  *mcpsession.Scope
	users  int // guarded by engine.mu

	mu       sync.Mutex // guards settings, and keeps attaches in the order of the settings that they come from
	settings *config.Settings
}

// joinProject returns the project of a folder. The caller leaves it.
func (e *Engine) joinProject(dir string) *project {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.projects[dir]
	if p == nil {
		p = &project{engine: e, dir: dir}
		p.scope = e.host.NewScope(nil, mcpsession.ScopeOptions{Dir: dir, Roots: []string{dir}, Project: true, Environ: p.serverEnviron})
		e.projects[dir] = p
	}
	p.users++
	return p
}

// leave ends the project's servers if the caller was its last user.
func (p *project) leave() {
	p.engine.mu.Lock()
	p.users--
	last := p.users == 0
	if last {
		delete(p.engine.projects, p.dir)
	}
	p.engine.mu.Unlock()
	if last {
		p.scope.Close()
	}
}

// refresh returns the settings as the files now have them, and brings the project's servers in line.
func (p *project) refresh() *config.Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	if settings := p.engine.settings.Load(p.dir); settings != p.settings {
		p.settings = settings
		_ = p.scope.Attach(settings.Servers) // fails only once closed
	}
	return p.settings
}

// current returns the settings as of the last refresh. Each step and each call begins with one.
func (p *project) current() *config.Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// retry gives the project's failed servers another try.
func (p *project) retry() {
	for _, server := range p.scope.View().Servers {
		if server.Status == mcpsession.Failed {
			_ = p.scope.Reconnect(server.Name) // it may have left the settings meanwhile
		}
	}
}

func (p *project) serverEnviron() []string {
	return p.engine.childEnviron(p.engine.settings.Load(p.dir), nil)
}

func (p *project) shellEnviron() []string {
	settings := p.current()
	return slices.Clip(p.engine.childEnviron(settings, settings.PassEnv))
}
