package search

import (
	"bytes"
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds an automaton's memory, at about 1 KiB a state. Past it the states are dropped and found again.
const maxStates = 2048

// A state's id is the index at which its row starts in the table. These entries of the table are not states.
const (
	unknown int32 = -1
	matched int32 = -2
)

// automaton finds the lines that match a regular expression. It turns the expression's program into a deterministic
// automaton as the text calls for its states. It serves one goroutine.
//
// Package regexp behind the same needles is as fast where a pattern has a rare literal. Where it has none, regexp takes
// more than three times as long as ripgrep, which BenchmarkGrep shows.
type automaton struct {
	prog *syntax.Prog
	// table has a row for each state, with the next state for each ASCII byte. Row 0 is the start of a line.
	table  []int32
	wide   map[wideStep]int32
	states []state
	byKey  map[string]int32
}

const rowSize = 256

type wideStep struct {
	from int32
	r    rune
}

// state is the instructions that wait for the next character, and what kind the last one was, for ^ and \b.
type state struct {
	waiting []uint32
	last    rune
}

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{prog: prog}
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.table = a.table[:0]
	a.states = nil
	a.wide = map[wideStep]int32{}
	a.byKey = map[string]int32{}
	a.intern(state{last: -1})
}

func (a *automaton) intern(s state) int32 {
	key := []byte{byte(s.last)}
	for _, pc := range s.waiting {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	id, ok := a.byKey[string(key)]
	if !ok {
		id = int32(len(a.table))
		a.byKey[string(key)] = id
		a.states = append(a.states, s)
		for range rowSize {
			a.table = append(a.table, unknown)
		}
	}
	return id
}

// find returns an index within the first matching line of text, which may be that of its line end, or else -1. The text
// is whole lines, each ended by a newline.
func (a *automaton) find(ctx context.Context, text []byte) int {
	at := int32(0)
	for i := 0; ; {
		table := a.table
		for ; i < len(text); i++ {
			next := table[int(at)+int(text[i])]
			if next < 0 {
				break
			}
			at = next
		}
		if i == len(text) {
			return -1
		}
		r, size := utf8.DecodeRune(text[i:])
		if bytes.HasPrefix(text[i:], []byte("\r\n")) {
			r, size = '\n', 2
		}
		next, known := a.lookup(at, r)
		if !known {
			if ctx.Err() != nil {
				return -1
			}
			next = a.addTransition(at, r)
		}
		if next == matched {
			return i
		}
		at = next
		i += size
	}
}

// inTable reports whether the step for r depends on one byte alone. That of \r depends on whether \n follows.
func inTable(r rune) bool { return r < utf8.RuneSelf && r != '\r' }

func (a *automaton) lookup(from int32, r rune) (next int32, known bool) {
	if inTable(r) {
		return a.table[from+r], a.table[from+r] != unknown
	}
	next, known = a.wide[wideStep{from, r}]
	return next, known
}

func (a *automaton) addTransition(from int32, r rune) (next int32) {
	s := a.states[from/rowSize]
	if len(a.states) >= maxStates || len(a.wide) >= 32*maxStates {
		a.reset()
		from = a.intern(s)
	}
	after, match := a.step(s, r)
	if match {
		next = matched
	} else {
		next = a.intern(after)
	}
	if inTable(r) {
		a.table[from+r] = next
	} else {
		a.wide[wideStep{from, r}] = next
	}
	return next
}

// step runs the program from s, and from its start since a match may begin anywhere, up to and over r.
func (a *automaton) step(s state, r rune) (next state, match bool) {
	if r == '\n' {
		r = -1
	}
	around := syntax.EmptyOpContext(s.last, r)
	seen := make([]bool, len(a.prog.Inst))
	for todo := append(slices.Clone(s.waiting), uint32(a.prog.Start)); len(todo) > 0; {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return state{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^around == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if r >= 0 && inst.MatchRune(r) {
				next.waiting = append(next.waiting, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	slices.Sort(next.waiting)
	next.waiting = slices.Compact(next.waiting)
	switch {
	case r < 0:
		next.last = -1
	case syntax.IsWordChar(r):
		next.last = 'a'
	default:
		next.last = ' '
	}
	return next, false
}
