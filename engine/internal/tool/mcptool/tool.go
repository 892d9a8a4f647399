package mcptool

import (
	"cmp"
	"context"
	"encoding/json"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/mcpsession"
)

// Server names the server that a call was permitted for. Another that takes over the name meanwhile has another Identity,
// and does not get the call.
type Server struct{ Name, Identity string }

// Runtime is what a server's tool needs of the engine.
type Runtime interface {
	CallServer(ctx context.Context, server Server, name string, args json.RawMessage) (*mcpsession.ToolResult, error)
}

// New returns a server's tool under the name that Names gave it.
func New(name string, info mcpsession.ServerInfo, t mcpsession.Tool) *tool.Tool {
	server := Server{info.Name, info.Identity}
	need := permission.Need{Action: name, Tool: server.Name + "_" + t.Name, Class: permission.MCP, Server: server.Identity}
	if t.ReadOnly {
		need.Class = permission.MCPRead
	}
	return &tool.Tool{
		Tool:     model.Tool{Name: name, Description: note.Escape(cmp.Or(t.Description, t.Title)), Schema: t.InputSchema},
		Kind:     tool.KindOther,
		Parallel: t.ReadOnly,
		Prepare: func(_ context.Context, args json.RawMessage) (*tool.Call, error) {
			run := func(ctx context.Context, r Runtime) (tool.Result, error) {
				result, err := r.CallServer(ctx, server, t.Name, args)
				if err != nil {
					return tool.Result{}, err
				}
				return tool.Result{Content: Result(result), IsError: result.IsError, Raw: result.Raw}, nil
			}
			return &tool.Call{Title: server.Name + ": " + t.Name, Needs: []permission.Need{need}, Run: tool.RunWith(run)}, nil
		},
	}
}

// ResourceAction is what switches and rules call the reading of a server's resources, so that "db_*" covers them too.
func ResourceAction(server string) string { return Clean(server) + "_read_resource" }
