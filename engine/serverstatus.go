package engine

import (
	"context"
	"fmt"

	"bulkhead/mcpsession"
)

// report tells the client of a change in a server.
func (sv *servers) report(c mcpsession.Change) {
	server := serverOf(c.Server)
	if c.Removed {
		server.Status = "removed"
	}
	var events []Event
	isNew := sv.notices.remember("status "+server.Name, fmt.Sprint(server))
	if isNew {
		events = append(events, Event{Type: EventServer, Server: &server})
	}
	if c.Catalog {
		events = append(events, Event{Type: EventCatalog, Server: &server})
	}
	if len(events) > 0 {
		emit(sv.record, events...)
	}
	if !c.Removed {
		sv.warnOf(c.Server)
	}
}

// warnOf tells the user why a server, or a part of it, does not work.
func (sv *servers) warnOf(server mcpsession.ServerInfo) {
	var lines []string
	switch {
	case server.Status == mcpsession.Failed:
		lines = []string{fmt.Sprintf("MCP server %q failed, so its tools are not available: %s\n\nTo try again: /mcp reconnect %[1]s", server.Name, server.Error)}
		if refused, _ := sv.compartments.RefusedTo(server.Identity); len(refused) > 0 {
			lines = append(lines, fmt.Sprintf("Its sandbox refused it %s %s. /mcp shows the rule that allows that.", refused[0].Action, refused[0].Resource))
		}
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
	sv.notices.warnOnce("server "+server.Name, lines...)
}

// awaitStart waits a bounded time for the servers that are starting, and tells the user of those that a turn goes without.
func (sv *servers) awaitStart(ctx context.Context) {
	sv.scope.Settle(ctx)
	for _, server := range sv.scope.View().Servers {
		starting := server.Status == mcpsession.Pending && len(server.Tools) == 0 && server.Error == ""
		if starting && ctx.Err() == nil {
			sv.notices.warnOnce("server "+server.Name, fmt.Sprintf("MCP server %q is still starting: going on without its tools for now.", server.Name))
		}
		sv.warnOf(server)
	}
	sv.warnOfGuards()
}

// warnOfGuards tells the user what the compartments of confined servers could not prevent.
func (sv *servers) warnOfGuards() {
	for _, server := range sv.scope.View().Servers {
		for _, warning := range sv.compartments.Warnings(server.Identity) {
			warning = fmt.Sprintf("MCP server %q: %s", server.Name, warning)
			sv.notices.warnOnce(warning, warning)
		}
	}
}
