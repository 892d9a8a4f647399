//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/proc/proctest"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}` + "\n"

func wantExit(t *testing.T, cmd *exec.Cmd, code int) {
	t.Helper()
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != code {
		t.Errorf("%s ended with %v, want %d", cmd.Args, err, code)
	}
}

func TestAnEditorsAgentEndsCleanly(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE} {
		t.Run(signal.String(), func(t *testing.T) {
			u := testUser(t)
			journal := filepath.Join(u.home, "journal")
			cmd := u.command(t)
			var stderr strings.Builder
			cmd.Stderr = &stderr
			stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(stdin, initialize+`{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":%q,`+
				`"mcpServers":[{"name":"db","command":"identity","args":["-journal",%q],"env":[]}]}}`+"\n", u.work, journal)
			server := must(identity.Await(t.Context(), journal, "", "list", 1))[0]

			if signal == syscall.SIGPIPE {
				_ = stdout.Close()
				_, _ = io.WriteString(stdin, initialize) // its answer finds the pipe broken, if nothing did sooner
			} else if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			wantExit(t, cmd, 0)
			if proctest.Alive(server.PID) || stderr.Len() > 0 {
				t.Errorf("its server is alive: %t; stderr: %q", proctest.Alive(server.PID), &stderr)
			}
		})
	}
}

func TestServeEndsCleanly(t *testing.T) {
	cmd := testUser(t).command(t, "serve", "--listen", "0")
	start(t, cmd)
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantExit(t, cmd, 0)
}

func TestASignalStopsARunAndKeepsItsSession(t *testing.T) {
	u := testUser(t)
	u.expect(scripted.Hang("so far\n"))
	cmd := u.command(t, "run", "hi")
	start(t, cmd)
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantExit(t, cmd, 143)
	u.expectEcho()
	if got := u.output(t, "run", "--continue", "go on"); !strings.Contains(got, "so far") {
		t.Errorf("the next run gave %q", got)
	}
}

func TestARunAfterACrashEndsWithItsOwnTurn(t *testing.T) {
	u := testUser(t)
	u.expect(scripted.Hang("so far\n"), scripted.Say("again"))
	cmd := u.command(t, "run", "hi")
	start(t, cmd)
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wantExit(t, cmd, -1)
	if got, err := u.command(t, "run", "--continue", "go on").Output(); string(got) != "again\n" || err != nil {
		t.Errorf("the next run gave %q, %v", got, err)
	}
}

func TestARunStopsWhenItsReaderHasGone(t *testing.T) {
	u := testUser(t)
	u.expect(scripted.Hang("more"))
	cmd := u.command(t, "run", "hi")
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = w, &stderr
	_ = r.Close()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	wantExit(t, cmd, 141)
	if stderr.Len() > 0 {
		t.Errorf("stderr = %q", &stderr)
	}
}
