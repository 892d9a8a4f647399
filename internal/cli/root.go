package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead/internal/version"
)

func (a *app) root() *cobra.Command {
	root := a.editorCommand("bulkhead")
	root.Short = "A coding agent in which each session owns its MCP servers"
	root.Long = `bulkhead is a coding agent in which each session owns its MCP servers.

With no command it speaks the Agent Client Protocol on stdin and stdout, for an
editor. To begin in a terminal: bulkhead auth login, then bulkhead run "...".`
	root.Version = version.Number
	root.AddCommand(
		a.editorCommand("acp"),
		a.authCommand(),
		a.doctorCommand(),
		a.mcpCommand(),
		a.modelsCommand(),
		a.runCommand(),
		a.serveCommand(),
		a.sessionsCommand(),
		a.trustCommand(),
	)
	return root
}

func (a *app) execute(ctx context.Context, args []string) error {
	root := a.root()
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SilenceErrors, root.SilenceUsage = true, true
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		started = true
		return a.start()
	}
	root.InitDefaultCompletionCmd(args...)
	if completion, _, err := root.Find([]string{"completion"}); err == nil && completion != root {
		asGroup(completion)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		return usage("%v\nSee \"%s --help\".", err, cmd.CommandPath())
	}
	return err
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.AddCommand(commands...)
	return asGroup(cmd)
}

// asGroup makes a misspelt subcommand an error. Left alone, cobra prints the help and succeeds.
func asGroup(cmd *cobra.Command) *cobra.Command {
	cmd.Args = noArguments
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if !cmd.HasSubCommands() {
		return usage("%q takes no arguments", cmd.CommandPath())
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usage("unknown command %q: did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usage("unknown command %q", args[0])
}

// arguments accepts from least to most arguments, or any number from least when most is negative. It quotes none of
// them, since one might be a key.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usage("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

// completing offers the shell the words that list returns, each with an optional description after a tab.
func completing(list func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		words := list(cmd.Context())
		for i, word := range words {
			words[i] = escape(word) // the shell shows them on its terminal
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag can fail only for a flag that does not exist, which the test of completions would show.
func completeFlag(cmd *cobra.Command, flag string, list func(context.Context) []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, completing(list))
}
