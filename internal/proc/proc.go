// Package proc starts child processes that cannot outlive this one.
//
// On Unix each child leads a session of its own, so it has a process group and no terminal to prompt on. Its family is
// that session and every session that a member started while still in the tree, as a server does for its browser. Only
// a daemon, which has left both the session and the tree before we look, is left alone. We look when a child is ended,
// and at [Process.Survey]. In case this process is killed, one small keeper process outside our group knows the
// families and ends them; see internal/keeper.
//
// On Windows each child is born in a Job Object that the system ends with this process, so there is no keeper.
//
// The keeper is this same binary, caught in an init function: a program that imports proc needs no line in main.
package proc

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

// ErrClosed is returned by Start once the Keeper is closed.
var ErrClosed = errors.New("no process can be started while shutting down")

// Spec describes a child.
type Spec struct {
	// Command is the program and its arguments. A bare name is looked for in the PATH of Env.
	Command []string
	// Dir is the working folder; empty means ours.
	Dir string
	// Env is the whole environment: nothing is inherited. Of two values for a name, the later wins.
	Env []string
	// Stdin asks for a pipe. Without it the child reads the null device.
	Stdin bool
	// MergeStderr sends both outputs to Stdout, in the order written. Stderr is then empty.
	MergeStderr bool
	// Launcher, if set, forks the child in our place. Windows ignores it.
	Launcher Launcher
}

// Launcher forks a child in a way of its own, such as inside a sandbox. The child must lead a new session.
type Launcher interface {
	// Launch starts the program at path, with those standard streams.
	Launch(path string, spec Spec, streams [3]*os.File) (Child, error)
}

// Child is a process that a Launcher has started.
type Child struct {
	// Pid is its id as we see it.
	Pid int
	// Wait returns once it has exited. It is nil for a child of our own.
	Wait func() (syscall.WaitStatus, error)
}

// Keeper owns child processes. It is safe for concurrent use.
type Keeper struct {
	guard    guard
	starting sync.WaitGroup

	mu       sync.Mutex // guards closed and children
	closed   bool
	children map[*Process]struct{}
}

// NewKeeper returns a Keeper. It starts nothing until the first child.
func NewKeeper() *Keeper { return &Keeper{children: map[*Process]struct{}{}} }

// Start starts a child. The caller must call Release or Kill, even after it has exited.
func (k *Keeper) Start(spec Spec) (*Process, error) {
	k.mu.Lock()
	if k.closed {
		k.mu.Unlock()
		return nil, ErrClosed
	}
	k.starting.Add(1)
	k.mu.Unlock()
	defer k.starting.Done()

	path, err := resolve(spec)
	if err != nil {
		return nil, err
	}
	spec.Env = lastWins(spec.Env)
	streams, err := openStreams(spec)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Command[0], err)
	}
	defer streams.closeTheirs()
	p := &Process{keeper: k, done: make(chan struct{}), gone: make(chan struct{})}
	if err := p.start(path, spec, streams); err != nil {
		streams.closeOurs()
		return nil, fmt.Errorf("cannot start %s: %w", spec.Command[0], err)
	}
	p.adopt(streams)
	k.mu.Lock()
	k.children[p] = struct{}{}
	k.mu.Unlock()
	return p, nil
}

// Close ends all children and the keeper process, and waits for them.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.closed = true
	k.mu.Unlock()
	k.starting.Wait()

	k.mu.Lock()
	children := slices.Collect(maps.Keys(k.children))
	k.mu.Unlock()
	var all sync.WaitGroup
	for _, p := range children {
		all.Go(p.Release)
	}
	all.Wait()
	k.guard.close()
}

// Process is a child and its descendants.
type Process struct {
	// Stdin is nil unless the Spec asked for it.
	Stdin io.WriteCloser
	// Stdout and Stderr belong to the caller, who closes them. A daemon can hold them open after Release; closing one
	// interrupts a Read.
	Stdout, Stderr io.ReadCloser

	keeper *Keeper
	system
	pid        int
	done, gone chan struct{}
	// code and status are written before done is closed.
	code   int
	status string
	ended  sync.Once
}

// Pid returns the id of the direct child.
func (p *Process) Pid() int { return p.pid }

// Done is closed when the direct child has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Gone is closed when the direct child and all its descendants have exited, or have been released.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// ExitCode returns the direct child's exit code, 128 plus the signal that ended it, or -1 while it runs.
func (p *Process) ExitCode() int {
	if !isClosed(p.done) {
		return -1
	}
	return p.code
}

// Status says how the direct child ended, as in "exit status 1" or "signal: killed", or else "running".
func (p *Process) Status() string {
	if !isClosed(p.done) {
		return "running"
	}
	return p.status
}

// Release ends the child and its descendants: it closes stdin, then asks, then forces, with a short grace after each.
// It returns when they are gone, and may be called again, or from several goroutines.
func (p *Process) Release() { p.end(p.Stdin != nil) }

// Kill is Release without the grace for noticing that stdin has closed.
func (p *Process) Kill() { p.end(false) }

func (p *Process) end(patient bool) {
	p.ended.Do(func() {
		p.terminate(patient)
		p.keeper.mu.Lock()
		delete(p.keeper.children, p)
		p.keeper.mu.Unlock()
	})
}

// Executable returns a command that runs this very program again, for helper modes.
func Executable() (string, error) {
	// Unlike the program's path, this link still works after an upgrade has replaced the file.
	const link = "/proc/self/exe"
	if runtime.GOOS == "linux" { // on Windows any user can make a file of that name
		if _, err := os.Stat(link); err == nil {
			return link, nil
		}
	}
	return os.Executable()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// within waits until c is closed, for d at most.
func within(d time.Duration, c <-chan struct{}) {
	select {
	case <-c:
	case <-time.After(d):
	}
}
