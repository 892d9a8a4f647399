package cli

import (
	"net/url"
	"os/exec"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"bulkhead/mcpsession"
)

func (a *app) mcpLogin() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Sign in to a remote server, in the browser",
		Args: arguments(1, 1), ValidArgsFunction: completing(a.serverWords),
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withRemote(args[0], "Signed in to", func(scope *mcpsession.Scope) error {
			return scope.Login(cmd.Context(), args[0], func(address string) error {
				a.err.write("Sign in at this address. Ctrl-C gives up.\n")
				a.out.printf("%s\n", address)
				if a.err.terminal && !noBrowser {
					a.browse(address)
				}
				return nil
			})
		})
	}
	return cmd
}

func (a *app) mcpLogout() *cobra.Command {
	return &cobra.Command{
		Use: "logout NAME", Short: "Forget a remote server's tokens",
		Args: arguments(1, 1), ValidArgsFunction: completing(a.serverWords),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.withRemote(args[0], "Signed out of", func(scope *mcpsession.Scope) error { return scope.Logout(args[0]) })
		},
	}
}

// withRemote runs do on a scope that holds that server of the settings and no other.
func (a *app) withRemote(name, done string, do func(*mcpsession.Scope) error) error {
	settings, dir, err := a.settings()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(settings.Servers, func(d mcpsession.Definition) bool { return d.Name == name })
	if i < 0 {
		a.warnOf(settings)
		return failWith(exitNotFound, "the settings have no server %q: \"bulkhead mcp list\" shows those that they have", name)
	}
	server := settings.Servers[i]
	if server.OAuth == nil {
		return usage("%q has no sign-in: that is for servers at a URL, unless they have \"oauth\": false", name)
	}
	host := mcpsession.NewHost(mcpsession.Options{DataDir: a.paths.Data, Log: a.log})
	defer host.Close()
	scope := host.NewScope(nil, mcpsession.ScopeOptions{Dir: dir, Project: true})
	defer scope.Close()
	if err := scope.Attach([]mcpsession.Definition{server}); err != nil {
		return err
	}
	if err := do(scope); err != nil {
		return err
	}
	a.err.printf("%s %s.\n", done, name)
	return nil
}

// browse opens a web page if it can. The browser is the user's, and is meant to outlive us.
func (a *app) browse(address string) {
	// The address comes from the server, and these programs open anything.
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return
	}
	opener := []string{"xdg-open"}
	switch runtime.GOOS {
	case "darwin":
		opener = []string{"open"}
	case "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	if cmd := exec.Command(opener[0], append(opener[1:], address)...); cmd.Start() == nil {
		_ = cmd.Process.Release()
	}
}
