package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"bulkhead/engine/internal/codemode"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/window"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

// Tool is an entry in a session's effective list of tools.
type Tool struct {
	// Name is what the model, tool switches and rules call it.
	Name string `json:"name"`
	// Server and ServerTool are an MCP tool's server, and its name there.
	Server      string `json:"server,omitempty"`
	ServerTool  string `json:"serverTool,omitempty"`
	Description string `json:"description,omitempty"`
	// Available says that the model can call it. Otherwise Reason says what took it away.
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	// CodeMode says that the model reaches it through execute, and is not sent its definition.
	CodeMode    bool            `json:"codemode,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Meta        json.RawMessage `json:"_meta,omitempty"`
}

const (
	// MCP tools are all offered directly while their definitions fit directBytes and directTools. Past that, the largest
	// servers go behind execute until the rest fit crowdedBytes, which leaves room for execute's index of indexBytes.
	directBytes  = 32 << 10
	directTools  = 100
	crowdedBytes = 9 << 10
	indexBytes   = 3 << 10
	// maxOffered is the most tools that the strictest API takes in a request.
	maxOffered = 128
)

// toolset is a session's effective tools at one moment, and immutable. What the model is offered, what a call resolves
// to and what the user is shown all come from it.
type toolset struct {
	key      toolsetKey
	switches *switches
	policy   *permission.Policy

	entries []*toolEntry
	byName  map[string]*toolEntry
	byRef   map[mcptool.Ref]*toolEntry
	usable  map[string]bool // the servers of which the model may call a tool

	offered []*model.Tool
	tokens  int             // of offered
	scripts []codemode.Tool // what execute can call
}

// toolsetKey is all that a toolset is made from.
type toolsetKey struct {
	view                   *mcpsession.View
	settings               *config.Settings
	revision               int
	patches, forms, skills bool
	readOnly               bool
	// small says that the model's window is small. Only then do the others matter: see worthDescribing.
	small, jobs, planning, agents bool
}

type toolEntry struct {
	Tool
	tool *tool.Tool
	// barred is why nobody may call it. One that is neither barred nor available is for hosts alone.
	barred string
}

func (e *toolEntry) size() int {
	return len(e.Name) + len(e.tool.Description) + len(e.tool.Schema) + 64
}

func (ts *toolset) available(name string) bool {
	return ts.byName[name] != nil && ts.byName[name].Available
}

// bars says which switch or rule takes a tool away, if one does.
func (ts *toolset) bars(name, action string) (reason string) {
	if reason = ts.switches.off(name); reason != "" {
		return reason
	}
	for _, action := range slices.Compact([]string{name, cmp.Or(action, name)}) {
		if reason, whole := ts.policy.Denies(action); whole {
			return reason
		}
	}
	return ""
}

// barsWriting says why a tool is taken away if it writes.
func (ts *toolset) barsWriting(writes bool) (reason string) {
	if writes && ts.key.readOnly {
		return "this agent is read-only"
	}
	return ""
}

// Tools lists every tool that the session has or could have, and says what took away each that it lacks. It first waits
// for starting servers, as a turn does.
func (s *Session) Tools(ctx context.Context) []Tool {
	if ctx, leave, err := s.within(ctx); err == nil {
		defer leave()
		s.refresh()
		_, _ = s.openModel(ctx) // which tools there are depends on it, but there need be none
		s.scope.Settle(ctx)
	}
	entries := s.tools().entries
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		tools[i] = entry.Tool
	}
	return tools
}

func (s *Session) toolsetKey() toolsetKey {
	library := s.knowledge()
	key := toolsetKey{
		settings: s.project.current(), view: s.scope.View(), revision: s.revisions(),
		forms: s.abilities().Forms, skills: len(library.Skills) > 0, readOnly: s.readOnly(),
	}
	if info := s.opened.Load(); info != nil {
		key.patches, key.small = info.Patches, window.Small(*info)
	}
	if key.small {
		key.jobs, key.planning, key.agents = s.shell.HasJobs(), s.mode() == modePlan, len(library.DefinedAgents()) > 0
	}
	return key
}

// tools returns the present toolset. It is built again only when something that it is made from has changed.
func (s *Session) tools() *toolset {
	key := s.toolsetKey()
	if ts := s.toolset.Load(); ts != nil && ts.key == key {
		return ts
	}
	ts := &toolset{
		key: key, switches: s.switches(), policy: s.policy(),
		byName: map[string]*toolEntry{}, byRef: map[mcptool.Ref]*toolEntry{}, usable: map[string]bool{},
	}
	served := s.addServerTools(ts) // first, since some of our own tools are there only for theirs
	for _, b := range s.builtins {
		reason := cmp.Or(ts.bars(b.Name, b.Action), ts.barsWriting(b.Kind == tool.KindEdit))
		if reason == "" && b.useless != nil {
			reason = b.useless(ts)
		}
		entry := &toolEntry{tool: b.Tool, barred: reason, Tool: Tool{
			Name: b.Name, Description: b.Description, Available: reason == "", Reason: reason, InputSchema: b.Schema,
		}}
		ts.entries, ts.byName[b.Name] = append(ts.entries, entry), entry
	}
	ts.entries = append(ts.entries, served...)
	if ts.available("execute") {
		ts.moveBehindExecute(served)
	}
	ts.offer()
	s.toolset.Store(ts)
	return ts
}

// addServerTools names and judges the tools of every server in view, and returns their entries.
func (s *Session) addServerTools(ts *toolset) (entries []*toolEntry) {
	var refs []mcptool.Ref
	for _, server := range ts.key.view.Servers {
		for _, t := range server.Tools {
			refs = append(refs, mcptool.Ref{Server: server.Name, Tool: t.Name})
		}
	}
	reserved := make([]string, len(s.builtins))
	for i, b := range s.builtins {
		reserved[i] = b.Name
	}
	names := mcptool.Names(refs, reserved)
	for _, server := range ts.key.view.Servers {
		for _, t := range server.Tools {
			name, ref := names[len(entries)], refs[len(entries)]
			entry := &toolEntry{tool: s.serverTool(name, server, t), barred: cmp.Or(ts.bars(name, ""), ts.barsWriting(!t.ReadOnly))}
			// A name that had to be changed must not slip past what was said of the plain one.
			if plain := server.Name + "_" + t.Name; plain != name && entry.barred == "" && !ts.switches.named(name) {
				entry.barred = cmp.Or(ts.bars(plain, ""), ts.bars(mcptool.Clean(plain), ""))
			}

			reason := cmp.Or(entry.barred, unless(!t.AppOnly, "meant for an MCP App, and not for the model"))
			entry.Tool = Tool{
				Name: name, Server: server.Name, ServerTool: t.Name, Description: t.Description,
				Available: reason == "", Reason: reason, InputSchema: t.InputSchema, Meta: t.Meta,
			}
			entries, ts.byName[name], ts.byRef[ref] = append(entries, entry), entry, entry
			if entry.Available {
				ts.usable[server.Name] = true
				ts.scripts = append(ts.scripts, codemode.Tool{
					Server: server.Name, Name: t.Name, Description: t.Description, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema,
				})
			}
		}
	}
	return entries
}

// moveBehindExecute marks the tools of the servers that the model reaches through scripts alone.
func (ts *toolset) moveBehindExecute(served []*toolEntry) {
	behind, sizes, counts := map[string]bool{}, map[string]int{}, map[string]int{}
	var size, count int
	for _, server := range ts.key.view.Servers {
		if server.CodeMode != nil {
			behind[server.Name] = *server.CodeMode
		}
	}
	for _, entry := range served {
		if entry.Available && !behind[entry.Server] {
			sizes[entry.Server] += entry.size()
			counts[entry.Server]++
			size, count = size+entry.size(), count+1
		}
	}
	if size > directBytes || count > directTools {
		largestFirst := func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) }
		for _, server := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
			if _, chosen := behind[server]; !chosen && (size > crowdedBytes || count > directTools) {
				behind[server] = true
				size, count = size-sizes[server], count-counts[server]
			}
		}
	}
	for _, entry := range served {
		entry.CodeMode = entry.Available && behind[entry.Server]
	}
}

// offer lists the definitions that a request carries.
func (ts *toolset) offer() {
	for _, entry := range ts.entries {
		switch {
		case !entry.Available || entry.CodeMode || !ts.worthDescribing(entry.Name):
		case len(ts.offered) < maxOffered:
			ts.offered = append(ts.offered, &entry.tool.Tool)
		case ts.available("execute"):
			entry.CodeMode = true
		default:
			entry.Available = false
			entry.Reason = fmt.Sprintf("a request takes at most %d tools, and execute is not available", maxOffered)
		}
	}
	for i, offered := range ts.offered {
		if offered.Name == "execute" {
			ts.offered[i] = ts.describeExecute(*offered)
		}
		ts.tokens += toolTokens(ts.offered[i])
	}
}

func toolTokens(t *model.Tool) int {
	return window.TextTokens(t.Name + t.Description + string(t.Schema))
}
