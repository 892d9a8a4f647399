package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/internal/trial"
	"bulkhead/internal/proc/sandbox/layout"
)

// trialTimeout is how long the program that tries a tier may take.
const trialTimeout = 10 * time.Second

// Probe returns the best tier in which a forbidden write, read and connection really fail. It tries them on a listener of its
// own and on files that it makes in dir.
func Probe(keeper *proc.Keeper, dir string) (Tier, error) {
	var failures []string
	for _, tier := range candidates() {
		err := try(keeper, tier, dir)
		if err == nil {
			tier.Demoted = strings.Join(failures, "; ")
			return tier, nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", tier.Kind, err))
	}
	return Tier{}, errors.New(cmp.Or(strings.Join(failures, "; "), "there is no sandbox for "+runtime.GOOS+" yet"))
}

func try(keeper *proc.Keeper, tier Tier, parent string) error {
	dir, err := os.MkdirTemp(parent, "probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	box, err := Open(keeper, tier, Options{Temp: dir})
	if err != nil {
		return err
	}
	defer box.Close()
	return tryIn(keeper, box, dir)
}

func tryIn(keeper *proc.Keeper, box Sandbox, dir string) error {
	allowed, readOnly, hidden := filepath.Join(dir, "allowed"), filepath.Join(dir, "read-only"), filepath.Join(dir, "hidden")
	for _, path := range []string{allowed, readOnly, hidden} {
		if err := os.WriteFile(path, []byte("probe"), 0o600); err != nil {
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	program, err := proc.Executable()
	if err != nil {
		return err
	}
	spec := proc.Spec{Command: []string{program, trial.Argument, allowed, readOnly, hidden, port}, Dir: "/", MergeStderr: true}
	limits := Limits{Layout: layout.New(layout.Entry{Path: allowed, Access: layout.Write}, layout.Entry{Path: hidden, Access: layout.Hidden})}
	return runTrial(keeper, box.Confine(spec, limits))
}

func runTrial(keeper *proc.Keeper, spec proc.Spec) error {
	process, err := keeper.Start(spec)
	if err != nil {
		return err
	}
	defer process.Stdout.Close()
	defer process.Kill()
	timer := time.AfterFunc(trialTimeout, process.Kill)
	defer timer.Stop()
	// The keeper holds only our end of the pipe, so this ends with the trial.
	output, _ := io.ReadAll(io.LimitReader(process.Stdout, 1<<10))
	if string(output) != trial.Held {
		return errors.New(cmp.Or(strings.TrimSpace(string(output)), "the trial gave no answer"))
	}
	return nil
}
