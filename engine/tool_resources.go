package engine

import (
	"context"
	"fmt"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

type resourceArgs struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

// resourceAction is what switches and rules call the reading of a server's resources, so that "db_*" covers them too.
func resourceAction(server string) string { return mcptool.Clean(server) + "_read_resource" }

// resourceServers returns the servers whose resources may be listed.
func (ts *toolset) resourceServers() (servers []mcpsession.ServerInfo) {
	for _, server := range ts.key.view.Servers {
		if server.HasResources && ts.bars(resourceAction(server.Name), "") == "" {
			servers = append(servers, server)
		}
	}
	return servers
}

func withoutResources(ts *toolset) string {
	return unless(len(ts.resourceServers()) > 0, "no MCP server offers resources")
}

func (s *Session) listResourcesTool() builtin {
	t := sessionTool("list_resources", "Lists the resources and URI templates of MCP servers.",
		`{"type":"object","properties":{"server":{"type":"string"}}}`, tool.KindSearch,
		func(args resourceArgs) (sessionCall, error) {
			return sessionCall{title: "List MCP resources", run: func(context.Context, *invocation) (tool.Result, error) {
				return tool.Text(s.listResources(args.Server)), nil
			}}, nil
		})
	t.Parallel = true
	return builtin{t, withoutResources}
}

func (s *Session) listResources(only string) string {
	var b strings.Builder
	line := func(words ...string) {
		b.WriteString(strings.Join(strings.Fields(strings.Join(words, " ")), " ") + "\n")
	}
	for _, server := range s.tools().resourceServers() {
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

func (s *Session) readResourceTool() builtin {
	t := sessionTool("read_resource", "Reads a resource of an MCP server.",
		`{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}},"required":["server","uri"]}`,
		tool.KindFetch, s.prepareReadResource)
	t.Parallel = true
	return builtin{t, withoutResources}
}

func (s *Session) prepareReadResource(args resourceArgs) (sessionCall, error) {
	if args.URI == "" {
		return sessionCall{}, fail(ErrInvalid, "give the uri of the resource to read")
	}
	server, err := s.readyServer(args.Server)
	if err != nil {
		return sessionCall{}, err
	}
	action := resourceAction(server.Name)
	if reason := s.tools().bars(action, ""); reason != "" {
		return sessionCall{}, fail(ErrDenied, "the resources of %s are not available: %s", server.Name, reason)
	}
	return sessionCall{
		title: server.Name + ": read " + args.URI,
		needs: []permission.Need{{Action: action, Tool: "read_resource", Resource: args.URI, Class: permission.MCPRead, Server: server.Identity}},
		run: func(ctx context.Context, v *invocation) (tool.Result, error) {
			result, err := s.scope.ReadResource(ctx, server.Name, args.URI, v.caller(server.Identity))
			if err != nil {
				return tool.Result{}, err
			}
			return tool.Result{Content: mcptool.Parts(result.Contents), Raw: result.Raw}, nil
		},
	}, nil
}
