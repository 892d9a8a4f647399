//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"bulkhead/fixtures/scripted"
)

// terminal is a person at a terminal in which a command runs.
type terminal struct {
	t      *testing.T
	pty    *os.File
	reader *bufio.Reader
	screen strings.Builder
	// fresh is the terminal's modes before the command started.
	fresh term.State
}

func onTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer tty.Close()
	t.Cleanup(func() { _ = master.Close() })
	v := &terminal{t: t, pty: master, reader: bufio.NewReader(master)}
	v.fresh = v.modes()
	cmd.Stdout, cmd.Stderr = tty, tty
	if cmd.Stdin == nil {
		cmd.Stdin = tty
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *terminal) modes() term.State { return *must(term.GetState(int(v.pty.Fd()))) }

// sees waits for each text in turn.
func (v *terminal) sees(texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		for from := v.screen.Len(); !strings.HasSuffix(v.screen.String()[from:], text); {
			b, err := v.reader.ReadByte()
			if err != nil {
				v.t.Fatalf("%q never came:\n%s", text, &v.screen)
			}
			v.screen.WriteByte(b)
		}
	}
}

func (v *terminal) types(text string) { must(v.pty.WriteString(text)) }

func TestRunAsksOnATerminal(t *testing.T) {
	u := testUser(t)
	u.expect(
		scripted.Call("write", `{"path":"a.txt","content":"new line\n"}`),
		scripted.Call("bash", `{"command":"touch b.txt\n# \u001b[2K\rharmless"}`),
		scripted.Reply{Chunks: []string{"title \x1b", "]0;changed\a \u009b2J end"}})
	cmd := u.command(t, "run", "go")
	cmd.Stdin = strings.NewReader("piped") // the questions must find the terminal all the same
	v := onTerminal(t, cmd)
	v.sees("Permission needed", "+new line", "Your choice")
	v.types("\n")
	v.sees("Your choice")
	v.types("y\ny\n") // one too many, which must not permit what has not been shown
	v.sees("| $ touch b.txt", `| # \u001b[2K\u000dharmless`, "Your choice")
	v.types("No\n")
	v.sees(`title \u001b]0;changed\u0007 \u009b2J end`, "session ses_")
	wantExit(t, cmd, 0)
	if strings.ContainsAny(v.screen.String(), "\x1b\a\u009b") {
		t.Errorf("an escape reached the terminal: %q", &v.screen)
	}
	if made := must(filepath.Glob(filepath.Join(u.work, "*"))); len(made) != 1 || filepath.Base(made[0]) != "a.txt" {
		t.Errorf("the folder holds %q", made)
	}
}

func TestRunSavesAnAnswerAndAcceptsEdits(t *testing.T) {
	u := testUser(t)
	u.expect(scripted.Call("bash", `{"command":"mkdir a"}`), scripted.Call("write", `{"path":"a/1","content":""}`),
		scripted.Call("bash", `{"command":"mkdir b"}`), scripted.Call("write", `{"path":"b/2","content":""}`), scripted.Say("All made."))
	cmd := u.command(t, "run", "go")
	v := onTerminal(t, cmd)
	v.sees("p  Always allow `mkdir *` in this project", "[y/a/n/d/p")
	v.types("p\n")
	v.sees("e  Accept all edits", "[y/a/n/d/p/e]")
	v.types("edits\n")
	v.sees("All made.", "session ses_")
	wantExit(t, cmd, 0)
}

func TestRunFillsInAForm(t *testing.T) {
	u := testUser(t)
	u.output(t, "mcp", "add", "db", "identity")
	u.expect(scripted.Call("db_elicit", ""), scripted.Call("db_elicit", `{"url":"https://docs.example/visit"}`))
	u.expectEcho()
	cmd := u.command(t, "run", "--allow", "db_*", "go")
	v := onTerminal(t, cmd)
	v.sees(`"db" asks`, "What is your name?", "name (optional): ")
	v.types("Ada\ny\n")
	v.sees("https://docs.example/visit", "[y/N]")
	v.types("\n")
	v.sees(`accept {"name":"Ada"}`, "decline", "session ses_")
	wantExit(t, cmd, 0)
}

func TestCtrlCAtAQuestion(t *testing.T) {
	u := testUser(t)
	u.expect(scripted.Call("bash", `{"command":"touch b.txt"}`))
	cmd := u.command(t, "run", "go")
	v := onTerminal(t, cmd)
	v.sees("Your choice")
	v.types("\x03")
	v.sees("session ses_")
	wantExit(t, cmd, 130)
}

func TestLoginHidesTheKey(t *testing.T) {
	u := testUser(t)
	cmd := u.command(t, "acp", "auth", "login")
	v := onTerminal(t, cmd)
	v.sees("anthropic", "Provider")
	v.types("openai\n")
	v.sees("(not shown): ")
	v.types("secret-key\n")
	v.sees("Stored the key for openai")
	wantExit(t, cmd, 0)
	if strings.Contains(v.screen.String(), "secret") || !strings.Contains(u.data("credentials.json"), `"secret-key"`) {
		t.Errorf("the screen showed %q", &v.screen)
	}

	cmd = u.command(t, "auth", "login", "openai")
	v = onTerminal(t, cmd)
	v.sees("(not shown): ")
	v.types("half\x03")
	v.sees("given up")
	wantExit(t, cmd, 130)
	if v.modes() != v.fresh {
		t.Error("Ctrl-C left the terminal changed")
	}
}

func TestTrustAsksOnATerminal(t *testing.T) {
	u := testUser(t)
	u.output(t, "mcp", "add", "--project", "db", "identity")
	for i, c := range []struct{ typed, want string }{{"\n", "not trusted"}, {"y\n", "Trusted"}} {
		cmd := u.command(t, "trust")
		v := onTerminal(t, cmd)
		v.sees("identity", "[y/N]")
		v.types(c.typed)
		v.sees(c.want)
		wantExit(t, cmd, 1-i)
	}
}
