package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
)

const (
	// patternWait is how long a call waits for a pattern unless it is told.
	patternWait = 30 * time.Second
	// replyWait is how long a call that was not told to wait gives a job to answer its input.
	replyWait = time.Second
	// maxPattern is the length of the longest pattern, in bytes.
	maxPattern = 1024
)

type jobArgs struct {
	ID         int     `json:"id"`
	Wait       float64 `json:"wait"`
	Pattern    string  `json:"pattern"`
	Stdin      string  `json:"stdin"`
	CloseStdin bool    `json:"close_stdin"`
	Stop       bool    `json:"stop"`
}

func (a jobArgs) hasInput() bool { return a.Stdin != "" || a.CloseStdin }

// jobCall is a checked call about one job.
type jobCall struct {
	shell *Shell
	job   *job
	args  jobArgs
	// wait is 0 and pattern is nil if the call did not ask for them.
	wait    time.Duration
	pattern *regexp.Regexp
}

func (s *Shell) jobTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("job",
			"Read a background job's new output, write to it, or stop it. Without id, list the jobs.",
			`{"type":"object","properties":{"id":{"type":"integer"},`+
				`"wait":{"type":"integer","description":"ms to wait for its end or pattern"},`+
				`"pattern":{"type":"string","description":"Regex to wait for; . for any output"},`+
				`"stdin":{"type":"string","description":"End lines with \\n"},"close_stdin":{"type":"boolean"},"stop":{"type":"boolean"}}}`),
		Kind:            tool.KindOther,
		Unavailable:     func(in tool.Situation) string { return tool.Unless(in.Available("bash"), "bash is not available") },
		WorthDescribing: func(in tool.Situation) bool { return in.Jobs },
		Prepare:         s.prepareJob,
	}
}

func (s *Shell) prepareJob(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[jobArgs](raw)
	if err != nil {
		return nil, err
	}
	call := &tool.Call{Needs: []permission.Need{{Action: "job", Class: permission.Harmless}}}
	if args.ID == 0 {
		if args.Stop || args.hasInput() || args.Pattern != "" {
			return nil, errors.New("give the id of the job. " + s.jobList())
		}
		call.Title = "List jobs"
		call.Run = func(context.Context, tool.Runtime) (tool.Result, error) { return tool.Text(s.jobList()), nil }
		return call, nil
	}
	c, err := s.newJobCall(args)
	if err != nil {
		return nil, err
	}
	call.Title = c.title()
	call.Run = c.run
	if args.hasInput() {
		if err := c.checkInput(); err != nil {
			return nil, err
		}
		call.Command = c.shownInput()
		call.Needs = append(call.Needs, c.inputNeeds()...)
	}
	return call, nil
}

func (s *Shell) newJobCall(args jobArgs) (*jobCall, error) {
	wait, err := milliseconds("wait", args.Wait)
	if err != nil {
		return nil, err
	}
	pattern, err := compilePattern(args.Pattern)
	if err != nil {
		return nil, err
	}
	jobs := s.jobs()
	i := slices.IndexFunc(jobs, func(j *job) bool { return j.id == args.ID })
	if i < 0 {
		return nil, fmt.Errorf("there is no job %d; jobs end when their session closes. %s", args.ID, s.jobList())
	}
	if pattern != nil && wait == 0 {
		wait = patternWait
	}
	return &jobCall{shell: s, job: jobs[i], args: args, wait: wait, pattern: pattern}, nil
}

// compilePattern makes ^ and $ match at each line. It returns nil for no pattern.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("pattern is longer than %d bytes: wait for a part of it", maxPattern)
	}
	compiled, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil, fmt.Errorf(`pattern is not an RE2 expression; put \ before a special character to match it: %w`, err)
	}
	return compiled, nil
}

func (c *jobCall) title() string {
	verb := "Read"
	switch {
	case c.args.Stop:
		verb = "Stop"
	case c.args.Stdin != "":
		verb = "Write " + c.shell.title(strconv.Quote(c.shell.options.Mask(c.args.Stdin))) + " to"
	case c.args.CloseStdin:
		verb = "Close the stdin of"
	case c.wait > 0:
		verb = "Wait for"
	}
	return fmt.Sprintf("%s job %d: %s", verb, c.job.id, c.shell.title(c.job.command))
}

func (c *jobCall) run(ctx context.Context, _ tool.Runtime) (tool.Result, error) {
	j := c.job
	j.attach()
	defer j.detach()
	if c.args.Stop {
		return c.stop(ctx)
	}
	var notes string
	if c.args.hasInput() {
		before := j.output.size()
		defer c.shell.workspace.Commands.Begin()()
		var err error
		notes, err = c.send(ctx)
		if err != nil {
			return tool.Result{}, fmt.Errorf("cannot write to job %d: %w", j.id, err)
		}
		if c.wait == 0 {
			c.awaitReply(ctx, before)
		}
	}
	sc := &scanner{output: j.output, pattern: c.pattern}
	if err := j.await(ctx, sc, c.wait); err != nil {
		return tool.Result{}, err
	}
	// An answer to the same input again is no progress.
	progress := j.output.hasUnread() && !c.args.hasInput()
	result := c.report(c.waitNote(sc) + notes)
	result.Waiting = progress
	return result, nil
}

func (c *jobCall) stop(ctx context.Context) (tool.Result, error) {
	c.job.reported.Store(true)
	c.job.interrupt("stopped")
	select {
	case <-c.job.ended:
		return c.report(""), nil
	case <-ctx.Done():
		return tool.Result{}, ctx.Err()
	}
}

// report returns the unread output, the status and then notes, each of which starts with a semicolon.
func (c *jobCall) report(notes string) tool.Result {
	return c.shell.report(c.job, fmt.Sprintf("job %d: %s%s", c.job.id, c.job.reportStatus(), notes))
}

// waitNote says how the wait came out, where the job's status does not.
func (c *jobCall) waitNote(sc *scanner) string {
	ended := c.job.hasEnded()
	switch {
	case sc.match != nil:
		return fmt.Sprintf("; pattern matched %.*q", maxTitle, sc.match)
	case ended && c.pattern != nil:
		return "; it ended with no match in its unread output"
	case ended || c.wait == 0:
		return ""
	}
	note := fmt.Sprintf("; the wait timed out after %v", c.wait)
	if c.pattern != nil {
		note += " with no match in its unread output"
	}
	note += unitHint("wait", c.wait)
	// Programs such as cat and rg read an open stdin unasked.
	if in := c.job.input; in != nil && !in.state().closed && !c.job.output.hasUnread() {
		note += "; if it is waiting for input, give stdin or close_stdin"
	}
	return note
}

func (s *Shell) jobList() string {
	jobs := s.jobs()
	if len(jobs) == 0 {
		return "There are no jobs."
	}
	lines := []string{"Jobs:"}
	for _, j := range jobs {
		lines = append(lines, fmt.Sprintf("%d (%s): %s", j.id, j.reportStatus(), s.title(j.command)))
	}
	return strings.Join(lines, "\n")
}
