package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"bulkhead": main,
		"identity": func() { identity.Main(os.Args[1:]) },
	})
}

// user is someone with a home folder, whose settings name a scripted model.
type user struct {
	home, work string
	model      *scripted.Server
	replies    chan scripted.Func
}

func newUser(root string) (*user, error) {
	u := &user{home: filepath.Join(root, "home"), work: filepath.Join(root, "work"), model: scripted.Start(), replies: make(chan scripted.Func, 100)}
	u.model.Handle(func(r *scripted.Request) scripted.Reply {
		select {
		case reply := <-u.replies:
			return reply(r)
		default:
			return scripted.Say("done")
		}
	})
	u.model.HandleSide(func(r *scripted.Request) scripted.Reply {
		if r.Key != "good-key" {
			return scripted.Fail(scripted.BadKey)
		}
		return scripted.Say("A title")
	})
	settings := fmt.Sprintf(`{
  // A comment to keep.
  "model": "test/m",
  "providers": {"test": {"api": "openai-chat", "baseURL": %q, "apiKey": "{env:TEST_KEY}",
    "models": {"m": {"contextWindow": 100000}, "other": {"contextWindow": 50000, "price": {"input": 1, "output": 2.5}}}}}
}
`, u.model.BaseURL(scripted.Chat))
	return u, errors.Join(os.MkdirAll(u.home, 0o700), os.MkdirAll(u.work, 0o700), os.WriteFile(u.settings(), []byte(settings), 0o600))
}

func (u *user) settings() string { return filepath.Join(u.home, "config.json") }

func (u *user) environ() []string {
	return []string{
		"HOME=" + u.home, "USERPROFILE=" + u.home, "BULKHEAD_CONFIG=" + u.settings(), "BULKHEAD_DATA=" + filepath.Join(u.home, "data"),
		"TEST_KEY=good-key", "GORACE=atexit_sleep_ms=0",
	}
}

// expect queues what the model says next.
func (u *user) expect(replies ...scripted.Reply) {
	for _, reply := range replies {
		u.replies <- func(*scripted.Request) scripted.Reply { return reply }
	}
}

// expectEcho has the model say next what it was sent: its name, and all the messages.
func (u *user) expectEcho() {
	u.replies <- func(r *scripted.Request) scripted.Reply { return scripted.Say("model " + r.Model + "\n" + r.Text()) }
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			u, err := newUser(env.WorkDir)
			env.Defer(u.model.Close)
			env.Cd, env.Vars, env.Values["user"] = u.work, append(env.Vars, u.environ()...), u
			env.Setenv("MODEL_URL", u.model.BaseURL(scripted.Chat))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"model": modelCommand, "exits": exits, "capture": capture},
	})
}

// modelCommand queues a reply: model say TEXT | call TOOL ARGUMENTS | fail HOW [TEXT] | echo.
func modelCommand(ts *testscript.TestScript, _ bool, args []string) {
	u := ts.Value("user").(*user)
	switch args[0] {
	case "say":
		text, err := strconv.Unquote(`"` + args[1] + `"`)
		ts.Check(err)
		u.expect(scripted.Say(text))
	case "call":
		u.expect(scripted.Call(args[1], args[2]))
	case "fail":
		u.expect(scripted.Reply{Fail: scripted.Failure(args[1]), Text: strings.Join(args[2:], " ")})
	case "echo":
		u.expectEcho()
	default:
		ts.Fatalf("unknown reply %q", args[0])
	}
}

// exits is exec for a program that must fail in a certain way: exits CODE PROGRAM ARGUMENT...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("it ended with %v, want exit status %s", err, args[0])
	}
}

// capture sets a variable to the first match in stdout: capture NAME PATTERN.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("stdout has no %s", args[1])
	}
	ts.Setenv(args[0], match)
}
