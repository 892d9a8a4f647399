package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// byFrequency orders the bytes that are common in source code, from the most common on.
	byFrequency = " et\t\nraisno0c,ld()up.fm/x_g1\"hb=v2:AyS{}TREIC3-4w6k8MDNOPL5VFB*[]79UGH"
	// maxCost is where looking for needles stops being faster than the automaton alone.
	maxCost = 200
)

// needle is text that a match must contain. It is found by its rarest byte, which the processor can look for many
// bytes at a time.
type needle struct {
	text []byte
	fold bool
	// rare is that byte, and offset its place in text.
	rare   byte
	offset int
}

// frequency guesses how often b stands in a thousand bytes.
func frequency(b byte) int {
	if rank := strings.IndexByte(byFrequency, b); rank >= 0 {
		return 400 / (rank + 4) * (len(byFrequency) + 20 - rank) / (len(byFrequency) + 20)
	}
	return 0
}

func cost(needles []needle) (sum int) {
	if needles == nil {
		return maxCost
	}
	for _, n := range needles {
		// Each takes a pass over the text, and each find of a short one sends a line to the automaton.
		sum += 8 + frequency(n.rare)*(1+16/(len(n.text)*len(n.text))) + 8/len(n.text)
	}
	return sum
}

func newNeedles(text string, fold bool) []needle {
	if text == "" {
		return nil
	}
	if fold {
		text = strings.ToLower(text)
	}
	n := needle{text: []byte(text), fold: fold, rare: text[0]}
	for i, b := range n.text {
		if frequency(b) < frequency(n.rare) {
			n.rare, n.offset = b, i
		}
	}
	other := n
	other.rare = byte(unicode.ToUpper(rune(n.rare)))
	if fold && other.rare != n.rare {
		return []needle{n, other}
	}
	return []needle{n}
}

// needlesOf returns needles of which every match of re contains one, or nil if there are none worth looking for.
func needlesOf(re *syntax.Regexp) (best []needle) {
	consider := func(needles []needle) {
		if cost(needles) < cost(best) {
			best = needles
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		// U+FFFD also matches a bad byte; k and s have a third case, outside ASCII.
		for piece := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
			return r == utf8.RuneError || fold && (r >= utf8.RuneSelf || strings.ContainsRune("kKsS", r))
		}) {
			consider(newNeedles(piece, fold))
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			consider(needlesOf(sub))
		}
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			needles := needlesOf(sub)
			if needles == nil {
				return nil
			}
			all = append(all, needles...)
		}
		consider(all)
	default:
	}
	return best
}

// index returns where n first stands in text from the index from on, or len(text).
func (n *needle) index(text []byte, from int) int {
	for at := from + n.offset; at < len(text); at++ {
		i := bytes.IndexByte(text[at:], n.rare)
		if i < 0 {
			break
		}
		at += i
		if n.starts(text[at-n.offset:]) {
			return at - n.offset
		}
	}
	return len(text)
}

func (n *needle) starts(text []byte) bool {
	if len(text) < len(n.text) {
		return false
	}
	for i, want := range n.text {
		if b := text[i]; b != want && (!n.fold || b < 'A' || b > 'Z' || b+'a'-'A' != want) {
			return false
		}
	}
	return true
}

// matcher finds matching lines. It serves one goroutine.
type matcher struct {
	*automaton
	needles []needle
	// next is where each needle stands next in the text at hand.
	next []int
}

// nextNeedle returns where the first needle from the index from on stands, or len(text).
func (m *matcher) nextNeedle(text []byte, from int) int {
	for i := range m.needles {
		if m.next[i] < from {
			m.next[i] = m.needles[i].index(text, from)
		}
	}
	return slices.Min(m.next)
}
