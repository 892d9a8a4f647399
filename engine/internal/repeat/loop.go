package repeat

import (
	"hash/maphash"
	"slices"
)

const (
	// A loop is a cycle of up to maxPeriod steps with the same calls and the same results. It draws a warning after
	// warnRounds, and a stop after stopRounds.
	maxPeriod  = 3
	warnRounds = 3
	stopRounds = 5
	// Results can differ in a mere timestamp, so the same calls alone are a loop too, after sameCallsFactor times as many
	// rounds.
	sameCallsFactor = 5
)

// Verdict says what to do about a turn's latest steps.
type Verdict int

// The verdicts.
const (
	GoOn Verdict = iota
	Warn
	Stop
)

// Call is a call as far as a loop is concerned.
type Call struct {
	Name, Args, Result string
	// Progress says that the call waited on something that moved on meanwhile.
	Progress bool
}

// Loop watches the steps of a turn. Its zero value is ready for use.
type Loop struct {
	hash            maphash.Hash
	calls, outcomes []uint64 // a hash for each of the latest steps
	warned          bool     // of the loop that the turn is in now
}

// Step records a step's calls. A loop gets one Warn before its Stop. It starts afresh after a Stop, and after a step
// that is all progress.
func (l *Loop) Step(step []Call) Verdict {
	step = slices.DeleteFunc(slices.Clone(step), func(c Call) bool { return c.Progress })
	if len(step) == 0 {
		l.reset()
		return GoOn
	}
	l.record(step)
	switch {
	case !l.loops(warnRounds):
		l.warned = false
	case !l.warned:
		l.warned = true
		return Warn
	case l.loops(stopRounds):
		l.reset()
		return Stop
	}
	return GoOn
}

func (l *Loop) reset() { l.calls, l.outcomes, l.warned = nil, nil, false }

func (l *Loop) record(step []Call) {
	const keep = maxPeriod * stopRounds * sameCallsFactor
	l.hash.Reset()
	for _, c := range step {
		_, _ = l.hash.WriteString(c.Name) // a hash takes every write
		_, _ = l.hash.WriteString(c.Args)
	}
	l.calls = append(l.calls[max(len(l.calls)-keep, 0):], l.hash.Sum64())
	for _, c := range step {
		_, _ = l.hash.WriteString(c.Result)
	}
	l.outcomes = append(l.outcomes[max(len(l.outcomes)-keep, 0):], l.hash.Sum64())
}

func (l *Loop) loops(rounds int) bool {
	return cycles(l.outcomes, rounds) || cycles(l.calls, rounds*sameCallsFactor)
}

func cycles(steps []uint64, times int) bool {
	for period := 1; period <= maxPeriod && period*times <= len(steps); period++ {
		if last := steps[len(steps)-period*times:]; slices.Equal(last[period:], last[:len(last)-period]) {
			return true
		}
	}
	return false
}
