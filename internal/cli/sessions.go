package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"bulkhead/engine"
)

func (a *app) sessionsCommand() *cobra.Command {
	return group("sessions", "List, read and delete stored sessions",
		a.sessionsList(), a.sessionsShow(), a.sessionsExport(), a.sessionsDelete())
}

func (a *app) sessionsList() *cobra.Command {
	var (
		o                engine.ListOptions
		limit            int
		archived, asJSON bool
	)
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List sessions, newest first", Args: noArguments}
	cmd.Flags().StringVarP(&o.Cwd, "cwd", "C", "", "only the sessions of `FOLDER`")
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "at most `N` sessions; 0 for all")
	cmd.Flags().BoolVar(&archived, "archived", false, "the archived sessions, in place of the others")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if limit < 0 {
			return usage("--limit cannot be negative")
		}
		// The folder may be gone, and its sessions still there.
		if o.Cwd != "" {
			o.Cwd, err = filepath.Abs(o.Cwd)
			if err != nil {
				return err
			}
		}
		o.Archived = &archived
		sessions, more, err := a.listSessions(cmd.Context(), o, limit)
		if err != nil {
			return err
		}
		a.printSessions(sessions, asJSON)
		if more {
			a.err.write("There are more: --limit 0 lists all.\n")
		}
		return nil
	}
	return cmd
}

func (a *app) listSessions(ctx context.Context, o engine.ListOptions, limit int) (all []engine.Info, more bool, err error) {
	for {
		var page []engine.Info
		page, o.Cursor, err = a.engine.List(ctx, o)
		if err != nil {
			return nil, false, err
		}
		all = append(all, page...)
		if limit > 0 && len(all) > limit {
			return all[:limit], true, nil
		}
		if o.Cursor == "" {
			return all, false, nil
		}
	}
}

func (a *app) printSessions(sessions []engine.Info, asJSON bool) {
	switch {
	case asJSON:
		for _, s := range sessions {
			a.out.json(s)
		}
	case len(sessions) == 0:
		a.err.write("There are no sessions.\n")
	default:
		rows := [][]string{{"ID", "UPDATED", "FOLDER", "TITLE"}}
		for _, s := range sessions {
			rows = append(rows, []string{s.ID, s.UpdatedAt.Local().Format(minutes), s.Cwd, s.Title})
		}
		a.out.table(rows)
	}
}

const minutes = "2006-01-02 15:04"

func (a *app) sessionsShow() *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Print a session's conversation, as Markdown",
		Args: arguments(1, 1), ValidArgsFunction: completing(a.sessionWords),
	}
	cmd.Flags().BoolVar(&full, "full", false, "include reasoning, and each call's input and output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t := &transcript{out: a.out, full: full}
		defer a.out.endLine()
		return a.replay(cmd.Context(), args[0], t.begin, t.add)
	}
	return cmd
}

func (a *app) sessionsExport() *cobra.Command {
	return &cobra.Command{
		Use: "export ID", Short: "Print a session's whole journal, as lines of JSON",
		Args: arguments(1, 1), ValidArgsFunction: completing(a.sessionWords),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.replay(cmd.Context(), args[0],
				func(info engine.Info) { a.out.json(sessionLine{"session", info}) },
				func(event engine.Event) { a.out.json(event) })
		},
	}
}

func (a *app) replay(ctx context.Context, id string, begin func(engine.Info), add func(engine.Event)) error {
	info, err := a.engine.Info(ctx, id)
	if err != nil {
		return err
	}
	begin(info)
	for event, err := range a.engine.History(ctx, id, 0) {
		if err != nil {
			return err
		}
		add(event)
		if a.out.err != nil {
			break
		}
	}
	return a.out.err
}

func (a *app) sessionsDelete() *cobra.Command {
	return &cobra.Command{
		Use: "delete ID...", Aliases: []string{"rm"}, Short: "Delete sessions, and their children",
		Args: arguments(1, -1), ValidArgsFunction: completing(a.sessionWords),
		RunE: func(cmd *cobra.Command, ids []string) error {
			var errs []error
			for _, id := range ids {
				errs = append(errs, a.engine.Delete(cmd.Context(), id))
			}
			return errors.Join(errs...)
		},
	}
}

func (a *app) sessionWords(ctx context.Context) []string {
	sessions, _, _ := a.engine.List(ctx, engine.ListOptions{}) // a shell has nowhere to show an error
	words := make([]string, len(sessions))
	for i, s := range sessions {
		words[i] = s.ID + "\t" + oneLine(s.Title)
	}
	return words
}
