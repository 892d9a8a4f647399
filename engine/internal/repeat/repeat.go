// Package repeat notices a model that repeats itself: text that it says again after a retry, and steps that go round in
// a circle.
package repeat

import (
	"slices"
	"strings"
)

// Echo keeps a retried reply from showing again what its earlier attempts showed.
type Echo struct {
	shown strings.Builder
	// While the attempt says again what was shown, held counts the bytes kept back.
	matching bool
	held     int
}

// Retry starts another attempt.
func (e *Echo) Retry() { e.matching, e.held = e.shown.Len() > 0, 0 }

// Shown returns all that Filter has let through.
func (e *Echo) Shown() string { return e.shown.String() }

// Filter returns what to show of an attempt's next text.
func (e *Echo) Filter(text string) string {
	if e.matching {
		rest := e.shown.String()[e.held:]
		switch {
		case len(text) < len(rest) && strings.HasPrefix(rest, text):
			e.held += len(text)
			return ""
		case strings.HasPrefix(text, rest):
			text = text[len(rest):]
		default: // it goes on, and only began alike
			text = e.shown.String()[:e.held] + text
		}
		e.matching = false
	}
	e.shown.WriteString(text)
	return text
}

const (
	// A loop is a cycle of up to maxPeriod steps, gone through rounds times with the same calls and the same results.
	maxPeriod = 3
	rounds    = 5
	// Results can differ in a mere timestamp, so the same calls alone are a loop after patientRounds.
	patientRounds = 25
)

// Loop watches the steps of a turn.
type Loop struct{ calls, outcomes []uint64 }

// Step records the hashes of a step's calls and of their results. It reports whether the turn is in a loop, and then
// starts afresh.
func (l *Loop) Step(calls, results uint64) bool {
	const keep = maxPeriod * patientRounds
	l.calls = append(l.calls[max(len(l.calls)-keep, 0):], calls)
	l.outcomes = append(l.outcomes[max(len(l.outcomes)-keep, 0):], calls*31+results)
	if !cycles(l.outcomes, rounds) && !cycles(l.calls, patientRounds) {
		return false
	}
	*l = Loop{}
	return true
}

func cycles(steps []uint64, times int) bool {
	for period := 1; period <= maxPeriod && period*times <= len(steps); period++ {
		if last := steps[len(steps)-period*times:]; slices.Equal(last[period:], last[:len(last)-period]) {
			return true
		}
	}
	return false
}
