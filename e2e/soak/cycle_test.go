package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

const (
	cyclists = 4
	// Idle connections come and go with the load: one to the model and one to the remote server for each cyclist, of a
	// descriptor and two goroutines each.
	spareDescriptors = 2 * cyclists
	spareGoroutines  = 4 * cyclists
	// spareMemory, in KiB, is the garbage collector's leeway. Over the long form it comes to 600 bytes a cycle.
	spareMemory = 6 << 10
)

// One process opens, prompts and closes sessions, and ends up holding what it held after the first few.
func TestCyclesStayFlat(t *testing.T) {
	needsProc(t)
	t.Parallel()
	w := newWorld(t)
	w.Write("notes.txt", "Some notes.\n")
	// The scripted model keeps every request, so they are kept small.
	w.Configure(world.JSON{"tools": world.JSON{"*": false, "ctx_*": true, "bash": true, "read": true, "task": true}})
	remote := w.Remote("ctx", "beta")
	warmUp, batches, batch := size(20, 200), size(4, 20), size(40, 500)

	// Only a dying process tells its goroutines, so those at the start are counted in another.
	brief := newCycler(t, w, remote)
	brief.run(warmUp)
	goroutinesBefore, _ := brief.goroutines()

	c := newCycler(t, w, remote)
	c.run(warmUp)
	pid := c.ed.PID()
	files, keeperFiles := descriptors(t, pid), descriptors(t, keeperOf(pid))
	var held, keeperHeld []int
	for n := range batches {
		c.run(batch)
		// The keeper is the one child, and has an environment of its own.
		eventually(t, "only the keeper is left", func() bool { return children(pid) == 1 && len(w.Processes()) == 1 })
		keeper := keeperOf(pid)
		eventually(t, "the descriptors are closed", func() bool {
			return descriptors(t, pid) <= files+spareDescriptors && descriptors(t, keeper) <= keeperFiles
		})
		held, keeperHeld = append(held, memory(t, pid)), append(keeperHeld, memory(t, keeper))
		t.Logf("%5d cycles: %d descriptors, %d KiB; the keeper: %d descriptors, %d KiB",
			(n+1)*batch, descriptors(t, pid), held[n], descriptors(t, keeper), keeperHeld[n])
	}
	for who, samples := range map[string][]int{"bulkhead": held, "the keeper": keeperHeld} {
		// The least of a few samples is the one with the least garbage.
		if before, after := slices.Min(samples[:2]), slices.Min(samples[batches-2:]); after > before+spareMemory && !raced() {
			t.Errorf("the memory of %s grew from %d to %d KiB", who, before, after)
		}
	}
	goroutines, stacks := c.goroutines()
	t.Logf("goroutines: %d after %d cycles, %d after %d more", goroutinesBefore, warmUp, goroutines, batches*batch)
	if goroutines > goroutinesBefore+spareGoroutines {
		t.Errorf("goroutines grew from %d to %d:\n%.20000s", goroutinesBefore, goroutines, stacks)
	}
}

type cycler struct {
	t      *testing.T
	w      *world.World
	ed     *editor.Editor
	r      *rand.Rand
	remote editor.Server
}

func newCycler(t *testing.T, w *world.World, remote editor.Server) *cycler {
	c := &cycler{t: t, w: w, ed: launch(t, w), r: random(0), remote: remote}
	_, err := c.ed.Initialize()
	w.Must(err)
	w.Must(c.cycle(c.r, "", "command")) // It starts the keeper.
	return c
}

// run runs n cycles, several at a time.
func (c *cycler) run(n int) {
	var streams [cyclists]*rand.Rand
	for i := range streams {
		streams[i] = branch(c.r)
	}
	c.w.Must(errors.Join(together(cyclists, func(i int) error {
		r := streams[i]
		for range n / cyclists {
			kind := pick(r, "read", "command", "job", "local server", "remote server", "subagent", "cancel", "failure")
			if err := c.cycle(r, pick(r, "", "", "session/load", "session/resume", "session/fork"), kind); err != nil {
				return fmt.Errorf("a cycle with a %s: %w", kind, err)
			}
		}
		return nil
	})...))
}

// cycle opens a session, by that method if it is not a new one, plays a turn of that kind, and closes or deletes it.
func (c *cycler) cycle(r *rand.Rand, method, kind string) error {
	a := editor.Attachment{Cwd: c.w.Project}
	if method != "" {
		stored, err := c.ed.NewSession(a.Cwd)
		if err != nil {
			return err
		}
		if err := stored.Close(); err != nil {
			return err
		}
		a.SessionID = stored.ID
	} else {
		method = "session/new"
	}
	switch kind {
	case "local server":
		a.Servers = append(a.Servers, c.w.Server("ctx", "alpha"))
	case "remote server":
		a.Servers = append(a.Servers, c.remote)
	}
	s, err := c.ed.Attach(method, a)
	if err != nil {
		return err
	}
	if err := c.prompt(s, kind); err != nil {
		return err
	}
	return pick(r, s.Close, s.Close, s.Close, s.Delete)()
}

func (c *cycler) prompt(s *editor.Session, kind string) error {
	var step scripted.Step
	switch kind {
	case "cancel":
		running := c.w.Start(s, scripted.Hang("Let me see"))
		err := errors.Join(s.AwaitTold("Let me see"), s.Cancel())
		if turn, failure := running.Turn(); turn.StopReason != "cancelled" {
			return fmt.Errorf("the turn ended with %q: %w", turn.StopReason, failure)
		}
		return err
	case "failure":
		if _, err := c.w.Start(s, scripted.Fail(scripted.SpentQuota)).Turn(); editor.Code(err) == 0 {
			return errors.Join(errors.New("the turn did not fail with an answer"), err)
		}
		return nil
	case "read":
		step = call("read", world.JSON{"path": "notes.txt"})
	case "command":
		step = bash("cat notes.txt")
	case "job":
		step = call("bash", world.JSON{"command": "sleep 600", "background": true})
	case "subagent":
		step = call("task", world.JSON{"description": "A part", "prompt": "Do a part."})
	default:
		step = call("ctx_whoami", world.JSON{})
	}
	turn, err := c.w.Start(s, step).Turn()
	if calls := turn.Updates.ToolCalls(); err == nil && (len(calls) != 1 || calls[0].Status != "completed") {
		return fmt.Errorf("the call did not complete: %+v", calls)
	}
	return err
}

// goroutines ends the agent with the signal at which Go prints every stack, and counts those that are not the runtime's.
func (c *cycler) goroutines() (n int, stacks string) {
	c.w.Must(c.ed.Signal(syscall.SIGQUIT))
	c.w.Must(c.ed.Wait())
	stacks = c.ed.Stderr()
	n = strings.Count(stacks, "\ncreated by ") - strings.Count(stacks, "\ncreated by runtime.")
	if !strings.HasPrefix(stacks, "SIGQUIT") || n == 0 {
		c.t.Fatalf("want nothing but stacks on stderr, got:\n%.3000s", stacks)
	}
	return n, stacks
}
