package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

func (a *app) mcpAdd() *cobra.Command {
	var (
		project      bool
		env, headers []string
		pasted       string
	)
	cmd := &cobra.Command{
		Use:   "add NAME {URL | -- COMMAND [ARGUMENT...] | --json SERVER}",
		Short: "Add a server to the settings",
		Long: `Add a server to your settings, or to the project's.

Write a secret as {env:NAME} or {file:PATH}: it is then read when the server starts, and stays out of the file.`,
		Example: `  bulkhead mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
  bulkhead mcp add db --env 'DSN={env:DSN}' -- db-mcp --ro
  bulkhead mcp add docs https://docs.example/mcp --header 'Authorization: Bearer {env:DOCS_TOKEN}'`,
		Args: arguments(1, -1),
	}
	cmd.Flags().BoolVar(&project, "project", false, "write to the project's .bulkhead/config.json")
	cmd.Flags().StringArrayVarP(&env, "env", "e", nil, "set `NAME=VALUE` for a command (repeatable)")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "send `'NAME: VALUE'` to a URL (repeatable)")
	cmd.Flags().StringVar(&pasted, "json", "", "the whole `SERVER`, as in any agent's settings")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put -- before a server's command, and give a remote server's URL with no transport", err)
	})
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		entry := json.RawMessage(pasted)
		switch {
		case pasted == "":
			entry, err = serverEntry(args[1:], env, headers)
			if err != nil {
				return err
			}
		case len(args)+len(env)+len(headers) > 1:
			return usage("--json is the whole server: give nothing else but its name")
		}
		err = a.editSettings(project, "Added", args[0], func(file string) error { return config.AddServer(file, args[0], entry) })
		if _, mistake := config.ParseServer(args[0], entry); err != nil && mistake != nil {
			return usage("%v", err)
		}
		return err
	}
	return cmd
}

func (a *app) mcpRemove() *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a server from the settings",
		Args: arguments(1, 1), ValidArgsFunction: completing(a.serverWords),
	}
	cmd.Flags().BoolVar(&project, "project", false, "remove it from the project's .bulkhead/config.json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		err := a.editSettings(project, "Removed", args[0], func(file string) error { return config.RemoveServer(file, args[0]) })
		if errors.Is(err, mcpsession.ErrNoServer) && !project {
			return fmt.Errorf("%w; for a project's server, add --project", err)
		}
		return err
	}
	return cmd
}

// editSettings changes the user's settings file or the project's, and says so.
func (a *app) editSettings(project bool, done, name string, edit func(file string) error) error {
	settings, dir, err := a.settings()
	if err != nil {
		return err
	}
	file := a.paths.ConfigFile
	if project {
		file = filepath.Join(settings.Root, ".bulkhead", "config.json")
	}
	if file == "" {
		return errors.New("there is no home folder to keep settings in: set HOME or BULKHEAD_CONFIG")
	}
	if err := edit(file); err != nil {
		return err
	}
	a.out.printf("%s %s in %s\n", done, name, file)
	a.warnOf(a.loader().Load(dir))
	return nil
}

// serverEntry writes a server as the settings do.
func serverEntry(target, env, headers []string) (json.RawMessage, error) {
	var (
		entry struct {
			Type        string            `json:"type"`
			Command     []string          `json:"command,omitempty"`
			Environment map[string]string `json:"environment,omitempty"`
			URL         string            `json:"url,omitempty"`
			Headers     map[string]string `json:"headers,omitempty"`
		}
		err error
	)
	switch {
	case len(target) == 0:
		return nil, usage("give the server's URL, or its command after --")
	case !strings.Contains(target[0], "://"):
		if headers != nil {
			return nil, usage("--header is for a server at a URL; a command takes --env")
		}
		entry.Type, entry.Command = "local", target
		entry.Environment, err = pairs(env, "=", "--env takes NAME=VALUE")
	case len(target) > 1 || env != nil:
		return nil, usage("a server at a URL takes --header, but no arguments and no --env")
	default:
		entry.Type, entry.URL = "remote", target[0]
		entry.Headers, err = pairs(headers, ":", "--header takes 'NAME: VALUE'")
		for name, value := range entry.Headers {
			entry.Headers[name] = strings.TrimSpace(value)
		}
	}
	if err != nil {
		return nil, err
	}
	var b strings.Builder
	(&printer{w: &b}).json(entry)
	return json.RawMessage(strings.TrimSpace(b.String())), nil
}

// pairs does not quote a bad item, which may be a secret.
func pairs(items []string, separator, advice string) (map[string]string, error) {
	all := map[string]string{}
	for _, item := range items {
		name, value, ok := strings.Cut(item, separator)
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, usage("%s", advice)
		}
		all[name] = value
	}
	return all, nil
}
