package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// Server is the state of an MCP server that a session sees.
type Server struct {
	Name string `json:"name"`
	// Owner is session, parent or project.
	Owner string `json:"owner"`
	// Status is pending, connected, idle, disabled, failed or needs_auth. In an event it may also be removed.
	Status string `json:"status"`
	PID    int    `json:"pid,omitempty"`
	Error  string `json:"error,omitempty"`
}

func serverOf(info mcpsession.ServerInfo) Server {
	return Server{Name: info.Name, Owner: string(info.Owner), Status: string(info.Status), PID: info.PID, Error: info.Error}
}

// Servers lists the MCP servers that the session sees, by name.
func (s *Session) Servers() []Server {
	servers := []Server{}
	for _, info := range s.servers.scope.View().Servers {
		servers = append(servers, serverOf(info))
	}
	return servers
}

// AddServer gives the session a server that stays, whatever later attachments list, until RemoveServer or Close. It
// returns once the server has connected or failed. Adding the same definition again keeps its process.
func (s *Session) AddServer(ctx context.Context, def mcpsession.Definition) error {
	ctx, leave, err := s.life.within(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return s.servers.add(ctx, s.project.Reload().Tune(def))
}

// RemoveServer ends one of the session's own servers.
func (s *Session) RemoveServer(name string) error {
	if err := s.life.enter(); err != nil {
		return err
	}
	defer s.life.leave()
	return s.servers.remove(name)
}

// servers keeps a session's MCP scope in step with its record. The scope is the only list of which servers the session has.
type servers struct {
	scope        *mcpsession.Scope
	record       *record.Record
	notices      *notifier
	life         *lifetime
	compartments *compartment.Host
	hasParent    bool

	// mu guards all below. It is held while the scope and the record are brought in line, so that the last change wins.
	mu           sync.Mutex
	switches     map[string]bool  // as the scope has them
	settings     *config.Settings // those that the servers are confined by
	placeholders []string         // the names of those in the latest attachment
}

// attach takes a client's whole list of servers, and the session's folders as their roots.
func (sv *servers) attach(v *view.View, defs []mcpsession.Definition) error {
	tuned := make([]mcpsession.Definition, len(defs))
	var placeholders []string
	for i, def := range defs {
		tuned[i] = v.Settings.Tune(def)
		if def.ID == placeholderID {
			placeholders = append(placeholders, def.Name)
		}
	}
	sv.scope.SetRoots(v.Folders())
	sv.applySwitches()
	err := sv.scope.Attach(tuned)
	sv.mu.Lock()
	defer sv.mu.Unlock()
	sv.placeholders = placeholders
	sv.record.SetOwnServers(sv.ownNames()) // stored with the next commit, so that opening a session writes nothing
	return err
}

// reconfine replaces the session's own servers whose sandbox the settings have changed. The project does so for its own.
func (sv *servers) reconfine(settings *config.Settings) {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if settings != sv.settings {
		sv.settings = settings
		sv.scope.Reconfine()
	}
}

// applySwitches gives the scope the session's choice of servers. A child can only switch off: it gets what is on from its parent.
func (sv *servers) applySwitches() {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	switches := maps.Clone(sv.record.Choices().Config.Servers)
	maps.DeleteFunc(switches, func(_ string, on bool) bool { return on && sv.hasParent })
	if !maps.Equal(switches, sv.switches) {
		sv.switches = switches
		sv.scope.SetEnabled(switches)
	}
}

func (sv *servers) add(ctx context.Context, def mcpsession.Definition) error {
	defer sv.storeOwnNames()
	return sv.explain(sv.scope.Add(ctx, def))
}

func (sv *servers) remove(name string) error {
	err := sv.scope.Remove(name)
	if errors.Is(err, mcpsession.ErrNoServer) {
		return errs.New(ErrNoServer, "this session has no MCP server %.100q of its own", name)
	}
	sv.mu.Lock()
	hidPlaceholder := slices.Contains(sv.placeholders, name)
	sv.mu.Unlock()
	if hidPlaceholder {
		_ = sv.scope.Remove(name) // the first Remove took the placeholder itself, unless a server had been added over it
	}
	sv.storeOwnNames()
	return sv.explain(err)
}

// storeOwnNames commits the names of the session's own servers, if they have changed.
func (sv *servers) storeOwnNames() {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	changed := sv.record.SetOwnServers(sv.ownNames())
	if changed {
		_ = sv.record.Save() // the next commit tries again
	}
}

func (sv *servers) ownNames() (names []string) {
	for _, server := range sv.scope.View().Servers {
		if server.Owner == mcpsession.OwnerSession {
			names = append(names, server.Name)
		}
	}
	return names
}

// explain gives a scope's error the kind that callers of the engine know.
func (sv *servers) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mcpsession.ErrClosed) || sv.life.closing():
		return errSessionClosed(sv.life.sessionID)
	case errors.Is(err, mcpsession.ErrNoServer):
		return errs.New(ErrNoServer, "%v", err)
	case errors.Is(err, mcpsession.ErrNotConnected):
		return errs.New(ErrNotConnected, "%v", err)
	}
	return err
}
