//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/proc"
	"bulkhead/internal/proc/proctest"
)

// screen is a Runtime that passes on what it is shown.
type screen struct {
	tool.Runtime
	show func(string)
}

func (s screen) Output(text string) {
	if s.show != nil {
		s.show(text)
	}
}

func (screen) StartConfined(proc.Spec) (*compartment.Run, error) { return nil, nil }

func (screen) Allowed(permission.Need) bool { return true }

func newShell(t *testing.T) *Shell {
	t.Parallel()
	k := proc.NewKeeper()
	t.Cleanup(k.Close)
	env := []string{"PATH=" + os.Getenv("PATH"), "PAGER=less", "KEY=" + secret}
	s := New(&tool.Workspace{Dir: t.TempDir(), Spill: t.TempDir(), Secrets: secrets}, Options{Keeper: k, Environ: func() []string { return env }, Mask: mask})
	t.Cleanup(s.Close)
	if err := syscall.Mkfifo(filepath.Join(s.workspace.Dir, "gate"), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

// open lets a command that reads the gate go on.
func open(s *Shell) { _ = os.WriteFile(filepath.Join(s.workspace.Dir, "gate"), nil, 0) }

// call returns the result's text, or the error's.
func call[T bashArgs | jobArgs](ctx context.Context, s *Shell, args T, show func(string)) (string, tool.Result) {
	raw, _ := json.Marshal(args)
	which := s.jobTool()
	if strings.Contains(string(raw), `"command"`) {
		which = s.bashTool()
	}
	var result tool.Result
	c, err := which.Prepare(ctx, raw)
	if err == nil {
		result, err = c.Run(ctx, screen{show: show})
	}
	if err != nil {
		return "error: " + err.Error(), result
	}
	return result.Content[0].Text, result
}

func expect[T bashArgs | jobArgs](t *testing.T, s *Shell, args T, want string) string {
	t.Helper()
	got, _ := call(t.Context(), s, args, nil)
	if !strings.Contains(got, want) {
		t.Fatalf("%.200v: got %q, want %q", args, got, want)
	}
	return got
}

func firstPid(t *testing.T, text string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.Fields(text)[0])
	if err != nil {
		t.Error(err)
	}
	return pid
}

func TestResults(t *testing.T) {
	s := newShell(t)
	for _, c := range []struct {
		command, want string
		code          int
	}{
		{"echo out; echo err >&2; printf end", "out\nerr\nend", 0},
		{"true", "(no output)", 0},
		{"echo no; exit 3", "no\n[exit status 3]", 3},
		{"kill -9 $$", "(no output)\n[signal: killed]", 137},
		{"pwd", s.workspace.Dir, 0},
		{"read x || (read x </dev/tty) 2>/dev/null || echo $PAGER $GIT_TERMINAL_PROMPT $GIT_EDITOR", "cat 0 true", 0},
		{`printf '\033[31m1%%\r100%%\033[0m\n\377 '; echo $KEY`, "100%\n\uFFFD ***", 0},
		{"wc -c <<'E' | tr -d ' '\n" + strings.Repeat("x", 4*maxInline) + "\nE", strconv.Itoa(4*maxInline + 1), 0},
	} {
		got, result := call(t.Context(), s, bashArgs{Command: c.command}, nil)
		if got != c.want || result.ExitCode == nil || *result.ExitCode != c.code || result.IsError != (c.code != 0) {
			t.Errorf("%.40s: got %+v, want %q and %d", c.command, result, c.want, c.code)
		}
	}
	s.Close()
	if left, _ := os.ReadDir(s.workspace.Spill); len(left) != 0 {
		t.Errorf("files were left: %v", left)
	}
}

func TestBadArguments(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: " "}, "error: command is empty")
	expect(t, s, bashArgs{Command: "a\x00"}, "NUL")
	expect(t, s, bashArgs{Command: "true", Timeout: -1}, "milliseconds")
	expect(t, s, bashArgs{Command: "true", Timeout: float64(maxTimeout.Milliseconds() + 1)}, "milliseconds")
	expect(t, s, jobArgs{ID: 7}, "error: there is no job 7")
	expect(t, s, jobArgs{Stop: true}, "give the id")
	_ = os.RemoveAll(s.workspace.Dir)
	expect(t, s, bashArgs{Command: "true"}, "no folder")
}

func TestCallShowsAndNeedsEveryPart(t *testing.T) {
	s := newShell(t)
	c, err := s.prepareBash(t.Context(), json.RawMessage(`{"command":"make\nrm x"}`))
	if err != nil || c.Title != "make …" || c.Command != "make\nrm x" || len(c.Needs) < 2 {
		t.Errorf("got %+v, %v", c, err)
	}
	size := 0
	for _, each := range s.Tools() {
		size += len(each.Name) + len(each.Description) + len(each.Schema)
		if !json.Valid(each.Schema) || size > 1050 {
			t.Errorf("%s: invalid, or %d bytes in all", each.Name, size)
		}
	}
}

func TestOutputIsLiveAndMaskedAcrossPauses(t *testing.T) {
	s := newShell(t)
	var shown []string
	got, _ := call(t.Context(), s, bashArgs{Command: "printf 'key: %s' ${KEY:0:9}; cat gate; echo ${KEY:9}"}, func(text string) {
		shown = append(shown, text)
		if len(shown) == 1 {
			open(s)
		}
	})
	if got != "key: ***" || !slices.Equal(shown, []string{"key: ", "***\n"}) {
		t.Errorf("got %q after %q", got, shown)
	}
}

