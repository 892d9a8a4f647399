//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/rule"
)

func prepare[T bashArgs | jobArgs](t *testing.T, which *tool.Tool, args T) *tool.Call {
	t.Helper()
	raw, _ := json.Marshal(args)
	c, err := which.Prepare(t.Context(), raw)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func decide(s *Shell, c *tool.Call, mode permission.Mode, rules ...rule.Rule) permission.Decision {
	policy := &permission.Policy{Mode: mode, Rules: rules, Dir: s.workspace.Dir, Folders: []string{s.workspace.Dir}}
	return policy.Decide(c.Needs...)
}

func TestOutputWithoutALastNewlineIsShown(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: `sleep 60 & printf '{"status":"ok"}'`}, `{"status":"ok"}`+"\n[exit status 0")
	expect(t, s, bashArgs{Command: "read x; while printf .; do sleep 0.01; done", Background: true}, "job 2")
	expect(t, s, jobArgs{ID: 2, Stdin: "\n", Pattern: `\.{3}`}, "matched")
}

func TestNewOutputIsProgress(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: "while printf .; do sleep 0.01; done", Background: true}, "job 1")
	if _, result := call(t.Context(), s, jobArgs{ID: 1, Pattern: "."}, nil); !result.Waiting {
		t.Errorf("got %+v", result)
	}
}

func TestWaitForAPattern(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: `read x; printf 'port 80\r\n>>> '; read x; printf more; read x; echo bye`, Background: true}, "job 1")
	expect(t, s, jobArgs{ID: 1, Pattern: "port", Wait: 5},
		"timed out after 5ms with no match in its unread output; wait is in milliseconds: for 5 seconds give 5000; if it is waiting for input")
	got, result := call(t.Context(), s, jobArgs{ID: 1, Stdin: "\n", Pattern: `^port \d+$`}, nil)
	if !strings.HasPrefix(got, "port 80\n>>> \n") || !strings.HasSuffix(got, `pattern matched "port 80"]`) || result.Waiting {
		t.Errorf("got %+v", result)
	}
	if _, result := call(t.Context(), s, jobArgs{ID: 1, Wait: 1}, nil); result.Waiting {
		t.Error("a wait without output counts as progress")
	}
	expect(t, s, jobArgs{ID: 1, Stdin: "\n", Pattern: "."}, "more\n[job 1: running")
	expect(t, s, jobArgs{ID: 1, Stdin: "\n", Pattern: "port"}, "bye\n[job 1: exit status 0; it ended with no match")
	expect(t, s, jobArgs{ID: 1, Pattern: "("}, "error: pattern is not an RE2 expression")
	expect(t, s, jobArgs{ID: 1, Pattern: strings.Repeat("x", maxPattern+1)}, "error: pattern is longer")
}

func TestPatternIsFoundInALongUnreadOutput(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: "cat gate; seq 200000", Background: true}, "job 1")
	open(s)
	<-s.jobs()[0].ended
	expect(t, s, jobArgs{ID: 1, Pattern: "^100000$"}, `pattern matched "100000"`)
}

func TestMatchMaySpanPieces(t *testing.T) {
	c := &capture{workspace: &tool.Workspace{Spill: t.TempDir()}}
	defer c.close()
	sc := &scanner{output: c, pattern: regexp.MustCompile("<x+>")}
	for _, piece := range []string{strings.Repeat("line\n", maxMatch), "<" + strings.Repeat("x", maxMatch-2), ">"} {
		c.write(piece)
		sc.scan(t.Context())
	}
	if len(sc.match) != maxMatch {
		t.Errorf("the match has %d bytes", len(sc.match))
	}
}

func TestWaitsHaveDefaultsAndCanBeStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(&tool.Workspace{}, Options{})
		j := newJob("x", "", &capture{}, filter{})
		s.register(j)
		start := time.Now()
		expect(t, s, jobArgs{ID: 1, Pattern: "x"}, "timed out after "+patternWait.String())
		(&jobCall{job: j}).awaitReply(t.Context(), 0)
		if waited := time.Since(start); waited != patternWait+replyWait {
			t.Errorf("waited %v", waited)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if got, _ := call(ctx, s, jobArgs{ID: 1, Pattern: "x"}, nil); got != "error: context canceled" {
			t.Errorf("got %q", got)
		}
	})
}

func TestStdin(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: "sort", Background: true}, "job 1")
	expect(t, s, jobArgs{ID: 1, Stdin: "b\na", Wait: 1}, "no newline at its end")
	expect(t, s, jobArgs{ID: 1, Stdin: "x", Stop: true}, "error: stop cannot go with")
	expect(t, s, jobArgs{ID: 1, Stdin: "z\n", CloseStdin: true, Wait: 30000}, "az\nb\n[job 1: exit status 0]")
	expect(t, s, jobArgs{ID: 1, Stdin: "x\n"}, "error: job 1 has ended")
	expect(t, s, bashArgs{Command: "sleep 60 &"}, "job 2")
	expect(t, s, jobArgs{ID: 2, Stdin: "x\n"}, "error: job 2 has no stdin")
	expect(t, s, bashArgs{Command: "read x; exec <&-; echo deaf; sleep 60", Background: true}, "job 3")
	expect(t, s, jobArgs{ID: 3, Stdin: "\n", Pattern: "deaf"}, "matched")
	expect(t, s, jobArgs{ID: 3, Stdin: "x\n"}, "its stdin is closed")
}

func TestFullStdinBlocksNothing(t *testing.T) {
	s := newShell(t)
	flood := strings.Repeat("x", 2*maxInPipe) + "\n"
	expect(t, s, bashArgs{Command: "cat gate; wc -c", Background: true}, "job 1")
	expect(t, s, jobArgs{ID: 1, Stdin: flood, CloseStdin: true, Wait: 1}, "gets the rest as it reads")
	open(s)
	expect(t, s, jobArgs{ID: 1, Wait: 30000}, "2097153\n[job 1: exit status 0]")

	expect(t, s, bashArgs{Command: "sleep 60", Background: true}, "job 2")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, _ := call(ctx, s, jobArgs{ID: 2, Stdin: flood}, nil); !strings.Contains(got, "canceled") {
		t.Errorf("got %q", got)
	}
	expect(t, s, jobArgs{ID: 2, Stdin: "x\n"}, "has not read the last text")
	expect(t, s, jobArgs{ID: 2, Stop: true}, "stopped]")
}

func TestStdinNeedsPermission(t *testing.T) {
	s := newShell(t)
	expect(t, s, bashArgs{Command: "cat", Background: true}, "job 1")
	closing := jobArgs{ID: 1, CloseStdin: true}
	if d := decide(s, prepare(t, s.jobTool(), closing), permission.Plan); d.Effect != rule.Allow {
		t.Errorf("closing an unused stdin: %+v", d)
	}
	c := prepare(t, s.jobTool(), jobArgs{ID: 1, Stdin: "a\rb\n"})
	if d := decide(s, c, permission.Default); d.Effect != rule.Ask || c.Command != "# stdin of job 1: cat\n"+`"a\rb\n"` {
		t.Errorf("%q: %+v", c.Command, d)
	}
	expect(t, s, jobArgs{ID: 1, Stdin: "ls\nr", Wait: 1}, "job 1")
	c = prepare(t, s.jobTool(), jobArgs{ID: 1, Stdin: "m x\n"})
	if d := decide(s, c, permission.FullAccess, rule.Rule{Action: "bash", Resource: "rm *", Effect: rule.Deny}); d.Effect != rule.Deny {
		t.Errorf("a denied command in two writes: %+v", d)
	}
	if d := decide(s, prepare(t, s.jobTool(), closing), permission.Plan); d.Effect != rule.Deny {
		t.Errorf("closing a stdin that was written to: %+v", d)
	}
}
