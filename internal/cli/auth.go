package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead/engine"
	"bulkhead/internal/config"
)

func (a *app) authCommand() *cobra.Command {
	login := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Store a provider's API key",
		Long: `Store a provider's API key in a private file of the data folder.

On a terminal it asks for the key without showing it; otherwise it reads stdin.
A key is never an argument, which other users and the shell's history would see.
For a local server, no key is needed: an empty one adds the server to the settings.`,
		Example:           "  bulkhead auth login\n  bulkhead auth login anthropic < key.txt",
		ValidArgsFunction: completing(func(context.Context) []string { return providerIDs(a.providers()) }),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.login(cmd.Context(), args) },
	}
	logout := &cobra.Command{
		Use: "logout [PROVIDER]", Short: "Forget a stored key", Args: arguments(0, 1),
		ValidArgsFunction: completing(func(context.Context) []string {
			stored, _ := config.NewKeys(a.paths).List()
			return stored
		}),
		RunE: func(_ *cobra.Command, args []string) error { return a.logout(strings.Join(args, "")) },
	}
	list := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List providers, and where their keys come from", Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return a.listProviders() },
	}
	return group("auth", "Store and forget the API keys of providers", login, logout, list)
}

// providers returns the built-in providers and the user's, and those that the current folder's trusted settings add.
func (a *app) providers() []engine.Provider {
	all := a.engine.Providers()
	if s, _, err := a.settings(); err == nil {
		for id, p := range s.Providers {
			if !slices.Contains(providerIDs(all), id) {
				all = append(all, engine.Provider{ID: id, Name: id, Source: "project", Usable: !p.Disabled, Disabled: p.Disabled})
			}
		}
	}
	slices.SortFunc(all, func(p, q engine.Provider) int { return strings.Compare(p.ID, q.ID) })
	return all
}

func providerIDs(providers []engine.Provider) []string {
	ids := make([]string, len(providers))
	for i, p := range providers {
		ids[i] = p.ID
	}
	return ids
}

func (a *app) login(ctx context.Context, args []string) error {
	if len(args) > 1 {
		return usage("a key is never an argument: leave it out to be asked, or pipe it to stdin")
	}
	p, err := a.chooseProvider(ctx, strings.Join(args, ""))
	if err != nil {
		return err
	}
	keyOptional := p.KeyVar == "" && p.BaseURL != "" && !p.Disabled
	var key string
	switch {
	case !isTerminal(a.process.Stdin):
		key, err = a.readStdin(ctx, maxSecret)
	case keyOptional:
		key, err = a.askSecret(ctx, "API key for "+p.Name+" (not shown; Enter if it needs none): ")
	default:
		key, err = a.askSecret(ctx, "API key for "+p.Name+" (not shown): ")
	}
	if err != nil {
		return err
	}
	key = strings.TrimSpace(key)
	if key == "" && keyOptional {
		return a.useWithoutKey(ctx, p)
	} else if key == "" {
		return usage("the key is empty, so nothing was stored")
	}
	if err := config.NewKeys(a.paths).Set(p.ID, key); err != nil {
		return err
	}
	a.out.printf("Stored the key for %s. \"bulkhead models\" lists what you can use.\n", p.ID)
	for _, now := range a.engine.Providers() {
		if now.ID == p.ID && now.Source == "environment" {
			a.err.printf("warning: %s is set, and is used in its place\n", now.KeyVar)
		}
	}
	return nil
}

// useWithoutKey names a local server in the user's settings, and fails if no model of it can be used then.
func (a *app) useWithoutKey(ctx context.Context, p engine.Provider) error {
	settings, dir, err := a.settings()
	if err != nil {
		return err
	}
	if _, named := settings.Providers[p.ID]; !named {
		err := a.editSettings(false, "Added", p.ID, func(file string) error { return config.NameProvider(file, p.ID) })
		if err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(a.engine.Models(ctx, dir), func(m engine.Model) bool { return strings.HasPrefix(m.ID, p.ID+"/") }) {
		return fmt.Errorf("%s offers no model at %s: start it, and give it one", p.Name, p.BaseURL)
	}
	a.out.printf("%s is ready. \"bulkhead models\" lists what you can use.\n", p.Name)
	return nil
}

// chooseProvider does not repeat an unknown name, which may well be a key given by mistake.
func (a *app) chooseProvider(ctx context.Context, id string) (engine.Provider, error) {
	providers := a.providers()
	if id == "" && isTerminal(a.process.Stdin) {
		return (&console{a.process.Stdin, a.err}).pickProvider(ctx, providers)
	}
	if p, ok := findProvider(providers, id); ok {
		return p, nil
	}
	return engine.Provider{}, usage("name one of these providers, or add yours to the settings first: %s", strings.Join(providerIDs(providers), ", "))
}

func findProvider(providers []engine.Provider, id string) (engine.Provider, bool) {
	i := slices.IndexFunc(providers, func(p engine.Provider) bool { return p.ID == id })
	if i < 0 {
		i = slices.IndexFunc(providers, func(p engine.Provider) bool { return strings.EqualFold(p.ID, id) })
	}
	if i < 0 {
		return engine.Provider{}, false
	}
	return providers[i], true
}

func (c *console) pickProvider(ctx context.Context, providers []engine.Provider) (engine.Provider, error) {
	rows := make([][]string, len(providers))
	for i, p := range providers {
		rows[i] = []string{"", strconv.Itoa(i + 1), p.ID, p.Name}
	}
	c.out.table(rows)
	for {
		line, err := c.ask(ctx, "Provider (its number or name): ")
		if err != nil {
			return engine.Provider{}, err
		}
		if n, err := strconv.Atoi(line); err == nil && n >= 1 && n <= len(providers) {
			return providers[n-1], nil
		}
		if p, ok := findProvider(providers, line); ok {
			return p, nil
		}
	}
}

// logout needs no name while only one key is stored.
func (a *app) logout(id string) error {
	keys := config.NewKeys(a.paths)
	stored, err := keys.List()
	switch {
	case err != nil:
		return err
	case len(stored) == 0:
		return failWith(exitNotFound, "no key is stored")
	case id == "" && len(stored) == 1:
		id = stored[0]
	case id == "":
		return usage("name the provider: %s", strings.Join(stored, ", "))
	case !slices.Contains(stored, id):
		return failWith(exitNotFound, "no key is stored for that provider, only for %s", strings.Join(stored, ", "))
	}
	if err := keys.Delete(id); err != nil {
		return err
	}
	a.out.printf("Forgot the key for %s.\n", id)
	return nil
}

func (a *app) listProviders() error {
	stored, err := config.NewKeys(a.paths).List()
	rows := [][]string{{"PROVIDER", "STATUS", "FROM", "VARIABLE"}}
	for _, p := range a.providers() {
		status, source := "not set up", cmp.Or(p.Source, "-")
		switch {
		case p.Disabled:
			status = "disabled"
		case p.Usable:
			status = "ready"
		}
		if source != "stored" && slices.Contains(stored, p.ID) {
			source += ", also stored"
		}
		rows = append(rows, []string{p.ID, status, source, p.KeyVar})
	}
	a.out.table(rows)
	return err
}
