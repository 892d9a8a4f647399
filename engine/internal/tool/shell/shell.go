// Package shell gives a session its bash and job tools.
//
// Every command is a job: a process family, and a goroutine that turns its output into clean, masked text. A call to
// bash waits for its job. One that asked for the background, or that left processes running, gets an id by which the job
// tool finds it, to read it, wait on it, write to it or stop it. All jobs end when the Shell closes.
package shell

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/proc"
)

const (
	// maxJobs is how many background jobs of a session may run at once.
	maxJobs = 32
	// maxListed is how many background jobs are remembered; the oldest finished ones make room.
	maxListed = 64
)

// Options are what a Shell needs from the engine.
type Options struct {
	Keeper *proc.Keeper
	// Environ returns the environment of the next command, without our own secrets.
	Environ func() []string
	// Mask hides the workspace's secrets in output. It may be nil.
	Mask func(string) string
	// JobEnded, if set, is given a line for the user when a listed job ends by itself or by its timeout, unless a call
	// that waits on the job reports that. No lock is held, and Close waits for it to return.
	JobEnded func(summary string)
}

// Runtime is what the bash tool needs of the engine.
type Runtime interface {
	Output(text string)
	// StartConfined starts the call's process in its compartment. If the call was permitted to run outside, it starts nothing
	// and returns nil.
	StartConfined(proc.Spec) (*compartment.Run, error)
}

// Shell runs one session's commands.
type Shell struct {
	workspace   *tool.Workspace
	options     Options
	interpreter func() interpreter
	running     sync.WaitGroup

	mu     sync.Mutex // guards the rest
	active map[*job]struct{}
	listed []*job // background jobs, oldest first
	ends   []*job // those whose end Ended has yet to return
	lastID int
	closed bool
}

// New returns a Shell. It touches nothing until it is used.
func New(w *tool.Workspace, o Options) *Shell {
	if o.Mask == nil {
		o.Mask = func(text string) string { return text }
	}
	return &Shell{
		workspace: w, options: o, active: map[*job]struct{}{},
		interpreter: sync.OnceValue(func() interpreter { return findInterpreter(o.Environ()) }),
	}
}

// Tools returns bash and job.
func (s *Shell) Tools() []*tool.Tool { return []*tool.Tool{s.bashTool(), s.jobTool()} }

// Name says which shell runs commands: "bash", "sh", "Git Bash" or "PowerShell".
func (s *Shell) Name() string { return s.interpreter().name }

// HasJobs reports whether any command has become a job.
func (s *Shell) HasJobs() bool { return len(s.jobs()) > 0 }

// Close ends every job, and returns when their processes are gone.
func (s *Shell) Close() {
	s.mu.Lock()
	s.closed = true
	for j := range s.active {
		j.interrupt("stopped: the session closed")
	}
	s.mu.Unlock()
	s.running.Wait()
}

// start runs a command as a job. r sees its output until the caller detaches from the job.
func (s *Shell) start(c command, r Runtime) (*job, error) {
	output := &capture{workspace: s.workspace, live: r.Output}
	j := newJob(c.text, c.dir, output, filter{mask: s.options.Mask, secrets: s.workspace.MaskedValues})
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil, errors.New("the session is closed")
	}
	s.active[j] = struct{}{}
	s.running.Add(1)
	s.mu.Unlock()

	argv, removeScript, err := s.interpreter().argv(c.text, s.workspace)
	finish := func() {
		removeScript()
		s.mu.Lock()
		delete(s.active, j)
		s.mu.Unlock()
		s.running.Done()
	}
	if err == nil {
		env := unattended(s.options.Environ(), c.dir)
		err = s.launch(j, r, proc.Spec{Command: argv, Dir: c.dir, Env: env, Stdin: c.background, MergeStderr: true})
	}
	if err != nil {
		finish()
		return nil, err
	}
	if c.background {
		j.input = &input{pipe: j.process.Stdin}
	}
	j.attach()
	go func() {
		defer finish()
		j.run()
		s.announce(j)
	}()
	return j, nil
}

func (s *Shell) launch(j *job, r Runtime, spec proc.Spec) (err error) {
	j.confined, err = r.StartConfined(spec)
	switch {
	case err != nil:
	case j.confined != nil:
		j.process = j.confined.Process
	default:
		j.process, err = s.options.Keeper.Start(spec)
	}
	return err
}

// checkJobLimit returns an error if no further background job may run.
func (s *Shell) checkJobLimit() error {
	running := 0
	for _, j := range s.jobs() {
		if !j.hasEnded() {
			running++
		}
	}
	if running >= maxJobs {
		return fmt.Errorf("%d background jobs are running, which is the limit; stop one with the job tool", running)
	}
	return nil
}

// register gives a job its id.
func (s *Shell) register(j *job) {
	if j.confined != nil {
		j.confined.BecomeJob()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	j.id = s.lastID
	if i := slices.IndexFunc(s.listed, (*job).hasEnded); i >= 0 && len(s.listed) >= maxListed {
		s.listed = slices.Delete(s.listed, i, i+1)
	}
	s.listed = append(s.listed, j)
}

func (s *Shell) jobs() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.listed)
}
