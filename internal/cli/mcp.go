package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"bulkhead/engine"
)

func (a *app) mcpCommand() *cobra.Command {
	return group("mcp", "Manage the MCP servers in the settings",
		a.mcpList(), a.mcpAdd(), a.mcpRemove(), a.mcpLogin(), a.mcpLogout())
}

func (a *app) mcpList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "Start this folder's servers, and show how each fares", Args: noArguments,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each as a line of JSON, with the names of its tools")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, dir, err := a.settings()
		if err != nil {
			return err
		}
		a.warnOf(settings)
		if len(settings.Servers) == 0 {
			a.err.write("There are no MCP servers here. \"bulkhead mcp add\" adds one.\n")
			return nil
		}
		return a.probe(cmd.Context(), dir, func(s *engine.Session) error {
			states, err := tryServers(cmd.Context(), s)
			if err == nil {
				a.printServers(states, asJSON)
			}
			return err
		})
	}
	return cmd
}

func (a *app) printServers(states []serverState, asJSON bool) {
	if asJSON {
		for _, s := range states {
			a.out.json(s)
		}
		return
	}
	rows := [][]string{{"SERVER", "STATUS", "TOOLS"}}
	for _, s := range states {
		rows = append(rows, []string{s.Name, string(s.Status), strconv.Itoa(len(s.Tools))})
	}
	a.out.table(rows)
	for _, s := range states {
		if problem := s.problem(); problem != "" {
			a.out.printf("\n%s:\n%s", s.Name, indent("  ", problem))
		}
	}
}

func (a *app) serverWords(context.Context) []string {
	var names []string
	if s, _, err := a.settings(); err == nil {
		for _, server := range s.Servers {
			names = append(names, server.Name)
		}
	}
	return names
}
