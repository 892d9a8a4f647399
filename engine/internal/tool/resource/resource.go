// Package resource holds the tools that list and read the resources of MCP servers.
package resource

import (
	"context"
	"fmt"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/mcpsession"
)

// Runtime is what read_resource needs of the engine.
type Runtime interface {
	ReadResource(ctx context.Context, server mcptool.Server, uri string) (*mcpsession.ResourceResult, error)
}

// Arguments are those of both tools.
type Arguments struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func unavailable(in tool.Situation) string {
	return tool.Unless(in.Resources, "no MCP server offers resources")
}

// NewList returns the list_resources tool. tools gives the session's present set, which knows what rules allow.
func NewList(tools func() *toolset.Set) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("list_resources", "Lists the resources and URI templates of MCP servers.",
			`{"type":"object","properties":{"server":{"type":"string"}}}`),
		Kind: tool.KindSearch, Parallel: true, Unavailable: unavailable,
		Prepare: tool.PrepareWith(func(args Arguments) (*tool.Call, error) {
			run := func(context.Context, tool.Runtime) (tool.Result, error) {
				return tool.Text(list(tools().ResourceServers(), args.Server)), nil
			}
			return &tool.Call{Title: "List MCP resources", Needs: tool.Harmless("list_resources"), Run: run}, nil
		}),
	}
}

// list describes the resources of one server, or of all if only, its name, is empty.
func list(servers []mcpsession.ServerInfo, only string) string {
	var b strings.Builder
	line := func(words ...string) {
		b.WriteString(strings.Join(strings.Fields(strings.Join(words, " ")), " ") + "\n")
	}
	for _, server := range servers {
		if only != "" && server.Name != only {
			continue
		}
		fmt.Fprintf(&b, "Server %q:\n", server.Name)
		for _, r := range server.Resources {
			line("-", r.URI, r.MIME, r.Name, r.Description)
		}
		for _, t := range server.Templates {
			line("- template", t.URITemplate, t.MIME, t.Name, t.Description)
		}
	}
	if b.Len() == 0 {
		return fmt.Sprintf("No server %q offers resources. Leave server out to list all.", only)
	}
	return b.String()
}

// NewRead returns the read_resource tool.
func NewRead(tools func() *toolset.Set) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("read_resource", "Reads a resource of an MCP server.",
			`{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}},"required":["server","uri"]}`),
		Kind: tool.KindFetch, Parallel: true, Unavailable: unavailable,
		Prepare: tool.PrepareWith(func(args Arguments) (*tool.Call, error) { return prepareRead(tools(), args) }),
	}
}

func prepareRead(tools *toolset.Set, args Arguments) (*tool.Call, error) {
	if args.URI == "" {
		return nil, errs.New(errs.ErrInvalid, "give the uri of the resource to read")
	}
	info, err := tools.View.ReadyServer(args.Server)
	if err != nil {
		return nil, err
	}
	server := mcptool.Server{Name: info.Name, Identity: info.Identity}
	if reason := tools.ResourcesBarred(server.Name); reason != "" {
		return nil, errs.New(errs.ErrDenied, "the resources of %s are not available: %s", server.Name, reason)
	}
	need := permission.Need{
		Action: mcptool.ResourceAction(server.Name), Tool: "read_resource", Resource: args.URI, Class: permission.MCPRead, Server: server.Identity,
	}
	run := func(ctx context.Context, r Runtime) (tool.Result, error) {
		result, err := r.ReadResource(ctx, server, args.URI)
		if err != nil {
			return tool.Result{}, err
		}
		return tool.Result{Content: mcptool.Parts(result.Contents), Raw: result.Raw}, nil
	}
	return &tool.Call{Title: server.Name + ": read " + args.URI, Needs: []permission.Need{need}, Run: tool.RunWith(run)}, nil
}
