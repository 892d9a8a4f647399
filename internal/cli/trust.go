package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead/internal/config"
)

func (a *app) trustCommand() *cobra.Command {
	var yes, show, revoke bool
	cmd := &cobra.Command{
		Use:   "trust [FOLDER]",
		Short: "Trust a project's settings",
		Long: `Show what a project's settings would start, name or loosen, and trust that content.

On a terminal it asks first. When that content changes, it needs trusting again.`,
		Args: arguments(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&show, "show", false, "only show what waits for trust")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take trust back")
	cmd.MarkFlagsMutuallyExclusive("yes", "show", "revoke")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := folder(strings.Join(args, ""))
		if err != nil {
			return err
		}
		if revoke {
			return a.revoke(dir)
		}
		untrusted := a.showUntrusted(dir)
		if untrusted == nil || show {
			return nil
		}
		return a.trust(cmd.Context(), dir, untrusted, yes)
	}
	return cmd
}

func (a *app) showUntrusted(dir string) *config.Untrusted {
	s := a.loader().Load(dir)
	for _, problem := range s.Problems {
		a.err.printf("warning: %s\n", problem)
	}
	if s.Untrusted == nil {
		a.out.printf("Nothing in the settings of %s waits for trust.\n", dir)
		return nil
	}
	// The summary comes from an untrusted repository, so it is escaped even when the output is a pipe.
	a.out.write(escape("The project's settings would:\n" + indent("  ", s.Untrusted.Summary)))
	return s.Untrusted
}

func (a *app) trust(ctx context.Context, dir string, untrusted *config.Untrusted, yes bool) error {
	if !yes && isTerminal(a.process.Stdin) {
		c := console{a.process.Stdin, a.err}
		yes, _ = c.confirm(ctx, "Trust them?")
		if !yes {
			return errors.New("not trusted")
		}
	}
	if err := a.loader().Trust(dir, untrusted.Digest); err != nil {
		return err
	}
	a.out.write("Trusted. \"bulkhead trust --revoke\" takes it back.\n")
	return nil
}

func (a *app) revoke(dir string) error {
	if err := a.loader().Untrust(dir); err != nil {
		return err
	}
	a.out.printf("The settings of %s are not trusted.\n", dir)
	return nil
}

func untrustedAdvice(u *config.Untrusted) string {
	return strings.Join(u.Files, " and ") + ` will not apply in full until trusted: run "bulkhead trust"`
}
