//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bulkhead/internal/proc/internal/keeper"
)

// system is the part of a Process that depends on the operating system.
type system struct {
	id           uint64 // what the keeper process calls this family
	watching     context.Context
	stopWatching context.CancelFunc
	followers    sync.WaitGroup
	blind        atomic.Bool // this system cannot report the exit of a process that is not our child

	mu       sync.Mutex // guards the rest, and orders followers.Go before Wait; taken before the guard's
	family   keeper.Family
	followed []int // the sessions that have a follower
}

func program(path string, _ []string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", fmt.Errorf("%s is a folder, not a program", path)
	case info.Mode()&0o111 == 0:
		return "", fmt.Errorf("%s is not executable: run chmod +x on it, or name its interpreter first", path)
	}
	return path, nil
}

func (p *Process) start(path string, spec Spec, s streams) (err error) {
	guard := &p.keeper.guard
	// The keeper hears of the child before it exists, so there is no moment at which our death would leak it.
	p.id, err = guard.announce(s.ours)
	if err != nil {
		return err
	}
	spec.Env = append(spec.Env, keeper.Mark(os.Getpid(), p.id)...)
	child, err := launch(path, spec, s.theirs)
	if err != nil {
		guard.forget(p.id)
		return explain(err)
	}
	p.pid = child.Pid
	p.family.Add(p.pid)
	guard.update(p.id, []int{p.pid})
	p.watching, p.stopWatching = context.WithCancel(context.Background())
	go p.watch(p.watching, child)
	return nil
}

func launch(path string, spec Spec, streams [3]*os.File) (Child, error) {
	if spec.Launcher != nil {
		return spec.Launcher.Launch(path, spec, streams)
	}
	pid, err := syscall.ForkExec(path, spec.Command, &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   spec.Env,
		Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return Child{Pid: pid}, err
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w: the interpreter on its #! line is missing, or the file has Windows line ends", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: it is built for another system, or is a script without a #! line", err)
	}
	return err
}

// watch reaps the child, then follows its family to the end, so that ids which the system may reuse are forgotten.
func (p *Process) watch(ctx context.Context, child Child) {
	defer close(p.gone)
	defer p.keeper.guard.forget(p.id)
	p.blind.Store(awaitExit(context.WithoutCancel(ctx), p.pid) != nil) // if it fails, reap waits instead, at the cost of a thread
	if child.Wait == nil {
		p.code, p.status = describeExit(reap(p.pid))
	} else {
		p.code, p.status = describeExit(child.Wait())
	}
	p.mu.Lock()
	p.family.Reaped(p.pid)
	p.mu.Unlock()
	close(p.done)
	for ctx.Err() == nil {
		living := p.living()
		if len(living) == 0 {
			return
		}
		if awaitExit(ctx, living[0]) != nil {
			<-ctx.Done() // this system cannot tell us, so the family counts as living until it is released
		}
	}
}

func reap(pid int) (ws syscall.WaitStatus, err error) {
	_, err = syscall.Wait4(pid, &ws, 0, nil)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(pid, &ws, 0, nil)
	}
	return ws, err
}

func describeExit(ws syscall.WaitStatus, err error) (code int, status string) {
	switch {
	case err != nil:
		return -1, "exit status unknown: " + err.Error()
	case ws.Signaled():
		return 128 + int(ws.Signal()), "signal: " + ws.Signal().String()
	}
	return ws.ExitStatus(), fmt.Sprintf("exit status %d", ws.ExitStatus())
}

// living returns the members of the family that still run, and tells the keeper of sessions that came or went.
func (p *Process) living() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.family.Sessions()
	living := p.family.Living()
	if after := p.family.Sessions(); !slices.Equal(before, after) {
		p.keeper.guard.update(p.id, after)
	}
	return living
}

func (p *Process) closeInput(in *os.File) error {
	// A child that exits on end of input orphans its descendants, so they must be known first.
	p.living()
	p.keeper.guard.closeInput(p.id)
	return in.Close()
}

func (p *Process) terminate(patient bool) {
	if p.Stdin != nil {
		_ = p.Stdin.Close()
	}
	if patient {
		within(keeper.InputGrace, p.done)
	}
	keeper.End(p.living, func(d time.Duration) { within(d, p.gone) })
	p.mu.Lock()
	p.stopWatching()
	p.mu.Unlock()
	p.followers.Wait()
	// A child that runs as another user, or hangs in the kernel, cannot be ended. It must not hang us too.
	within(keeper.TermGrace, p.gone)
}
