package soak

import (
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// Each store is worked on by one process after another, and each of those is killed. Whatever the moment, nothing is left
// running, the next process replays all that was acknowledged, no tool runs twice, and the model accepts the next request.
func TestKills(t *testing.T) {
	needsUnix(t)
	t.Parallel()
	var count tally
	trials(t, size(4, 40), func(t *testing.T, i int) {
		w := newWorld(t)
		api := scripted.APIs()[i%len(scripted.APIs())]
		w.Configure(world.JSON{"providers": world.JSON{"test": w.Provider(api)}})
		k := &killer{t: t, w: w, r: random(i), effects: &effects{w: w}, count: &count}
		for range 2 {
			k.users = append(k.users, &user{w: w, effects: k.effects, r: branch(k.r)})
		}
		for round := range size(6, 25) {
			k.round(round)
		}
		k.audit()
	})
	t.Logf("seed %d: %d kills of the pid and %d of the group, %d of them during start-up; %d more of the keeper alone; "+
		"%d calls were cut short; %d marked calls ran, in %d sessions",
		*seed, count.pid.Load(), count.group.Load(), count.early.Load(), count.keeper.Load(),
		count.cut.Load(), count.ran.Load(), count.sessions.Load())
}

type tally struct{ pid, group, early, keeper, cut, ran, sessions atomic.Int64 }

type killer struct {
	t       *testing.T
	w       *world.World
	r       *rand.Rand
	effects *effects
	users   []*user
	count   *tally
}

// round is the life of one process.
func (k *killer) round(n int) {
	early, keeperFirst := n%5 == 0, n%10 == 3 && runtime.GOOS == "linux"
	// A plain server ends with its input. These two are left for the keeper.
	flags := pick(k.r, nil, nil, nil, nil, nil, []string{"-child"}, []string{"-child"}, []string{"-stubborn"})
	if keeperFirst {
		flags = []string{"-child"}
	}
	began := time.Now()
	ed := launch(k.t, k.w)
	_, err := ed.Initialize()
	k.w.Must(err)
	startUp := time.Since(began)

	var arrived, working sync.WaitGroup
	errs := make([]error, len(k.users))
	for i, u := range k.users {
		arrived.Add(1)
		working.Go(func() {
			errs[i] = u.arrive(ed, k.w.Server("ctx", "alpha", flags...))
			arrived.Done()
			if errs[i] == nil {
				errs[i] = u.work()
			}
		})
	}
	defer working.Wait()
	defer ed.Close()

	// The moment is reckoned in messages and start-up times, so that it falls alike on fast and slow machines.
	if early { // while the store is being made, or the last kill mended
		k.count.early.Add(1)
		time.Sleep(time.Duration(k.r.Float64() * float64(startUp)))
	} else {
		arrived.Wait()
		if keeperFirst {
			k.killKeeper(ed)
		}
		moment := len(ed.Messages()) + k.r.IntN(80)
		err = ed.Await("the moment to kill", func() bool { return len(ed.Messages()) >= moment })
		time.Sleep(time.Duration(k.r.IntN(2000)) * time.Microsecond)
	}
	k.kill(ed)
	working.Wait()
	for i, u := range k.users {
		u.leave()
		if !errors.Is(errs[i], editor.ErrHungUp) && !errors.Is(errs[i], syscall.EPIPE) && !errors.Is(errs[i], os.ErrClosed) {
			err = errors.Join(err, errs[i])
		}
	}
	if err != nil || ed.Stderr() != "" || len(ed.Violations()) > 0 {
		k.t.Fatalf("seed %d, round %d: %v\nstderr: %s\nviolations: %q", *seed, n, err, ed.Stderr(), ed.Violations())
	}
}

// kill kills the agent or its group, and waits until nothing is left of it.
func (k *killer) kill(ed *editor.Editor) {
	if k.r.IntN(2) == 0 {
		k.count.pid.Add(1)
		k.w.Must(ed.Kill())
	} else {
		k.count.group.Add(1)
		k.w.Must(ed.KillGroup())
	}
	eventually(k.t, "no process is left", func() bool { return len(k.w.Processes()) == 0 && keeperOf(ed.PID()) == 0 })
	k.w.Must(ed.Close())
}

// killKeeper kills the keeper alone, in the midst of the work, and waits until another has taken over.
func (k *killer) killKeeper(ed *editor.Editor) {
	k.count.keeper.Add(1)
	var first int
	eventually(k.t, "there is a keeper", func() bool { first = keeperOf(ed.PID()); return first != 0 })
	keeper, err := os.FindProcess(first)
	k.w.Must(err)
	k.w.Must(keeper.Kill())
	eventually(k.t, "there is a new keeper", func() bool { next := keeperOf(ed.PID()); return next != 0 && next != first })
	// No child starts until the new keeper has been told of the others.
	k.w.Turn(k.w.Open(ed), bash("true"))
}

// audit checks every session once more, in a process that is left to live.
func (k *killer) audit() {
	ed := k.w.Launch(profile())
	var all []*ledger
	for _, u := range k.users {
		all = append(all, u.ledgers...)
	}
	for _, l := range all {
		k.w.Must(l.audit(k.w, ed))
		for _, c := range l.calls {
			if c.Status != "completed" {
				k.count.cut.Add(1)
			}
		}
	}
	k.count.sessions.Add(int64(len(all)))
	k.count.ran.Add(int64(k.effects.check(k.t, all...)))
}
