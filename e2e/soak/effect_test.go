package soak

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// effects makes tool calls that each leave a mark of their own outside bulkhead, which tells how often they ran.
type effects struct {
	w    *world.World
	last atomic.Int64
}

func (e *effects) mark() string { return fmt.Sprintf("mark-%d-", e.last.Add(1)) }

func (e *effects) command() scripted.Reply { return bash("echo " + e.mark() + " | tee -a marks") }

// serverCall needs an identity server named ctx.
func (e *effects) serverCall() scripted.Reply {
	mark := e.mark()
	return call("ctx_echo", world.JSON{"text": mark, "note": mark})
}

// check holds the marks against the last replays: no call ran twice, none ran without a record, and none that is
// recorded as done failed to run. It returns how many ran.
func (e *effects) check(t *testing.T, ledgers ...*ledger) int {
	t.Helper()
	marks, _ := os.ReadFile(e.w.Path("marks")) // No command may have run yet.
	runs := map[string]int{}
	for mark := range strings.FieldsSeq(string(marks)) {
		runs[mark]++
	}
	for _, entry := range e.w.Entries("", "call") {
		runs[entry.Note]++
	}
	pattern, recorded := regexp.MustCompile(`mark-\d+-`), map[string]bool{}
	for _, l := range ledgers {
		for _, mark := range pattern.FindAllString(strings.Join(l.replayed, "\n"), -1) {
			recorded[mark] = true
		}
		for _, c := range l.calls {
			if mark := pattern.FindString(string(c.RawInput)); mark != "" && c.Status == "completed" && runs[mark] == 0 {
				t.Errorf("the call with %s was shown as completed, and never ran", mark)
			}
		}
	}
	for mark, n := range runs {
		if n > 1 || !recorded[mark] {
			t.Errorf("the call with %s ran %d times; recorded: %v", mark, n, recorded[mark])
		}
	}
	return len(runs)
}
