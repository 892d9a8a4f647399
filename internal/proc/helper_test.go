package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// The test binary plays every part: run as "BINARY play ROLE...", it does each thing in turn.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "play" {
		play(os.Args[2:])
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

func command(roles ...string) []string {
	self, _ := os.Executable()
	return append([]string{self, "play"}, roles...)
}

func play(roles []string) {
	for i, role := range roles {
		switch role {
		case "stubborn":
			signal.Ignore(syscall.SIGTERM)
		case "ready":
			fmt.Println(os.Getpid())
		case "read":
			_, _ = io.Copy(os.Stdout, os.Stdin)
		case "sleep":
			time.Sleep(time.Minute)
		case "fail":
			fmt.Fprint(os.Stderr, "err")
			syscall.Exit(3)
		case "env":
			dir, _ := os.Getwd()
			fmt.Println(os.Getenv("ONE"), os.Getenv("OURS") == "", dir)
		case "child", "group", "session":
			descend(role, "ready", "sleep")
		case "nested":
			descend("session", "session", "ready", "sleep")
		case "daemon":
			_ = descend("child", "session").Wait()
		case "line":
			fmt.Print(commandLine())
			return
		case "own":
			own(roles[i+1:])
			return
		}
	}
}

// descend starts a descendant, and passes on the pids that it reports once it is ready.
func descend(how string, roles ...string) *exec.Cmd {
	argv := command(roles...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = leaving(how)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Println(lines.Text())
		if lines.Text() == strconv.Itoa(cmd.Process.Pid) {
			break
		}
	}
	return cmd
}

// own stands for the program that is killed: it starts a child and passes its output on.
func own(roles []string) {
	k := NewKeeper()
	if roles[0] == "unreported" {
		startUnreported(k)
	}
	p, err := k.Start(Spec{Command: command(roles...), Stdin: true})
	if err != nil {
		panic(err)
	}
	go func() { _, _ = io.Copy(os.Stdout, p.Stdout) }()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(replaceKeeper(k))
	}
}

func start(t testing.TB, k *Keeper, spec Spec) *Process {
	t.Helper()
	p, err := k.Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		_ = p.Stdout.Close()
		_ = p.Stderr.Close()
	})
	return p
}

func newKeeper(t testing.TB) *Keeper {
	k := NewKeeper()
	t.Cleanup(k.Close)
	return k
}

func readPids(t testing.TB, r io.Reader, n int) []int {
	t.Helper()
	pids := make([]int, n)
	for i := range pids {
		if _, err := fmt.Fscanln(r, &pids[i]); err != nil {
			t.Fatalf("pid %d of %d: %v", i+1, n, err)
		}
	}
	return pids
}

func readAll(t testing.TB, r io.Reader) string {
	t.Helper()
	b, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(b))
}
