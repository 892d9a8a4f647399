package config

import (
	"reflect"
	"slices"

	"bulkhead/internal/config/jsonc"
)

// document is one settings file.
type document struct {
	Schema      string                   `json:"$schema" doc:"Where an editor finds this schema."`
	Model       string                   `json:"model" doc:"The model of new sessions, as provider/model."`
	Mode        string                   `json:"mode" enum:"default,accept-edits,plan,full-access,sandbox" doc:"The mode of new sessions."`
	Providers   map[string]providerEntry `json:"providers" doc:"Model providers, by id."`
	MCP         mcpSection               `json:"mcp" doc:"MCP servers."`
	MCPServers  map[string]serverEntry   `json:"mcpServers" alias:"servers,context_servers" doc:"MCP servers, as other programs list them."`
	Tools       toolSwitches             `json:"tools" doc:"False takes a tool away. * is a wildcard."`
	Permissions ruleList                 `json:"permissions" doc:"Rules for tool calls. The last match wins."`
	Bash        bashSection              `json:"bash" doc:"The bash tool."`
}

// takeUnknown accepts the top-level keys of other programs' files: servers without a list around them, and "inputs".
func (d *document) takeUnknown(b *binder, m jsonc.Member) bool {
	return takeServer(b, m, &d.MCPServers)
}

type mcpSection struct {
	Servers     map[string]serverEntry `json:"servers" alias:"mcpServers" doc:"The project's servers, by name."`
	IdleTimeout map[string]int         `json:"idleTimeout" doc:"Milliseconds without a call after which a server stops until it is needed, by name. * is a wildcard."`
	Share       map[string]bool        `json:"share" doc:"Whether sessions with an identical server use one process, by name. * is a wildcard."`
	Sandbox     sandboxSection         `json:"sandbox" doc:"Whether a stdio server is confined, or the rules that widen its compartment, by name. * is a wildcard."`
}

// takeUnknown takes the servers that opencode lists directly under "mcp".
func (s *mcpSection) takeUnknown(b *binder, m jsonc.Member) bool {
	return takeServer(b, m, &s.Servers)
}

func takeServer(b *binder, m jsonc.Member, servers *map[string]serverEntry) bool {
	if isOneOf(m.Key, "inputs") { // VS Code's prompts for values, which are ignored
		return true
	}
	if !looksLikeServer(m.Value) {
		return false
	}
	b.bindEntry(m, reflect.ValueOf(servers).Elem())
	return true
}

func looksLikeServer(v *jsonc.Value) bool {
	return slices.ContainsFunc(v.Members, func(m jsonc.Member) bool {
		return isOneOf(m.Key, "command", "url", "serverUrl", "httpUrl") || isOneOf(m.Key, "enabled", "disabled") && len(v.Members) == 1
	})
}

type bashSection struct {
	PassEnv []string `json:"passEnv" doc:"Withheld variables, such as provider keys, that commands get all the same."`
}

// toolSwitches reads a switch that it cannot understand as off.
type toolSwitches struct {
	origin
	on map[string]bool
}

func (t *toolSwitches) bind(b *binder, v *jsonc.Value) {
	if !b.want(v, jsonc.Object) {
		return
	}
	if t.on == nil {
		t.on = map[string]bool{}
	}
	faults := b.faults
	for _, m := range v.Members {
		if !isComment(m) && m.Value.Kind != jsonc.Null {
			var on bool
			b.under(shownKey(m.Key), func() { bindTo(b, m.Value, &on) })
			t.on[toolName(m.Key)] = on
		}
	}
	b.faults = faults
}
