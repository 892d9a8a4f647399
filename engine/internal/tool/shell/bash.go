package shell

import (
	"cmp"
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
	// startGrace is how long a background command is watched, so that one that fails at once says so.
	startGrace = 200 * time.Millisecond
	// maxTitle is how many characters of a command name it.
	maxTitle = 100
)

type bashArgs struct {
	Command    string   `json:"command"`
	Workdir    string   `json:"workdir"`
	Timeout    float64  `json:"timeout"`
	Background bool     `json:"background"`
	Allow      []string `json:"allow"`
	Unconfined bool     `json:"unconfined"`
	Reason     string   `json:"reason"`
}

// command is a checked call of bash.
type command struct {
	text, dir  string
	timeout    time.Duration
	background bool
	sandbox    *tool.SandboxRequest
}

func (s *Shell) bashTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("bash",
			"Run a "+s.Name()+" command in the session's folder, or workdir. Each call is a new shell, with no stdin or "+
				"terminal. Long output is cut to its ends and saved to a file. Use the file tools to read, search and edit.",
			`{"type":"object","properties":{"command":{"type":"string"},"workdir":{"type":"string"},`+
				`"timeout":{"type":"integer","description":"ms, default 120000"},`+
				`"background":{"type":"boolean","description":"Return at once with a job id; for servers and watchers"},`+
				`"allow":{"type":"array","items":{"type":"string"}},"unconfined":{"type":"boolean"},"reason":{"type":"string"}},`+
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
	c := command{text: args.Command, dir: s.workspace.Dir, timeout: timeout, background: args.Background}
	c.sandbox, err = s.sandboxRequest(args)
	if err != nil {
		return nil, err
	}
	if args.Workdir == "" {
		return s.bashCall(c, c.text), nil
	}
	dir, err := s.workspace.Resolve(args.Workdir)
	switch {
	case err != nil:
		return nil, fmt.Errorf("workdir: %w", err)
	case dir.Short == ".":
		return s.bashCall(c, c.text), nil
	}
	return s.bashCallIn(dir, c), nil
}

// bashCall returns the call that runs c. written is the command line that the user is shown and the policy judges.
func (s *Shell) bashCall(c command, written string) *tool.Call {
	return &tool.Call{
		Title:   s.title(c.text),
		Command: written,
		Needs:   s.interpreter().needs(written, s.workspace.Dir, s.workspace.Home),
		Sandbox: c.sandbox,
		Run: tool.RunWith(func(ctx context.Context, r Runtime) (tool.Result, error) {
			if err := ctx.Err(); err != nil {
				return tool.Result{}, err
			}
			defer s.workspace.Commands.Begin()()
			if c.background {
				return s.background(ctx, c, r)
			}
			return s.foreground(ctx, c, r)
		}),
	}
}

func (s *Shell) foreground(ctx context.Context, c command, r Runtime) (tool.Result, error) {
	timeout := cmp.Or(c.timeout, defaultTimeout)
	j, err := s.start(c, r)
	if err != nil {
		return tool.Result{}, err
	}
	defer j.detach()
	select {
	case <-j.exited:
		if !j.hasEnded() {
			return s.leftRunning(j), nil
		}
	case <-ctx.Done():
		j.interrupt("cancelled")
	case <-time.After(timeout):
		advice := cmp.Or(unitHint("timeout", timeout), "; give a longer timeout, or run it in the background")
		j.interrupt(fmt.Sprintf("timed out after %v%s", timeout, advice))
	}
	<-j.ended
	return s.finished(j), nil
}

// leftRunning returns the result of a command that has exited while something that it started goes on, as after "server
// &".
func (s *Shell) leftRunning(j *job) tool.Result {
	note := j.process.Status() + "; "
	if err := s.checkJobLimit(); err != nil {
		j.interrupt("stopped")
		<-j.ended
		note += "what it left running was stopped: " + err.Error()
	} else {
		s.register(j)
		note += fmt.Sprintf("what it left running is now job %d", j.id)
	}
	return exited(s.report(j, note), j.process.ExitCode())
}

func (s *Shell) background(ctx context.Context, c command, r Runtime) (tool.Result, error) {
	if err := s.checkJobLimit(); err != nil {
		return tool.Result{}, err
	}
	j, err := s.start(c, r)
	if err != nil {
		return tool.Result{}, err
	}
	defer j.detach()
	if c.timeout > 0 {
		reason := fmt.Sprintf("timed out after %v%s", c.timeout, unitHint("timeout", c.timeout))
		timer := time.AfterFunc(c.timeout, func() { j.interrupt(reason) })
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
	s.register(j)
	if j.hasEnded() && j.process.ExitCode() != 0 {
		return s.finished(j), nil
	}
	return s.report(j, fmt.Sprintf("job %d: %s", j.id, j.reportStatus())), nil
}

// finished returns the result of a job that has ended.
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
	result.ExitCode = &code
	result.IsError = code != 0
	return result
}

// report returns a job's unread output, and then the note if there is one.
func (s *Shell) report(j *job, note string) tool.Result {
	// Masked once more for a secret that became known after it was printed.
	text := strings.TrimRight(s.options.Mask(j.output.read()), "\n")
	if text == "" {
		text = "(no output)"
	}
	if j.confined != nil {
		for _, line := range j.confined.Report(text) {
			text += "\n[" + line + "]"
		}
	}
	if note != "" {
		text += "\n[" + note + "]"
	}
	result := tool.Text(text)
	if !j.hasEnded() {
		result.Running = j.ended
	}
	return result
}

// title names a command by its start.
func (s *Shell) title(command string) string {
	line, _, more := strings.Cut(strings.TrimSpace(s.options.Mask(command)), "\n")
	if short := fmt.Sprintf("%.*s", maxTitle, line); more || short != line {
		return strings.TrimSpace(short) + " …"
	}
	return line
}
