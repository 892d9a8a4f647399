package toolset

import (
	"cmp"

	"bulkhead/engine/internal/codemode"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/view"
	"bulkhead/mcpsession"
)

// Build returns the tools of a session with that view. The model gets builtins in their order.
func Build(v *view.View, builtins []*tool.Tool) *Set {
	s := &Set{View: v, policy: v.Policy(), byName: map[string]*Entry{}, byRef: map[mcptool.Ref]*Entry{}, inUse: map[string]bool{}}
	served := s.addServerTools(builtins) // first, since some built-in tools exist only to reach these
	situation := s.situation()
	for _, t := range builtins {
		s.addBuiltin(t, situation)
	}
	s.Entries = append(s.Entries, served...)
	if s.Available(codemode.ToolName) {
		s.moveBehindScripts(served)
	}
	situation.ScriptsNeeded = s.scriptsNeeded()
	s.offer(situation)
	return s
}

func (s *Set) situation() tool.Situation {
	v := s.View
	return tool.Situation{
		Depth: v.Depth(), Planning: v.Mode() == permission.Plan, Patches: v.Model.Patches, Forms: v.Client.Forms,
		Skills: len(v.Library.Skills) > 0, Agents: len(v.Library.DefinedAgents()) > 0, Jobs: v.Jobs,
		ServerTools: len(s.Scriptable) > 0, Resources: len(s.ResourceServers()) > 0,
		Available: s.Available, SwitchedOn: v.SwitchedOn,
	}
}

func (s *Set) addBuiltin(t *tool.Tool, situation tool.Situation) {
	reason := cmp.Or(s.barred(t.Name, t.Action), s.barredIfWrites(t.Kind == tool.KindEdit))
	if reason == "" && t.Unavailable != nil {
		reason = t.Unavailable(situation)
	}
	entry := &Entry{Tool: t, barred: reason != "", Info: Info{
		Name: t.Name, Description: t.Description, Available: reason == "", Reason: reason, InputSchema: t.Schema,
	}}
	s.Entries = append(s.Entries, entry)
	s.byName[t.Name] = entry
}

func (s *Set) barredIfWrites(writes bool) (reason string) {
	if writes && s.View.ReadOnly() {
		return "this agent is read-only"
	}
	return ""
}

// addServerTools names and judges the tools of every server in view, and returns their entries.
func (s *Set) addServerTools(builtins []*tool.Tool) (entries []*Entry) {
	servers := s.View.Servers.Servers
	var refs []mcptool.Ref
	for _, server := range servers {
		for _, t := range server.Tools {
			refs = append(refs, mcptool.Ref{Server: server.Name, Tool: t.Name})
		}
	}
	reserved := make([]string, len(builtins))
	for i, t := range builtins {
		reserved[i] = t.Name
	}
	names := mcptool.Names(refs, reserved)
	for _, server := range servers {
		for _, t := range server.Tools {
			name := names[len(entries)]
			entries = append(entries, s.addServerTool(name, server, t))
		}
	}
	return entries
}

func (s *Set) addServerTool(name string, server mcpsession.ServerInfo, t mcpsession.Tool) *Entry {
	reason := cmp.Or(s.barred(name, ""), s.barredIfWrites(!t.ReadOnly))
	// A tool whose name had to be changed is still bound by the switches and rules for its plain name.
	plain := server.Name + "_" + t.Name
	if reason == "" && plain != name && !s.View.SwitchedOn(name) {
		reason = cmp.Or(s.barred(plain, ""), s.barred(mcptool.Clean(plain), ""))
	}
	entry := &Entry{Tool: mcptool.New(name, server, t), barred: reason != ""}
	if reason == "" && t.AppOnly {
		reason = "meant for an MCP App, and not for the model"
	}
	entry.Info = Info{
		Name: name, Server: server.Name, ServerTool: t.Name, Description: t.Description,
		Available: reason == "", Reason: reason, InputSchema: t.InputSchema, Meta: t.Meta,
	}
	s.byName[name] = entry
	s.byRef[mcptool.Ref{Server: server.Name, Tool: t.Name}] = entry
	if entry.Available {
		s.inUse[server.Name] = true
		s.Scriptable = append(s.Scriptable, codemode.Tool{
			Server: server.Name, Name: t.Name, Description: t.Description, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema,
		})
	}
	return entry
}
