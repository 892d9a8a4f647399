package repeat

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEcho(t *testing.T) {
	// Attempts are parted by ";", and their chunks by "|".
	for attempts, want := range map[string]string{
		"ab|c;a|bc|d":    "abcd",
		"abc;abcd":       "abcd",
		"abc;def":        "abcdef",
		"abc;a|x":        "abcax",
		"ab;a;abc;ab|cd": "abcd",
		";ab|ab":         "abab",
	} {
		var e Echo
		var got strings.Builder
		for attempt := range strings.SplitSeq(attempts, ";") {
			e.Retry()
			for chunk := range strings.SplitSeq(attempt, "|") {
				got.WriteString(e.Filter(chunk))
			}
		}
		if got.String() != want || e.Shown() != want {
			t.Errorf("%s: got %q, want %q", attempts, got.String(), want)
		}
	}
}

func TestLoop(t *testing.T) {
	call := func(args, result int) Call {
		return Call{Name: "read", Args: fmt.Sprint(args), Result: fmt.Sprint(result)}
	}
	for name, c := range map[string]struct {
		step     func(i int) Call
		warnings []int
		stop     int
	}{
		"one step":           {func(int) Call { return call(1, 1) }, []int{3}, 5},
		"three steps":        {func(i int) Call { return call(i%3, 1) }, []int{9}, 15},
		"changing results":   {func(i int) Call { return call(1, i) }, []int{15}, 25},
		"a second loop":      {func(i int) Call { return call(min(i/5, 1), 1) }, []int{3, 7}, 9},
		"a test among edits": {func(i int) Call { return call(i*(i%2), 1) }, nil, 0},
		"a job that goes on": {func(i int) Call { return Call{Name: "job", Progress: i%2 == 0} }, nil, 0},
	} {
		var l Loop
		var warnings []int
		stop := 0
		for i := 1; i < 200 && stop == 0; i++ {
			switch l.Step([]Call{c.step(i), {Name: "job", Result: fmt.Sprint(i), Progress: true}}) {
			case Warn:
				warnings = append(warnings, i)
			case Stop:
				stop = i
			case GoOn:
			}
		}
		if !slices.Equal(warnings, c.warnings) || stop != c.stop {
			t.Errorf("%s: warned at %v and stopped at %d, want %v and %d", name, warnings, stop, c.warnings, c.stop)
		}
	}
}
