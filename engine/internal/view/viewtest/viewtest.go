// Package viewtest makes views for the tests of what is computed from one.
package viewtest

import (
	"encoding/json"
	"testing"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// New returns the view of a session in an empty folder, in the default mode. servers must be sorted by name.
func New(t testing.TB, servers ...mcpsession.ServerInfo) *view.View {
	return &view.View{
		Place:    &view.Place{Dir: t.TempDir(), Outputs: t.TempDir(), Paths: config.Paths{Home: t.TempDir(), Data: t.TempDir()}},
		Settings: &config.Settings{},
		Saved:    &saved.Answers{},
		Choices:  &record.Choices{Config: record.Config{Mode: string(permission.Default)}},
		Library:  &knowledge.Library{},
		Servers:  &mcpsession.View{Servers: servers},
	}
}

// Under returns the view of a child or a subagent of parent, which sees its servers.
func Under(t testing.TB, parent *view.View, kind view.Kind) *view.View {
	v := New(t)
	v.Kind, v.Parent, v.Servers = kind, parent, parent.Servers
	return v
}

// Server returns a connected server with tools of those names.
func Server(name string, tools ...string) mcpsession.ServerInfo {
	server := mcpsession.ServerInfo{Name: name, Identity: "id of " + name, Owner: mcpsession.OwnerSession, Status: mcpsession.Connected}
	for _, tool := range tools {
		server.Tools = append(server.Tools, mcpsession.Tool{Name: tool, InputSchema: json.RawMessage(`{"type":"object"}`)})
	}
	return server
}
