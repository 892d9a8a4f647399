// Package git runs git for bulkhead itself, in a way that takes no optional lock, starts no monitor and reaches no network.
package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bulkhead/internal/checkout"
	"bulkhead/internal/proc"
	"bulkhead/internal/textfmt"
)

// maxStderr is how many bytes of git's stderr an error may quote.
const maxStderr = 500

// Runner starts git with an environment.
type Runner struct {
	Keeper *proc.Keeper
	Env    []string
}

// FindRoot returns the work tree that dir lies in, or "".
func FindRoot(dir string) string { return checkout.Root(dir) }

// IsRoot reports whether dir is the top of a work tree.
func IsRoot(dir string) bool { return exists(filepath.Join(dir, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Run runs git in root, gives it input, and lets consume read its output.
func (g Runner) Run(ctx context.Context, root, input string, consume func(*bufio.Reader) error, args ...string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	env := slices.DeleteFunc(slices.Clone(g.Env), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG")
	})
	// No protocol is allowed because a partial clone would otherwise fetch what it lacks.
	env = append(env, "GIT_WORK_TREE="+root, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	command := append([]string{"git", "-c", "core.fsmonitor="}, args...)
	p, err := g.Keeper.Start(proc.Spec{Command: command, Dir: root, Env: env, Stdin: input != ""})
	if errors.Is(err, proc.ErrNotFound) {
		return errors.New("git is not installed")
	}
	if err != nil {
		return err
	}
	defer p.Stdout.Close()
	defer p.Stderr.Close()
	defer context.AfterFunc(ctx, p.Kill)()
	var complaint []byte
	var helpers sync.WaitGroup
	helpers.Go(func() {
		complaint, _ = io.ReadAll(io.LimitReader(p.Stderr, maxStderr))
		_, _ = io.Copy(io.Discard, p.Stderr)
	})
	if input != "" {
		helpers.Go(func() {
			_, _ = io.WriteString(p.Stdin, input) // if git stops reading, its status says why
			_ = p.Stdin.Close()
		})
	}
	err = consume(bufio.NewReaderSize(p.Stdout, 64<<10))
	if err == nil {
		<-p.Done()
	}
	p.Kill()
	helpers.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && p.ExitCode() != 0:
		first, _, _ := strings.Cut(string(textfmt.WholeWords(complaint, maxStderr)), "\n")
		return fmt.Errorf("git failed (%s) %s", p.Status(), first)
	}
	return err
}

// Each returns a consumer that calls f with every record up to end, and with what follows the last one.
func Each(end byte, f func(record string) error) func(*bufio.Reader) error {
	return func(r *bufio.Reader) error {
		for {
			record, readErr := r.ReadString(end)
			record = strings.TrimSuffix(record, string(rune(end)))
			if record != "" {
				if err := f(record); err != nil {
					return err
				}
			}
			if readErr != nil {
				return nil
			}
		}
	}
}
