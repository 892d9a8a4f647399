package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"bulkhead/engine/internal/permission"
)

// checkInput says why the call's input cannot be sent, if it cannot, so that the user is not asked in vain.
func (c *jobCall) checkInput() error {
	j := c.job
	switch {
	case c.args.Stop:
		return errors.New("stop cannot go with stdin or close_stdin: write first, then stop it in another call")
	case j.input == nil:
		return fmt.Errorf("job %d has no stdin: only a command started with background has one", j.id)
	case c.args.Stdin == "":
		return nil
	case j.hasEnded():
		return fmt.Errorf("job %d has ended (%s), so nothing was written", j.id, j.outcome)
	case j.input.state().closed:
		return fmt.Errorf("cannot write to job %d: %w", j.id, errInputClosed)
	}
	return nil
}

// shownInput is what the user approves. Text with characters that could hide a part of it is quoted.
func (c *jobCall) shownInput() string {
	text := c.args.Stdin
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }) {
		text = strconv.Quote(text)
	}
	lines := []string{fmt.Sprintf("# stdin of job %d: %s", c.job.id, c.shell.title(c.job.command))}
	if earlier := c.job.input.state().line; earlier != "" {
		lines = append(lines, "# after the unfinished line "+strconv.Quote(earlier))
	}
	if text != "" {
		lines = append(lines, strings.TrimSuffix(text, "\n"))
	}
	if c.args.CloseStdin {
		lines = append(lines, "# end of input")
	}
	return strings.Join(lines, "\n")
}

// inputNeeds judges the text together with the unfinished line before it. Closing stdin needs nothing only if nothing
// was ever written: an interpreter may run what it has read when its input ends.
func (c *jobCall) inputNeeds() []permission.Need {
	state := c.job.input.state()
	if c.args.Stdin == "" && (!state.used || c.job.hasEnded()) {
		return nil
	}
	text := state.line + c.args.Stdin
	script := c.shell.interpreter().needs(text, c.job.dir, c.shell.workspace.Home)
	needs := permission.InputNeeds(c.shell.title(c.job.command), text, script)
	if c.job.confined != nil {
		return permission.Behind(c.job.confined.Wall, needs)
	}
	return needs
}

// send writes the call's input, and returns a note if the job may not have what the model meant it to.
func (c *jobCall) send(ctx context.Context) (note string, err error) {
	if c.args.Stdin == "" {
		c.job.input.close()
		return "", nil
	}
	taken, err := c.job.input.write(ctx, c.args.Stdin, c.args.CloseStdin)
	switch {
	case err != nil:
		return "", err
	case !taken:
		return "; it has not read all of the text, and gets the rest as it reads", nil
	case !c.args.CloseStdin && !strings.HasSuffix(c.args.Stdin, "\n"):
		return "; the text had no newline at its end, which the job may be waiting for", nil
	}
	return "", nil
}

// awaitReply gives the job a moment to print something past offset or, if its stdin was closed, to end.
func (c *jobCall) awaitReply(ctx context.Context, offset int64) {
	var reply <-chan struct{}
	if !c.args.CloseStdin {
		reply = c.job.output.outputAfter(offset)
	}
	select {
	case <-reply:
	case <-c.job.ended:
	case <-time.After(replyWait):
	case <-ctx.Done():
	}
}
