package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"bulkhead/internal/proc/proctest"
)

func TestStreamsAndStatus(t *testing.T) {
	k := newKeeper(t)
	for _, merge := range []bool{false, true} {
		p := start(t, k, Spec{Command: command("read", "fail"), Stdin: true, MergeStderr: merge})
		if p.ExitCode() != -1 || p.Status() != "running" {
			t.Errorf("while running: %d, %s", p.ExitCode(), p.Status())
		}
		_, _ = io.WriteString(p.Stdin, "out")
		_ = p.Stdin.Close()
		got := readAll(t, p.Stdout) + "|" + readAll(t, p.Stderr)
		<-p.Gone()
		if want := map[bool]string{false: "out|err", true: "outerr|"}[merge]; got != want {
			t.Errorf("output %q, want %q", got, want)
		}
		if p.ExitCode() != 3 || p.Status() != "exit status 3" {
			t.Errorf("ended with %d, %s", p.ExitCode(), p.Status())
		}
	}
}

func TestEnvironmentFolderAndNullInput(t *testing.T) {
	t.Setenv("OURS", "secret")
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	argv := command("read", "env")
	env := []string{"ONE=1", "PATH=" + filepath.Dir(argv[0]), "ONE=2"}
	argv[0] = filepath.Base(argv[0])
	p := start(t, newKeeper(t), Spec{Command: argv, Dir: dir, Env: env})
	if got, want := readAll(t, p.Stdout), "2 true "+dir; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStartSaysWhatIsWrong(t *testing.T) {
	k, dir := newKeeper(t), t.TempDir()
	for want, spec := range map[string]Spec{
		"empty":                                {},
		`"absent" is not in PATH (` + dir:      {Command: []string{"absent"}, Env: []string{"PATH=" + dir}},
		"separately":                           {Command: []string{"npx -y server"}},
		"no file " + filepath.Join(dir, "bin"): {Command: []string{"./bin"}, Dir: dir},
		"no folder":                            {Command: command(), Dir: filepath.Join(dir, "gone")},
		"NUL":                                  {Command: command("a\x00b")},
	} {
		if _, err := k.Start(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Chdir(filepath.Dir(command()[0]))
	if _, err := LookPath(filepath.Base(command()[0]), "", []string{"PATH=."}); !errors.Is(err, ErrNotFound) {
		t.Errorf("a relative folder in PATH was searched: %v", err)
	}
}

type family struct {
	roles string
	size  int
}

func families() map[string]family {
	return map[string]family{
		"exits on end of input":         {"ready read", 1},
		"ignores input":                 {"ready sleep", 1},
		"ignores SIGTERM":               {"stubborn child ready sleep", 2},
		"orphans its child":             {"child ready read", 2},
		"orphans another group":         {"group ready read", 2},
		"orphans another session":       {"session ready read", 2},
		"sessions within sessions":      {"nested ready read", 3},
		"exited and left a child there": {"child ready", 2},
	}
}

func TestReleaseEndsTheFamily(t *testing.T) {
	for name, f := range families() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, newKeeper(t), Spec{Command: command(strings.Fields(f.roles)...), Stdin: true})
			pids := readPids(t, p.Stdout, f.size)
			if !proctest.Alive(pids[0]) || isClosed(p.Gone()) {
				t.Fatal("gone before the release")
			}
			var both sync.WaitGroup
			both.Go(p.Release)
			p.Release()
			if slices.ContainsFunc(pids, proctest.Alive) || !isClosed(p.Done()) || !isClosed(p.Gone()) {
				t.Errorf("Release returned before all of %v were gone", pids)
			}
			both.Wait()
		})
	}
}

func TestClosingStdinFirstLosesNobody(t *testing.T) {
	p := start(t, newKeeper(t), Spec{Command: command("session", "ready", "read"), Stdin: true})
	pids := readPids(t, p.Stdout, 2)
	_ = p.Stdin.Close()
	<-p.Done()
	p.Release()
	if proctest.Alive(pids[0]) || p.ExitCode() != 0 {
		t.Errorf("descendant alive: %v; %s", proctest.Alive(pids[0]), p.Status())
	}
}

func TestGoneFollowsTheLastDescendant(t *testing.T) {
	p := start(t, newKeeper(t), Spec{Command: command("child", "child")})
	for _, pid := range readPids(t, p.Stdout, 2) {
		<-p.Done()
		if isClosed(p.Gone()) {
			t.Fatalf("gone while %d runs", pid)
		}
		kill(pid)
	}
	<-p.Gone()
}

func kill(pid int) {
	if p, err := os.FindProcess(pid); err == nil {
		_ = p.Kill()
		_ = p.Release()
	}
}

// owner starts a program that owns a child with the given roles.
func owner(t *testing.T, roles ...string) (cmd *exec.Cmd, in io.Writer, out io.Reader) {
	t.Helper()
	argv := command(append([]string{"own"}, roles...)...)
	cmd = exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = leaving("group")
	in, _ = cmd.StdinPipe()
	out, _ = cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd, in, out
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	for name, f := range families() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd, _, out := owner(t, strings.Fields(f.roles)...)
			pids := readPids(t, out, f.size)
			_ = cmd.Process.Kill()
			for _, pid := range pids {
				proctest.WaitGone(t, pid)
			}
		})
	}
}

func TestCloseRacesWithStart(t *testing.T) {
	k := NewKeeper()
	started := make(chan *Process, 1000)
	var starters sync.WaitGroup
	for range 4 {
		starters.Go(func() {
			for {
				p, err := k.Start(Spec{Command: command("read"), Stdin: true, MergeStderr: true})
				if err != nil {
					if !errors.Is(err, ErrClosed) {
						t.Error(err)
					}
					return
				}
				_ = p.Stdout.Close()
				started <- p
			}
		})
	}
	first := <-started
	k.Close()
	starters.Wait()
	started <- first
	close(started)
	for p := range started {
		if !isClosed(p.Gone()) {
			t.Errorf("%d outlived Close", p.Pid())
		}
	}
}
