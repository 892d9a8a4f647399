package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bulkhead/engine"
	"bulkhead/internal/config"
	"bulkhead/internal/logfile"
	"bulkhead/internal/textfile"
	"bulkhead/internal/version"
	"bulkhead/mcpsession"
)

func (a *app) doctorCommand() *cobra.Command {
	d := &doctor{app: a}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the model and each MCP server",
		Long: `Check this folder's settings, the store, the sandbox, each MCP server and the model, and say how to mend what is wrong.

It starts the servers, and sends the model one short request.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&d.skipRequest, "no-request", false, "send the model nothing")
	cmd.Flags().DurationVar(&d.patience, "timeout", 30*time.Second, "wait this `DURATION` for the model")
	return cmd
}

type doctor struct {
	*app
	skipRequest bool
	patience    time.Duration
	failures    int
}

// The verdicts of a check.
const (
	passed = "ok"
	warned = "warn"
	failed = "FAIL"
)

func (d *doctor) report(verdict, subject, format string, args ...any) {
	if verdict == failed {
		d.failures++
	}
	first, rest, more := strings.Cut(fmt.Sprintf(format, args...), "\n")
	d.out.printf("%-4s  %s: %s\n", verdict, subject, first)
	if more {
		d.out.write(indent("        ", rest))
	}
}

func (d *doctor) run(ctx context.Context) error {
	settings, dir, err := d.settings()
	if err != nil {
		return err
	}
	d.out.printf("bulkhead %s on %s/%s, in %s\n\n", version.Number, runtime.GOOS, runtime.GOARCH, dir)
	d.checkSettings(settings)
	err = d.probe(ctx, dir, func(s *engine.Session) error {
		d.report(passed, "store", "%s", d.paths.Data)
		d.checkSandbox(dir)
		if err := d.checkServers(ctx, s); err != nil {
			return err
		}
		d.checkModel(ctx, s, dir)
		return nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		d.report(failed, "store", "%v\nThe servers and the model cannot be checked without it. BULKHEAD_DATA names another folder.", err)
	}
	if d.failures > 0 {
		return fmt.Errorf("%s failed; the log is %s", count(d.failures, "check"), logfile.Path(d.paths.Data))
	}
	return nil
}

func (d *doctor) checkSettings(s *config.Settings) {
	troubled := map[string]bool{}
	for _, problem := range s.Problems {
		troubled[problem.File] = true
		d.report(failed, "settings", "%s", problem)
	}
	found := len(s.Problems) > 0
	for _, file := range s.Files {
		if _, err := os.Stat(file); err == nil && !troubled[file] {
			found = true
			d.report(passed, "settings", "%s", file)
		}
	}
	if _, err := os.Stat(d.paths.ConfigFile); textfile.Missing(err) && d.env.Get("BULKHEAD_CONFIG") != "" {
		d.report(warned, "settings", "BULKHEAD_CONFIG names %s, which does not exist", d.paths.ConfigFile)
	} else if !found {
		d.report(passed, "settings", "none; yours would be in %s", d.paths.ConfigFile)
	}
	if s.Untrusted != nil {
		d.report(warned, "trust", "%s", untrustedAdvice(s.Untrusted))
	}
}

// checkSandbox only warns if there is none, since commands then ask, and a server that needs one fails by itself.
func (d *doctor) checkSandbox(dir string) {
	s := d.engine.Sandbox(dir)
	if s.Tier == "" {
		d.report(warned, "sandbox", "none, so commands always ask: %s", s.Problem)
		return
	}
	verdict, lines := passed, []string{s.Tier}
	if s.Problem != "" {
		verdict, lines = warned, []string{fmt.Sprintf("%s, since a better tier cannot be had (%s)", s.Tier, s.Problem)}
	}
	for _, line := range s.Enforces {
		lines = append(lines, "enforced: "+line)
	}
	for _, line := range s.Lacks {
		lines = append(lines, "not enforced: "+line)
	}
	for _, r := range s.Refused {
		lines = append(lines, "refused lately: "+r.Action+" "+r.Resource)
	}
	d.report(verdict, "sandbox", "%s", strings.Join(lines, "\n"))
}

func (d *doctor) checkServers(ctx context.Context, s *engine.Session) error {
	states, err := tryServers(ctx, s)
	for _, state := range states {
		subject := "server " + state.Name
		switch state.Status {
		case mcpsession.Failed:
			d.report(failed, subject, "%s\nMend its entry in the settings, or set \"disabled\": true there.", state.problem())
		case mcpsession.NeedsAuth:
			d.report(failed, subject, "%s", state.problem())
		case mcpsession.Disabled:
			d.report(passed, subject, "disabled")
		default:
			d.report(passed, subject, "%s, %s", state.Status, count(len(state.Tools), "tool"))
		}
	}
	return err
}

func (d *doctor) checkModel(ctx context.Context, s *engine.Session, dir string) {
	m, err := d.engine.DefaultModel(ctx, dir)
	if err != nil {
		d.report(failed, "model", "%v", err)
		return
	}
	subject := "model " + m.ID
	if d.skipRequest {
		d.report(passed, subject, "chosen, and not tried")
		return
	}
	limited, cancel := context.WithTimeout(ctx, d.patience)
	defer cancel()
	var warning string
	heard := func(notice string) {
		if rest, ok := strings.CutPrefix(notice, m.ID+" "); ok && warning == "" {
			warning = rest
		}
	}
	switch err := tryModel(limited, s, heard); {
	case ctx.Err() != nil:
	case errors.Is(err, context.DeadlineExceeded):
		d.report(failed, subject, "no answer in %s: check its address, or give a slow model a longer --timeout", d.patience)
	case err != nil:
		d.report(failed, subject, "%v", err)
	case warning != "":
		d.report(warned, subject, "it answers, but %s", warning)
	default:
		d.report(passed, subject, "it answers")
	}
}
