package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"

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

// openScope gives the session its place under its parent, or else under its project.
func (s *Session) openScope() {
	above := s.project.scope
	if s.parent != nil {
		above = s.parent.scope
	}
	ready := make(chan struct{}) // changes can be reported before NewScope has returned
	s.scope = s.engine.host.NewScope(above, mcpsession.ScopeOptions{
		Dir: s.dir, Roots: s.folders(), Environ: s.project.serverEnviron,
		OnChange: func(c mcpsession.Change) {
			<-ready
			s.serverChanged(c)
		},
	})
	close(ready)
}

// switchServers applies the session's choice of servers. A child can only switch off: what is on, it has from its parent.
func (s *Session) switchServers() {
	choice := s.Config().Servers
	maps.DeleteFunc(choice, func(_ string, on bool) bool { return on && s.parent != nil })
	s.scope.SetEnabled(choice)
}

func serverOf(info mcpsession.ServerInfo) Server {
	return Server{Name: info.Name, Owner: string(info.Owner), Status: string(info.Status), PID: info.PID, Error: info.Error}
}

func (s *Session) serverChanged(c mcpsession.Change) {
	if s.ctx.Err() != nil || s.origin != nil {
		return
	}
	server := serverOf(c.Server)
	if c.Removed {
		server.Status = "removed"
	}
	events := []Event{{Type: EventServer, Server: &server}}
	if c.Catalog {
		events = append(events, Event{Type: EventCatalog, Server: &server})
	}
	s.mu.Lock()
	same := s.noticed["status "+server.Name] == fmt.Sprint(server)
	s.noticed["status "+server.Name] = fmt.Sprint(server)
	s.mu.Unlock()
	if same {
		events = events[1:]
	}
	if len(events) > 0 {
		s.emit(events...)
	}
	if !c.Removed {
		s.warnOfServer(c.Server)
	}
	s.announceCommands()
}

// warnOfServer tells the user why a server, or a part of it, is silent.
func (s *Session) warnOfServer(server mcpsession.ServerInfo) {
	var lines []string
	switch {
	case server.Status == mcpsession.Failed:
		lines = []string{fmt.Sprintf("MCP server %q failed, so its tools are not available: %s\n\nTo try again: /mcp reconnect %[1]s", server.Name, server.Error)}
	case server.Status == mcpsession.NeedsAuth:
		lines = []string{fmt.Sprintf("MCP server %q wants you to sign in: /mcp login %[1]s", server.Name)}
	case server.Status == mcpsession.Pending && server.Error != "":
		lines = []string{fmt.Sprintf("MCP server %q stopped, and is being started again: %s", server.Name, server.Error)}
	case server.Status == mcpsession.Pending:
		return
	}
	for _, warning := range server.Warnings {
		lines = append(lines, fmt.Sprintf("MCP server %q: %s", server.Name, warning))
	}
	s.warnOnce("server "+server.Name, lines...)
}

// settle waits a bounded time for the servers that are starting, and tells the user of those that a turn goes without.
func (s *Session) settle(ctx context.Context) {
	s.scope.Settle(ctx)
	for _, server := range s.scope.View().Servers {
		if server.Status == mcpsession.Pending && len(server.Tools) == 0 && server.Error == "" && ctx.Err() == nil {
			s.warnOnce("server "+server.Name, fmt.Sprintf("MCP server %q is still starting: going on without its tools for now.", server.Name))
		}
		s.warnOfServer(server)
	}
}

// Servers lists the MCP servers that the session sees, by name.
func (s *Session) Servers() []Server {
	servers := []Server{}
	for _, info := range s.scope.View().Servers {
		servers = append(servers, serverOf(info))
	}
	return servers
}

// AddServer gives the session a server that stays, whatever later attachments list, until RemoveServer or Close. It
// returns once the server has connected or failed. Adding the same definition again keeps its process.
func (s *Session) AddServer(ctx context.Context, def mcpsession.Definition) error {
	ctx, leave, err := s.within(ctx)
	if err != nil {
		return err
	}
	defer leave()
	defer s.storeOwnServers()
	return s.serverError(s.scope.Add(ctx, s.project.refresh().Tune(def)))
}

// RemoveServer ends one of the session's own servers.
func (s *Session) RemoveServer(name string) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.work.Done()
	err := s.scope.Remove(name)
	if errors.Is(err, mcpsession.ErrNoServer) {
		return fail(ErrNoServer, "this session has no MCP server %.100q of its own", name)
	}
	s.dropVacancy(name)
	s.storeOwnServers()
	return s.serverError(err)
}

// serverError gives a scope's error the kind that callers of the engine know.
func (s *Session) serverError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mcpsession.ErrClosed) || s.ctx.Err() != nil:
		return errSessionClosed(s.id)
	case errors.Is(err, mcpsession.ErrNoServer):
		return fail(ErrNoServer, "%v", err)
	case errors.Is(err, mcpsession.ErrNotConnected):
		return fail(ErrNotConnected, "%v", err)
	}
	return err
}
