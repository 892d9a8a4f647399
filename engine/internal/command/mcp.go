package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
	"bulkhead/mcpsession"
)

const mcpUsage = "reconnect | disconnect | login | logout | enable | disable, then a server's name"

// Servers is what /mcp does to a session's servers. See mcpsession.Scope.
type Servers interface {
	Settle(ctx context.Context)
	Reconnect(name string) error
	Disconnect(name string) error
	Login(ctx context.Context, name string, open func(url string) error) error
	Logout(name string) error
}

type mcpTurn interface {
	speaker
	View() *view.View
	Servers() Servers
	// SwitchServer stores the session's choice to have a server on or off.
	SwitchServer(name string, on bool) error
	// RefusedTo returns the rule that would allow each thing that a server was refused lately, and whether it is confined.
	RefusedTo(identity string) ([]rule.Rule, bool)
}

func mcpCommand() Command {
	return Command{
		Name: "mcp", Description: "Show the MCP servers, or act on one", Hint: mcpUsage,
		Run: func(ctx context.Context, t Turn, args string) ([]model.Part, error) {
			mcp(ctx, t, args)
			return nil, nil
		},
	}
}

func mcp(ctx context.Context, t mcpTurn, args string) {
	if args != "" {
		verb, name, _ := strings.Cut(args, " ")
		if err := actOnServer(ctx, t, strings.ToLower(verb), strings.TrimSpace(name)); err != nil {
			t.Say("That did not work: %v.\n\n", strings.TrimSuffix(err.Error(), "."))
		}
	}
	t.Servers().Settle(ctx)
	servers := t.View().Servers.Servers
	if len(servers) == 0 {
		t.Say("This session has no MCP servers. Add one in your editor, or with `bulkhead mcp add`.")
	}
	for _, server := range servers {
		t.Say("%s%s\n", describeServer(server), describeConfinement(t, server))
	}
}

// describeConfinement offers the setting that would allow what a confined server was refused. It keeps the server's present rules.
func describeConfinement(t mcpTurn, server mcpsession.ServerInfo) string {
	refused, confined := t.RefusedTo(server.Identity)
	switch {
	case !confined:
		return ""
	case len(refused) == 0:
		return "- Confined, and nothing has been refused.\n"
	}
	name, _ := json.Marshal(server.Name) // a string always encodes
	rules := append(t.View().Settings.SandboxRules(server.Name), refused...)
	setting := fmt.Sprintf("\"mcp\": { \"sandbox\": { %s: [\n%s\n] } }", name, rulesAsJSON(rules, "  "))
	wanted := textfmt.List(refused, func(r rule.Rule) string { return textfmt.Literal(r.Action + " " + r.Resource) })
	return fmt.Sprintf("- Confined.\n\nIt was refused:\n%s\n\nTo allow that, put this in your settings. The server then starts again.\n%s\n", wanted, textfmt.Fence("json", setting))
}

func actOnServer(ctx context.Context, t mcpTurn, verb, name string) error {
	if _, ok := t.View().Servers.Server(name); !ok {
		return fmt.Errorf("this session has no server %q. After /mcp, write %s", name, mcpUsage)
	}
	if verb == "reconnect" {
		return t.Servers().Reconnect(name)
	}
	// When a host drives the session, the prompt comes from the host's user, who may not change the servers that the host chose.
	if !t.View().Client.Attended {
		return errors.New("here /mcp can only list servers and reconnect them")
	}
	switch verb {
	case "disconnect":
		return t.Servers().Disconnect(name)
	case "logout":
		return t.Servers().Logout(name)
	case "login":
		return t.Servers().Login(ctx, name, func(url string) error {
			t.Say("To sign in to %s, open this address. Stop gives up.\n\n<%s>\n\n", name, url)
			return nil
		})
	case "enable", "disable":
		return t.SwitchServer(name, verb == "enable")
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
		for _, tool := range firstListed(server.Tools) {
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
