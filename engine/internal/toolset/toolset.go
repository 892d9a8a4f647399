// Package toolset says which tools a session has, under what names, and why it lacks the others. What the model is offered,
// what a call resolves to and what the user is shown all come from one [Set].
//
// [Build] is a pure function of a view and the built-in tools, so a [Cache] needs no key but the view.
package toolset

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync/atomic"

	"bulkhead/engine/internal/codemode"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/view"
	"bulkhead/mcpsession"
)

// Info describes a tool to the user. It has the fields of engine.Tool, which documents them.
type Info struct {
	Name               string
	Server, ServerTool string
	Description        string
	Available          bool
	Reason             string
	CodeMode           bool
	InputSchema, Meta  json.RawMessage
}

// Entry is a tool that a session has or could have.
type Entry struct {
	Info
	Tool *tool.Tool
	// Undescribed says that the tool is available, but left out of requests to save room in a small context window.
	Undescribed bool
	// barred says that nobody may call it. A tool that is neither barred nor available is for hosts alone.
	barred bool
}

// Set is a session's tools at one moment. It is immutable.
type Set struct {
	View *view.View
	// Entries has the built-in tools, and then those of the servers.
	Entries []*Entry
	// Offered has the definitions that a request carries, and Tokens estimates their size.
	Offered []*model.Tool
	Tokens  int
	// Scriptable has the tools that a script can call.
	Scriptable []codemode.Tool

	policy *permission.Policy
	byName map[string]*Entry
	byRef  map[mcptool.Ref]*Entry
	inUse  map[string]bool // the servers that have an available tool
}

// Named returns the tool of that name, or nil.
func (s *Set) Named(name string) *Entry { return s.byName[name] }

// OfServer returns the tool that a server calls by that name, or nil.
func (s *Set) OfServer(server, name string) *Entry {
	return s.byRef[mcptool.Ref{Server: server, Tool: name}]
}

// Available reports whether the model can call the tool of that name.
func (s *Set) Available(name string) bool { return s.byName[name] != nil && s.byName[name].Available }

// Uses reports whether the model can call some tool of a server.
func (s *Set) Uses(server string) bool { return s.inUse[server] }

// ResourcesBarred says which switch or rule takes away a server's resources. It returns "" if none does.
func (s *Set) ResourcesBarred(server string) (reason string) {
	return s.barred(mcptool.ResourceAction(server), "")
}

// ResourceServers returns the servers whose resources the model may list.
func (s *Set) ResourceServers() (servers []mcpsession.ServerInfo) {
	for _, server := range s.View.Servers.Servers {
		if server.HasResources && s.ResourcesBarred(server.Name) == "" {
			servers = append(servers, server)
		}
	}
	return servers
}

// barred says which switch or rule takes a tool away. action is what rules call the tool, if that is not its name.
func (s *Set) barred(name, action string) (reason string) {
	if reason := s.View.SwitchedOff(name); reason != "" {
		return reason
	}
	for _, action := range slices.Compact([]string{name, cmp.Or(action, name)}) {
		if reason, whole := s.policy.Denies(action); whole {
			return reason
		}
	}
	return ""
}

// Cache builds a session's Set again only when its view has changed. It is safe for concurrent use.
type Cache struct {
	views    *view.Source
	builtins []*tool.Tool
	last     atomic.Pointer[Set]
}

// NewCache returns a cache for a session's views and built-in tools.
func NewCache(views *view.Source, builtins []*tool.Tool) *Cache {
	return &Cache{views: views, builtins: builtins}
}

// Current returns the set of the present view.
func (c *Cache) Current() *Set {
	v := c.views.Current()
	if last := c.last.Load(); last != nil && last.View == v {
		return last
	}
	set := Build(v, c.builtins)
	c.last.Store(set)
	return set
}
