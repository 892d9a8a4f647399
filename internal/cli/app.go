package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"bulkhead/engine"
	"bulkhead/internal/config"
	"bulkhead/internal/logfile"
	"bulkhead/internal/textfile"
)

// Process is what the system hands a program.
type Process struct {
	// Args leaves out the program's name.
	Args                  []string
	Environ               []string
	Stdin, Stdout, Stderr *os.File
}

// app is what the commands share. Its second group of fields is set by start.
type app struct {
	process  Process
	env      config.Env
	out, err *printer

	paths  config.Paths
	log    *zap.Logger
	engine *engine.Engine
}

// Run carries out a command line and returns the exit code. To stop it, end ctx with a Signal as the cause.
func Run(ctx context.Context, p Process) int {
	a := &app{process: p, env: p.Environ, out: newPrinter(p.Stdout), err: newPrinter(p.Stderr)}
	// Stderr is for a person even when it is a file, which that person will print.
	a.err.escape = true

	err := a.dispatch(ctx)
	if a.engine != nil {
		err = errors.Join(err, a.engine.Close())
	}
	if err == nil {
		err = a.out.err
	}
	return a.exit(ctx, err)
}

func (a *app) dispatch(ctx context.Context) error {
	args := a.process.Args
	if len(args) == 0 || len(args) == 1 && args[0] == "acp" {
		if err := a.start(); err != nil {
			return err
		}
		return a.serveEditor(ctx)
	}
	// To sign in, an editor runs the command that it was configured with, with these two words after it.
	login := []string{"auth", "login"}
	if n := len(args) - len(login); n > 0 && slices.Equal(args[n:], login) && (args[0] == "acp" || strings.HasPrefix(args[0], "--listen")) {
		args = login
	}
	return a.execute(ctx, args)
}

// start does no I/O: the log and the store open at their first use.
func (a *app) start() (err error) {
	a.paths, err = config.Locate(a.env)
	if err != nil {
		return err
	}
	a.log = logfile.New(a.paths.Data, a.env.Get("BULKHEAD_LOG"))
	a.engine, err = engine.New(engine.Options{Environ: a.env, Log: a.log})
	return err
}

func (a *app) loader() *config.Loader { return config.NewLoader(a.env, a.paths) }

// settings returns those of the current folder, and the folder.
func (a *app) settings() (*config.Settings, string, error) {
	dir, err := folder("")
	if err != nil {
		return nil, "", err
	}
	return a.loader().Load(dir), dir, nil
}

// warnOf tells what is in the settings but not in force.
func (a *app) warnOf(s *config.Settings) {
	for _, problem := range s.Problems {
		a.err.printf("warning: %s\n", problem)
	}
	if s.Untrusted != nil {
		a.err.printf("warning: %s\n", untrustedAdvice(s.Untrusted))
	}
}

// folder makes the path of an existing folder absolute. "" is the current one.
func folder(path string) (string, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot find the current folder: %w", err)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", usage("cannot use the folder %s: %v", dir, textfile.Cause(err))
	}
	if !info.IsDir() {
		return "", usage("%s is not a folder", dir)
	}
	return dir, nil
}
