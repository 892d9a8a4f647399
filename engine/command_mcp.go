package engine

import (
	"errors"
	"fmt"
	"strings"

	"bulkhead/internal/textfmt"
	"bulkhead/mcpsession"
)

const mcpUsage = "reconnect | disconnect | login | logout | enable | disable, then a server's name"

func mcpCommand(t *turn, args string) ([]Block, error) {
	if args != "" {
		verb, name, _ := strings.Cut(args, " ")
		if err := t.actOnServer(strings.ToLower(verb), strings.TrimSpace(name)); err != nil {
			t.say("That did not work: %v.\n\n", strings.TrimSuffix(err.Error(), "."))
		}
	}
	t.s.scope.Settle(t.ctx)
	servers := t.s.scope.View().Servers
	if len(servers) == 0 {
		t.say("This session has no MCP servers. Add one in your editor, or with `bulkhead mcp add`.")
	}
	for _, server := range servers {
		t.say("%s\n", describeServer(server))
	}
	return nil, nil
}

func (t *turn) actOnServer(verb, name string) error {
	s := t.s
	if _, ok := s.scope.View().Server(name); !ok {
		return fmt.Errorf("this session has no server %q. After /mcp, write %s", name, mcpUsage)
	}
	if verb == "reconnect" {
		return s.scope.Reconnect(name)
	}
	// Behind a host, a prompt comes from somebody who must not change what the session was given.
	if !s.Attended() {
		return errors.New("here /mcp can only list servers and reconnect them")
	}
	switch verb {
	case "disconnect":
		return s.scope.Disconnect(name)
	case "logout":
		return s.scope.Logout(name)
	case "login":
		return s.scope.Login(t.ctx, name, func(url string) error {
			t.say("To sign in to %s, open this address. Stop gives up.\n\n<%s>\n\n", name, url)
			return nil
		})
	case "enable", "disable":
		servers := s.Config().Servers
		if servers == nil {
			servers = map[string]bool{}
		}
		servers[name] = verb == "enable"
		return s.Configure(t.ctx, ConfigPatch{Servers: servers})
	}
	return fmt.Errorf("/mcp cannot %q. After it, write %s", verb, mcpUsage)
}

func describeServer(server mcpsession.ServerInfo) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** (%s): %s", server.Name, server.Owner, server.Status)
	if server.PID != 0 {
		fmt.Fprintf(&b, ", pid %d", server.PID)
	}
	if server.Status == mcpsession.NeedsAuth {
		fmt.Fprintf(&b, ". Sign in with `/mcp login %s`", server.Name)
	}
	b.WriteString("\n")
	if server.Error != "" {
		b.WriteString(textfmt.Fence("", server.Error) + "\n")
	}
	if len(server.Tools) > 0 {
		var names []string
		for _, tool := range server.Tools[:min(len(server.Tools), maxListed)] {
			names = append(names, "`"+tool.Name+"`")
		}
		fmt.Fprintf(&b, "- Tools (%d): %s\n", len(server.Tools), strings.Join(names, ", "))
	}
	if resources := len(server.Resources) + len(server.Templates); len(server.Prompts)+resources > 0 {
		fmt.Fprintf(&b, "- Prompts: %d. Resources and templates: %d.\n", len(server.Prompts), resources)
	}
	for _, warning := range server.Warnings {
		fmt.Fprintf(&b, "- %s\n", warning)
	}
	return b.String()
}
