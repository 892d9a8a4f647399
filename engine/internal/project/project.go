// Package project holds what the open sessions of one project share: its settings, the user's trust in them, the MCP
// servers that they name, and the saved answers. A project is known by the folder that its settings are read for. Sessions
// keep their working folder apart from it.
package project

import (
	"slices"
	"sync"

	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/secret"
	"bulkhead/engine/internal/worktree"
	"bulkhead/internal/config"
	"bulkhead/internal/confine"
	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

// Project is a project with open sessions. It is safe for concurrent use.
type Project struct {
	// Dir is the folder that settings, trust and "always" answers belong to.
	Dir string
	// Tree is the worktree in which its servers run, or zero. The settings are still those of Dir, uncommitted ones too.
	Tree worktree.Spec
	// Scope has the servers that the settings name.
	Scope *mcpsession.Scope
	// Saved has the answers that the user gave for all of its sessions.
	Saved *saved.File

	pool  *Pool
	users int // guarded by pool.mu

	mu       sync.Mutex // guards settings, and is held while their servers are attached, which keeps attaches in order
	settings *config.Settings
}

// Reload returns the settings as the files now have them, and brings the project's servers and saved answers in line.
func (p *Project) Reload() *config.Settings {
	p.Saved.Reload()
	p.mu.Lock()
	defer p.mu.Unlock()
	settings := p.pool.loader.Load(p.Dir)
	if settings != p.settings {
		p.settings = settings
		servers := settings.Servers
		if p.Tree.Root != "" {
			servers = p.Tree.Relocate(servers)
		}
		_ = p.Scope.Attach(servers) // fails only once closed
	}
	return settings
}

// Settings returns the settings as of the last Reload. The pointer stays the same until they change.
func (p *Project) Settings() *config.Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// RetryServers gives the project's failed servers another try.
func (p *Project) RetryServers() {
	for _, server := range p.Scope.View().Servers {
		if server.Status == mcpsession.Failed {
			_ = p.Scope.Reconnect(server.Name) // it may have left the settings meanwhile
		}
	}
}

// Trust stores that the user trusts the project's settings with that digest.
func (p *Project) Trust(digest string) error { return p.pool.loader.Trust(p.Dir, digest) }

// Decline remembers, for as long as the pool lives, that the user chose not to trust the settings with that digest.
func (p *Project) Decline(digest string) {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	p.pool.declined[digest] = true
}

// Declined reports whether Decline was called for that digest.
func (p *Project) Declined(digest string) bool {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	return p.pool.declined[digest]
}

// ServerEnviron is the environment for MCP servers. It does not take p.mu, since a server may start during Reload.
func (p *Project) ServerEnviron() []string {
	return secret.Withhold(p.pool.env, p.pool.loader.Load(p.Dir), nil)
}

// Sandbox implements confine.Confiner. Like ServerEnviron, it does not take p.mu.
func (p *Project) Sandbox(server string) ([]rule.Rule, bool) {
	return p.pool.loader.Load(p.Dir).Sandbox(server)
}

// Confine implements confine.Confiner.
func (p *Project) Confine(server confine.Server) (confine.Compartment, error) {
	return p.pool.compartments.ConfineServer(server, p.pool.loader.Load(p.Dir).Files)
}

// ShellEnviron is the environment for the model's commands, which get the keys that the settings pass on.
func (p *Project) ShellEnviron() []string {
	settings := p.Settings()
	return slices.Clip(secret.Withhold(p.pool.env, settings, settings.PassEnv))
}

// GitEnviron is the environment for the git commands that bulkhead runs itself.
func (p *Project) GitEnviron() []string { return secret.Withhold(p.pool.env, p.Settings(), nil) }
