//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"bulkhead/internal/proc/internal/keeper"
	"bulkhead/internal/proc/proctest"
)

func commandLine() string { return strings.Join(os.Args, " ") }

func leaving(how string) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: how == "group", Setsid: how == "session"}
}

func keeperPid(k *Keeper) int {
	k.guard.mu.Lock()
	defer k.guard.mu.Unlock()
	return k.guard.pid
}

// replaceKeeper kills the keeper and returns its successor.
func replaceKeeper(k *Keeper) int {
	old := keeperPid(k)
	kill(old)
	for keeperPid(k) == old {
		time.Sleep(time.Millisecond)
	}
	return keeperPid(k)
}

// startUnreported does the first half of Start, as if we were killed right after the fork.
func startUnreported(k *Keeper) {
	s, _ := openStreams(Spec{})
	id, _ := k.guard.announce(s.ours)
	cmd := exec.Command("sleep", "60")
	cmd.Stdout, cmd.SysProcAttr, cmd.Env = s.theirs[1], leaving("session"), keeper.Mark(os.Getpid(), id)
	_ = cmd.Start()
	fmt.Println(cmd.Process.Pid)
}

func TestOwnerKilledRightAfterTheFork(t *testing.T) {
	t.Parallel()
	cmd, _, out := owner(t, "unreported")
	pid := readPids(t, out, 1)[0]
	_ = cmd.Process.Kill()
	proctest.WaitGone(t, pid)
}

func TestKilledKeeperIsReplaced(t *testing.T) {
	t.Parallel()
	cmd, in, out := owner(t, "session", "ready", "read")
	pids := readPids(t, out, 2)
	var successor int
	for range 2 {
		_, _ = fmt.Fprintln(in)
		successor = readPids(t, out, 1)[0]
	}
	if !proctest.Alive(pids[0]) || !proctest.Alive(pids[1]) {
		t.Fatal("the keeper's death ended a child")
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	for _, pid := range append(pids, successor) {
		proctest.WaitGone(t, pid)
	}
}

func TestKeeperLivesFromFirstChildToClose(t *testing.T) {
	k := newKeeper(t)
	if keeperPid(k) != 0 {
		t.Fatal("a keeper before any child")
	}
	<-start(t, k, Spec{Command: []string{"true"}}).Gone()
	k.guard.mu.Lock()
	if len(k.guard.families) != 0 {
		t.Error("a family that is gone is remembered")
	}
	k.guard.mu.Unlock()
	pid := keeperPid(k)
	if !proctest.Alive(pid) {
		t.Error("no keeper")
	}
	k.Close()
	if syscall.Kill(pid, 0) == nil {
		t.Error("the keeper was not ended and reaped")
	}
}

func TestDaemonIsLeftAlone(t *testing.T) {
	p := start(t, newKeeper(t), Spec{Command: command("daemon", "ready", "read"), Stdin: true})
	daemon := readPids(t, p.Stdout, 2)[0]
	defer kill(daemon)
	p.Release()
	if !proctest.Alive(daemon) {
		t.Error("the daemon was ended")
	}
}

func TestEachStepGetsItsChance(t *testing.T) {
	t.Parallel()
	for roles, want := range map[string]string{
		"ready read": "exit status 0", "ready sleep": "signal: terminated", "stubborn ready sleep": "signal: killed",
	} {
		t.Run(roles, func(t *testing.T) {
			t.Parallel()
			p := start(t, newKeeper(t), Spec{Command: command(strings.Fields(roles)...), Stdin: true})
			readPids(t, p.Stdout, 1)
			p.Release()
			if p.Status() != want {
				t.Errorf("%s, want %s", p.Status(), want)
			}
		})
	}
}

func TestChildLeadsASessionWithoutTerminal(t *testing.T) {
	p := start(t, newKeeper(t), Spec{Command: []string{"sh", "-c", "(: </dev/tty) 2>/dev/null || echo none; kill -STOP $$"}})
	var got string
	_, _ = fmt.Fscanln(p.Stdout, &got)
	if group, _ := syscall.Getpgid(p.Pid()); got != "none" || group != p.Pid() {
		t.Errorf("terminal %q, group %d of %d", got, group, p.Pid())
	}
	p.Kill()
	if p.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Errorf("a stopped child ended with %s", p.Status())
	}
}

func TestBrokenProgramsAreExplained(t *testing.T) {
	k, path := newKeeper(t), filepath.Join(t.TempDir(), "program")
	for _, c := range []struct {
		text, want string
		mode       os.FileMode
	}{{"#!/bin/sh\n", "chmod +x", 0o600}, {"#!/bin/sh\r\n", "Windows line ends", 0o700}, {"echo\n", "without a #! line", 0o700}} {
		_ = os.Remove(path)
		_ = os.WriteFile(path, []byte(c.text), c.mode)
		if _, err := k.Start(Spec{Command: []string{path}}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func releaseAll(children []*Process) {
	var all sync.WaitGroup
	for _, p := range children {
		all.Go(func() {
			p.Release()
			_ = p.Stdout.Close()
		})
	}
	all.Wait()
}

func startCats(t testing.TB, k *Keeper, n int) (children []*Process) {
	for range n {
		p, err := k.Start(Spec{Command: []string{"cat"}, Stdin: true, MergeStderr: true})
		if err != nil {
			t.Fatal(err)
		}
		children = append(children, p)
	}
	return children
}

func TestManyChildrenHoldNoThreadsAndLeakNoFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("counts by way of /proc")
	}
	k := newKeeper(t)
	files := func(pid int) int {
		list, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		return len(list)
	}
	releaseAll(startCats(t, k, 1))
	ours, keepers, threads := files(os.Getpid()), files(keeperPid(k)), pprof.Lookup("threadcreate").Count()
	children := startCats(t, k, 200)
	if grown := pprof.Lookup("threadcreate").Count() - threads; grown > 100 {
		t.Errorf("%d more threads", grown)
	}
	releaseAll(children)
	releaseAll(startCats(t, k, 1)) // its end of input shows that the keeper has read what came before
	if files(os.Getpid()) > ours+2 || files(keeperPid(k)) > keepers+4 {
		t.Errorf("files: ours %d to %d, the keeper's %d to %d", ours, files(os.Getpid()), keepers, files(keeperPid(k)))
	}
}

func BenchmarkStartAndRelease(b *testing.B) {
	for _, n := range []int{1, 200} {
		b.Run(fmt.Sprint(n, " at once"), func(b *testing.B) {
			k := newKeeper(b)
			for b.Loop() {
				releaseAll(startCats(b, k, n))
			}
		})
	}
}