func TestLongOutputKeepsEndsAndFile(t *testing.T) {
	s := newShell(t)
	got := expect(t, s, bashArgs{Command: "echo $KEY; seq 200000"}, "the whole output is in ")
	_, path, _ := strings.Cut(got, "is in ")
	path, _, _ = strings.Cut(path, "]")
	whole, _ := os.ReadFile(path)
	if !strings.HasPrefix(got, "***\n1\n") || !strings.HasSuffix(got, "\n200000") || len(got) > tool.MaxOutput {
		t.Errorf("%d bytes: %.40q", len(got), got)
	}
	if !strings.HasPrefix(string(whole), "***\n1\n") || strings.Count(string(whole), "\n") != 200001 {
		t.Errorf("the file has %d bytes", len(whole))
	}
}

func TestCancelEndsTheTree(t *testing.T) {
	s := newShell(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got, result := call(ctx, s, bashArgs{Command: "set -m; trap '' TERM; sleep 60 & echo $!; wait"}, func(string) { cancel() })
	if proctest.Alive(firstPid(t, got)) || !strings.HasSuffix(got, "[cancelled]") || !result.IsError || result.ExitCode != nil {
		t.Errorf("got %+v", result)
	}
}

func TestTimeout(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: "yes", Timeout: 50}, "[timed out after 50ms; timeout is in milliseconds: for 50 seconds give 50000]")
	call(t.Context(), s, bashArgs{Command: "sleep 60", Timeout: 300, Background: true}, nil)
	expect(t, s, jobArgs{ID: 1, Wait: 30000}, "[job 1: timed out after 300ms; timeout is in milliseconds: for 300 seconds give 300000]")
	for d, want := range map[time.Duration]bool{time.Second: false, maxMistakable: true, maxMistakable + time.Millisecond: false} {
		if got := unitHint("timeout", d); (got != "") != want {
			t.Errorf("%v: got %q", d, got)
		}
	}
}

func TestWhatIsLeftRunningBecomesAJob(t *testing.T) {
	s := newShell(t)
	for i, command := range []string{"sleep 60 & echo $!", "nohup sleep 60 >/dev/null 2>&1 & echo $!"} {
		pid := firstPid(t, expect(t, s, bashArgs{Command: command}, fmt.Sprint("is now job ", i+1)))
		if !proctest.Alive(pid) {
			t.Error("it was ended")
		}
		expect(t, s, jobArgs{ID: i + 1, Stop: true}, "stopped]")
		if proctest.Alive(pid) {
			t.Error("it was not stopped")
		}
	}
	expect(t, s, bashArgs{Command: "while echo chatter; do sleep 0.01; done &"}, "is now job 3")
}

func TestDaemonHoldingThePipeHangsNothing(t *testing.T) {
	s := newShell(t)
	if firstProgram(nil, "setsid") == "" {
		t.Skip("needs setsid")
	}
	pid := firstPid(t, expect(t, s, bashArgs{Command: "(setsid sh -c 'echo $$; : >gate; exec sleep 60' &); cat gate"}, "exit status 0"))
	s.Close()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon was not left alone: %v", err)
	}
}

func TestBackgroundJob(t *testing.T) {
	s := newShell(t)
	expect(t, s, jobArgs{}, "no jobs")
	ctx, cancel := context.WithCancel(t.Context())
	seen, _ := call(ctx, s, bashArgs{Command: "echo one; cat gate; echo two; exit 4", Background: true}, nil)
	cancel() // the end of a turn is not the end of its jobs
	expect(t, s, jobArgs{}, "1 (running for ")
	open(s)
	seen += expect(t, s, jobArgs{ID: 1, Wait: 30000}, "two\n[job 1: exit status 4]")
	if strings.Count(seen, "one") != 1 {
		t.Errorf("each line is read once: %q", seen)
	}
	expect(t, s, jobArgs{ID: 1, Stop: true}, "(no output)\n[job 1: exit status 4]")
}

func TestCloseEndsJobs(t *testing.T) {
	s := newShell(t)
	pid := firstPid(t, expect(t, s, bashArgs{Command: "sleep 60 & echo $!"}, "job 1"))
	s.Close()
	if proctest.Alive(pid) {
		t.Error("a job outlived the session")
	}
	expect(t, s, bashArgs{Command: "true"}, "closed")
}

func TestJobLimits(t *testing.T) {
	s := newShell(t)
	for i := range maxListed + maxJobs {
		j := newJob("x", "", nil, filter{})
		s.register(j)
		if i < maxListed {
			close(j.ended)
		}
	}
	if jobs := s.jobs(); len(jobs) != maxListed || jobs[0].id != maxJobs+1 {
		t.Errorf("%d jobs from %d", len(jobs), jobs[0].id)
	}
	expect(t, s, bashArgs{Command: "true", Background: true}, "which is the limit")
	if proctest.Alive(firstPid(t, expect(t, s, bashArgs{Command: "sleep 60 & echo $!"}, "was stopped"))) {
		t.Error("a job past the limit runs")
	}
}

func TestWindowsPrefersGitBash(t *testing.T) {
	root := t.TempDir()
	install := func(path string) string {
		path = filepath.Join(root, path)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, nil, 0o700)
		return path
	}
	env := []string{"PATH=" + filepath.Join(root, "system") + ":" + filepath.Join(root, "Git/cmd")}
	install("system/bash")
	if want := (interpreter{powerShell, install("system/pwsh"), true}); findOnWindows(env) != want {
		t.Errorf("got %v", findOnWindows(env))
	}
	install("Git/cmd/git")
	if want := (interpreter{"Git Bash", install("Git/bin/bash.exe"), true}); findOnWindows(env) != want {
		t.Errorf("got %v", findOnWindows(env))
	}
}
