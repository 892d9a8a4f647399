package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bulkhead/engine"
	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

const (
	// maxPrompt bounds a prompt that is read from stdin.
	maxPrompt = 16 << 20
	// stdinNoticeDelay is how long stdin may stay open before the user is told that we wait for it.
	stdinNoticeDelay = 3 * time.Second
)

type runFlags struct {
	session, cwd      string
	latest, json      bool
	worktree          bool
	model, mode       string
	effort            string
	mcpConfigs, allow []string
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one prompt, and print the answer",
		Long: `Run one prompt, and print the answer as it comes. What is piped to stdin
follows the prompt.

On a terminal it shows what it does, and asks before it edits, runs or calls
anything. Elsewhere it refuses what --mode, --allow and the settings do not allow.

Exit codes: 0 done, 1 failed, 2 bad usage, 3 no model or a bad key, 4 the model
stopped short, 5 a call was refused for want of someone to ask, 6 no such
session, 7 the session is open elsewhere.`,
		Example: `  bulkhead run "why does TestParse fail?"
  git diff | bulkhead run "review this"
  bulkhead run --mode accept-edits --allow "bash:go test *" "fix the tests"
  bulkhead run --continue "now add a test for it"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), f, args) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.session, "session", "s", "", "continue the session with this `ID`")
	flags.BoolVarP(&f.latest, "continue", "c", false, "continue the folder's latest session")
	flags.StringVarP(&f.cwd, "cwd", "C", "", "work in `FOLDER`")
	flags.StringVarP(&f.model, "model", "m", "", "use this `PROVIDER/MODEL`")
	flags.StringVar(&f.effort, "effort", "", "reason at this `LEVEL`")
	flags.StringVar(&f.mode, "mode", "", "permission `MODE`: "+strings.Join(modeIDs(), ", "))
	flags.StringArrayVar(&f.allow, "allow", nil, "allow `ACTION[:RESOURCE]` without asking; * is a wildcard (repeatable)")
	flags.StringArrayVar(&f.mcpConfigs, "mcp-config", nil, "give the session the MCP servers in `FILE` (repeatable)")
	flags.BoolVar(&f.json, "json", false, "print each event as a line of JSON")
	flags.BoolVar(&f.worktree, "worktree", false, "work in a new git worktree and branch, which are kept only if they have changes")
	cmd.MarkFlagsMutuallyExclusive("session", "continue")
	cmd.MarkFlagsMutuallyExclusive("session", "cwd")
	_ = cmd.MarkFlagDirname("cwd")
	completeFlag(cmd, "session", a.sessionWords)
	completeFlag(cmd, "model", a.modelWords)
	completeFlag(cmd, "mode", func(context.Context) []string { return modeIDs() })
	return cmd
}

func modeIDs() []string {
	var ids []string
	for _, mode := range engine.Modes() {
		ids = append(ids, mode.ID)
	}
	return ids
}

func (a *app) run(ctx context.Context, f runFlags, args []string) error {
	if f.worktree && (f.latest || f.session != "") {
		return usage("--worktree is for a new session: one that is continued goes back to the worktree that it had")
	}
	prompt, err := a.readPrompt(ctx, args)
	if err != nil {
		return err
	}
	console, done := a.console()
	defer done()
	s, fresh, err := a.openSession(ctx, f, console != nil)
	if err != nil {
		return err
	}
	if _, err := s.Prompt(ctx, prompt...); err != nil {
		if fresh {
			err = errors.Join(err, a.engine.Delete(context.WithoutCancel(ctx), s.ID()))
		}
		return err
	}
	t := &turn{session: s, console: console, out: a.out, err: a.err, json: f.json}
	err = t.follow(ctx)
	if s.Info().Worktree != nil {
		t.closeWorktree(ctx)
	}
	return err
}

// readPrompt keeps stdin apart from the arguments, which may be a slash command.
func (a *app) readPrompt(ctx context.Context, args []string) ([]engine.Block, error) {
	var prompt []engine.Block
	add := func(text string) {
		if strings.TrimSpace(text) != "" {
			prompt = append(prompt, engine.Text(text))
		}
	}
	dash := slices.Equal(args, []string{"-"})
	if !dash {
		add(strings.Join(args, " "))
	}
	if dash || !isTerminal(a.process.Stdin) {
		// A slow producer cannot be told from a parent that left the pipe open, so wait for both, but not in silence.
		told := make(chan struct{})
		hint := time.AfterFunc(stdinNoticeDelay, func() {
			a.err.write("waiting for the end of stdin; redirect it from the null device if nothing is to come\n")
			close(told)
		})
		text, err := a.readStdin(ctx, maxPrompt)
		if !hint.Stop() {
			<-told
		}
		if err != nil {
			return nil, err
		}
		add(text)
	}
	if prompt == nil {
		return nil, usage("there is no prompt: give it as an argument, or on stdin")
	}
	return prompt, nil
}

// openSession returns the session that the flags choose, and whether it is new.
func (a *app) openSession(ctx context.Context, f runFlags, attended bool) (s *engine.Session, fresh bool, err error) {
	servers, err := a.readServers(f.mcpConfigs)
	if err != nil {
		return nil, false, err
	}
	attachment := engine.Attachment{
		Servers: servers,
		Client:  engine.Client{Permissions: attended, Forms: attended, URLs: attended, Attended: attended},
	}
	if f.session == "" {
		attachment.Cwd, err = folder(f.cwd)
		if err != nil {
			return nil, false, err
		}
	}
	if f.latest {
		f.session, err = a.latestSession(ctx, attachment.Cwd)
		if err != nil {
			return nil, false, err
		}
	}
	if f.session == "" {
		s, err = a.engine.Create(ctx, engine.CreateOptions{Attachment: attachment, Config: f.patch(nil), Worktree: f.worktree})
		return s, true, err
	}
	s, err = a.engine.Open(ctx, f.session, attachment)
	if err != nil {
		return nil, false, err
	}
	if f.model+f.mode+f.effort != "" || f.allow != nil {
		err = s.Configure(ctx, f.patch(s.Config().Permissions))
	}
	return s, false, err
}

func (a *app) latestSession(ctx context.Context, dir string) (string, error) {
	sessions, _, err := a.engine.List(ctx, engine.ListOptions{Cwd: dir, Limit: 1, Archived: new(false)})
	if err != nil {
		return "", err
	}
	if len(sessions) == 0 {
		return "", failWith(exitNotFound, "there is no session to continue in %s", dir)
	}
	return sessions[0].ID, nil
}

// readServers lets a later file replace an earlier one's server.
func (a *app) readServers(files []string) ([]mcpsession.Definition, error) {
	var all []mcpsession.Definition
	for _, file := range files {
		if strings.HasPrefix(strings.TrimSpace(file), "{") { // not quoted back, since it may hold a secret
			return nil, usage("--mcp-config takes a file's path, not its JSON: a command line can be read by other users")
		}
		servers, err := a.loader().ReadServers(file)
		if err != nil {
			return nil, usage("--mcp-config: %v", err)
		}
		for _, server := range servers {
			all = slices.DeleteFunc(all, func(d mcpsession.Definition) bool { return d.Name == server.Name })
			all = append(all, server)
		}
	}
	return all, nil
}

// patch returns the choices that the flags make for a session that has these rules.
func (f runFlags) patch(rules []engine.Rule) engine.ConfigPatch {
	given := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	for _, text := range f.allow {
		action, resource, _ := strings.Cut(text, ":")
		r := engine.Rule{Action: strings.TrimSpace(action), Resource: strings.TrimSpace(resource), Effect: rule.Allow}
		rules = append(slices.DeleteFunc(slices.Clone(rules), func(old engine.Rule) bool { return old == r }), r)
	}
	return engine.ConfigPatch{Model: given(f.model), Mode: given(f.mode), Effort: given(f.effort), Permissions: rules}
}
