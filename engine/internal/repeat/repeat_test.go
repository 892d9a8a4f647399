package repeat

import (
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
	for name, c := range map[string]struct {
		step func(i uint64) (calls, results uint64)
		want uint64
	}{
		"one step":           {func(uint64) (uint64, uint64) { return 1, 1 }, rounds},
		"three steps":        {func(i uint64) (uint64, uint64) { return i % 3, 1 }, 3 * rounds},
		"changing results":   {func(i uint64) (uint64, uint64) { return 1, i }, patientRounds},
		"a test among edits": {func(i uint64) (uint64, uint64) { return i * (i % 2), 1 }, 0},
	} {
		var l Loop
		var got uint64
		for i := uint64(1); i < 200 && got == 0; i++ {
			if l.Step(c.step(i)) {
				got = i
			}
		}
		if got != c.want {
			t.Errorf("%s: stopped at step %d, want %d", name, got, c.want)
		}
	}
}
