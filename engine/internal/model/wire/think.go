package wire

import "strings"

const openTag, closeTag = "<think>", "</think>"

// thinkTags separates the thoughts that some models put in tags at the start of their text. A tag may arrive in
// pieces. One that comes after other text is just text.
type thinkTags struct {
	write func(thought bool, text string)
	state tagState
	// held may turn out to be part of a tag.
	held string
}

type tagState int

const (
	beforeText tagState = iota
	inThought
	afterThought
	inText
)

func (t *thinkTags) add(text string) {
	text, t.held = t.held+text, ""
	if t.state == beforeText {
		start := strings.TrimLeft(text, " \t\r\n")
		if rest, ok := strings.CutPrefix(start, openTag); ok {
			t.state, text = inThought, rest
		} else if strings.HasPrefix(openTag, start) {
			t.held = text
			return
		} else {
			t.state = inText
		}
	}
	if t.state == inThought {
		thought, rest, closed := strings.Cut(text, closeTag)
		if !closed {
			if i := strings.LastIndexByte(text, '<'); i >= 0 && strings.HasPrefix(closeTag, text[i:]) {
				thought, t.held = text[:i], text[i:]
			}
			t.write(true, thought)
			return
		}
		t.write(true, thought)
		t.state, text = afterThought, rest
	}
	if t.state == afterThought {
		text = strings.TrimLeft(text, "\r\n")
		if text == "" {
			return
		}
		t.state = inText
	}
	t.write(false, text)
}

// flush writes what was held for a tag that never came.
func (t *thinkTags) flush() {
	if strings.TrimSpace(t.held) != "" {
		t.write(t.state == inThought, t.held)
	}
	t.held = ""
}
