package wire

import "strings"

const openTag, closeTag = "<think>", "</think>"

// ThinkTags separates the thoughts that some models put in tags at the start of their text. A tag may arrive in
// pieces. One that comes after other text is just text.
type ThinkTags struct {
	Write func(thought bool, text string)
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

// Add takes the next piece of text.
func (t *ThinkTags) Add(text string) {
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
			t.Write(true, thought)
			return
		}
		t.Write(true, thought)
		t.state, text = afterThought, rest
	}
	if t.state == afterThought {
		if text = strings.TrimLeft(text, "\r\n"); text == "" {
			return
		}
		t.state = inText
	}
	t.Write(false, text)
}

// Flush writes what was held for a tag that never came.
func (t *ThinkTags) Flush() {
	if strings.TrimSpace(t.held) != "" {
		t.Write(t.state == inThought, t.held)
	}
	t.held = ""
}
