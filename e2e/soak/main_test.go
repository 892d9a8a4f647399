package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

var (
	full = flag.Bool("full", false, "run the long form of each test")
	seed = flag.Uint64("seed", 1, "the seed of the random choices")
)

func TestMain(m *testing.M) { world.Main(m) }

// size chooses a count for the form that is running.
func size(short, long int) int {
	if *full {
		return long
	}
	return short
}

// random returns one of the seed's independent streams.
func random(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// branch returns a stream for another goroutine.
func branch(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), r.Uint64())) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// newWorld leaves out the check against ACP's schema, which other tests make and which would take most of the time.
func newWorld(t *testing.T) *world.World {
	t.Helper()
	w := world.New(t)
	w.SkipSchema = true
	return w
}

// profile is an editor that takes notices apart from messages, since only messages are replayed.
func profile() editor.Profile {
	return editor.Profile{Name: "soak", Capabilities: json.RawMessage(`{"session": {"notices": {}}}`)}
}

// launch starts an agent that is not initialized, and that the test itself must judge.
func launch(t *testing.T, w *world.World) *editor.Editor {
	t.Helper()
	ed, err := editor.Launch(editor.Options{
		Command: []string{world.Binary(t)}, Env: w.Env, Dir: w.Project, Profile: profile(), SkipSchema: true,
	})
	w.Must(err)
	t.Cleanup(func() { _ = ed.Close() })
	return ed
}

// trials runs n subtests, a few at a time, since each mostly waits for processes. It stops early at a failure.
func trials(t *testing.T, n int, trial func(t *testing.T, i int)) {
	t.Helper()
	var running sync.WaitGroup
	slots := make(chan struct{}, 4)
	for i := 0; i < n && !t.Failed(); i++ {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(i), func(t *testing.T) { trial(t, i) })
		})
	}
	running.Wait()
}

// together runs f for 0 to n-1 at the same moment, and returns what each returned.
func together(n int, f func(i int) error) []error {
	errs, start := make([]error, n), make(chan struct{})
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			<-start
			errs[i] = f(i)
		})
	}
	close(start)
	running.Wait()
	return errs
}

// eventually polls, for the states of other processes, which send no event.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func call(name string, args world.JSON) scripted.Reply {
	data, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return scripted.Call(name, string(data))
}

func bash(command string) scripted.Reply { return call("bash", world.JSON{"command": command}) }

// says checks that a request was refused in words that hold each of the parts.
func says(t *testing.T, err error, parts ...string) {
	t.Helper()
	if editor.Code(err) == 0 {
		t.Fatalf("want an error from the agent that says %q, got: %v", parts, err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from the error: %v", part, err)
		}
	}
}

func needsUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell and POSIX file modes")
	}
}

// raced reports whether the race detector is on, under which a process's memory is mostly the detector's.
func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
