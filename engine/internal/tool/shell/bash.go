package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"bulkhead/engine/internal/tool"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxTimeout bounds every wait that a model can ask for.
	maxTimeout = 24 * time.Hour
	// startGrace is how long a background command is watched, so that one that fails at once says so.
	startGrace = 200 * time.Millisecond
	// maxTitle is how many characters of a command name it.
	maxTitle = 100
)

type bashArgs struct {
	Command    string  `json:"command"`
	Timeout    float64 `json:"timeout"`
	Background bool    `json:"background"`
}

func (s *Shell) bashTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("bash",
			"Run a "+s.Name()+" command in the session's folder. Each call is a new shell, with no stdin or "+
				"terminal. Long output is cut to its ends and saved to a file. Use the file tools to read, search and edit.",
			`{"type":"object","properties":{"command":{"type":"string"},`+
				`"timeout":{"type":"integer","description":"ms, default 120000"},`+
				`"background":{"type":"boolean","description":"Return at once with a job id; for servers and watchers"}},`+
				`"required":["command"]}`),
		Kind:    tool.KindExecute,
		Prepare: s.prepareBash,
	}
}

func (s *Shell) prepareBash(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[bashArgs](raw)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(args.Command) == "":
		return nil, errors.New("command is empty: give the command to run")
	case strings.Contains(args.Command, "\x00"):
		return nil, errors.New(`command has a NUL character, which no shell takes: write it as an escape, as in printf '\0'`)
	}
	timeout, err := milliseconds("timeout", args.Timeout)
	if err != nil {
		return nil, err
	}
	return &tool.Call{
		Title:   title(args.Command),
		Command: args.Command,
		Needs:   s.interpreter().needs(args.Command, s.workspace),
		Run: func(ctx context.Context, r tool.Runtime) (tool.Result, error) {
			if err := ctx.Err(); err != nil {
				return tool.Result{}, err
			}
			defer s.workspace.Commands.Begin()()
			if args.Background {
				return s.background(ctx, args.Command, timeout, r)
			}
			return s.foreground(ctx, args.Command, timeout, r)
		},
	}, nil
}

func (s *Shell) foreground(ctx context.Context, command string, timeout time.Duration, r tool.Runtime) (tool.Result, error) {
	if timeout == 0 {
		timeout = defaultTimeout
	}
	j, err := s.start(command, r.Output)
	if err != nil {
		return tool.Result{}, err
	}
	defer j.detach()
	select {
	case <-j.settled:
		if !j.hasEnded() {
			return s.leftRunning(j), nil
		}
	case <-ctx.Done():
		j.interrupt("cancelled")
	case <-time.After(timeout):
		j.interrupt(fmt.Sprintf("timed out after %v; give a longer timeout, or run it in the background", timeout))
	}
	<-j.ended
	return s.finished(j), nil
}

// leftRunning answers for a command that has exited while something that it started goes on, as after "server &".
func (s *Shell) leftRunning(j *job) tool.Result {
	note := j.process.Status() + "; "
	if err := s.room(); err != nil {
		j.interrupt("stopped")
		<-j.ended
		note += "what it left running was stopped: " + err.Error()
	} else {
		s.list(j)
		note += fmt.Sprintf("what it left running is now job %d", j.id)
	}
	return exited(s.report(j, note), j.process.ExitCode())
}

func (s *Shell) background(ctx context.Context, command string, timeout time.Duration, r tool.Runtime) (tool.Result, error) {
	if err := s.room(); err != nil {
		return tool.Result{}, err
	}
	j, err := s.start(command, r.Output)
	if err != nil {
		return tool.Result{}, err
	}
	defer j.detach()
	if timeout > 0 {
		timer := time.AfterFunc(timeout, func() { j.interrupt(fmt.Sprintf("timed out after %v", timeout)) })
		context.AfterFunc(j.stop, func() { timer.Stop() })
	}
	select {
	case <-j.ended:
	case <-ctx.Done():
		j.interrupt("cancelled")
		<-j.ended
		return s.finished(j), nil
	case <-time.After(startGrace):
	}
	s.list(j)
	if j.hasEnded() && j.process.ExitCode() != 0 {
		return s.finished(j), nil
	}
	return s.report(j, fmt.Sprintf("job %d: %s", j.id, j.reportStatus())), nil
}

// finished answers for a job that has ended.
func (s *Shell) finished(j *job) tool.Result {
	j.reported.Store(true)
	if j.outcome != j.process.Status() {
		result := s.report(j, j.outcome)
		result.IsError = true
		return result
	}
	if code := j.process.ExitCode(); code != 0 {
		return exited(s.report(j, j.outcome), code)
	}
	return exited(s.report(j, ""), 0)
}

func exited(result tool.Result, code int) tool.Result {
	result.ExitCode, result.IsError = &code, code != 0
	return result
}

// report returns a job's unread output, and then the note if there is one.
func (s *Shell) report(j *job, note string) tool.Result {
	// Masked once more for a secret of several lines that was printed slowly.
	text := strings.TrimRight(s.options.Mask(j.output.read()), "\n")
	if text == "" {
		text = "(no output)"
	}
	if note != "" {
		text += "\n[" + note + "]"
	}
	return tool.Text(text)
}

func milliseconds(name string, ms float64) (time.Duration, error) {
	if ms < 0 || ms > float64(maxTimeout.Milliseconds()) {
		return 0, fmt.Errorf("%s is in milliseconds, from 0 to %d", name, maxTimeout.Milliseconds())
	}
	return time.Duration(ms * float64(time.Millisecond)), nil
}

func title(command string) string {
	line, _, more := strings.Cut(strings.TrimSpace(command), "\n")
	if short := fmt.Sprintf("%.*s", maxTitle, line); more || short != line {
		return strings.TrimSpace(short) + " …"
	}
	return line
}
