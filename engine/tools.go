package engine

import (
	"context"
	"encoding/json"

	"bulkhead/engine/internal/toolset"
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

// Tools lists every tool that the session has or could have, and says what took away each that it lacks. It first waits
// for starting servers, as a turn does.
func (s *Session) Tools(ctx context.Context) []Tool {
	entries := freshTools(ctx, s).Entries
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		tools[i] = Tool(entry.Info)
	}
	return tools
}

// freshTools returns the tools that a turn would have if it began now. For a closed session it returns the last ones.
func freshTools(ctx context.Context, s *Session) *toolset.Set {
	ctx, leave, err := s.life.within(ctx)
	if err != nil {
		return s.tools.Current()
	}
	defer leave()
	s.reload()
	_, _ = s.openModel(ctx) // the tools depend on the model if there is one, but can be listed without
	s.servers.scope.Settle(ctx)
	return s.tools.Current()
}
