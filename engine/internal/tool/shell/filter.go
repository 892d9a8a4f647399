package shell

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	// maxSecret is the longest secret that is sure to be masked when a flood of output is cut into pieces.
	maxSecret = 8 << 10
	// maxHeld is how much output is held back before it is cut, with or without a line end.
	maxHeld = 128 << 10
)

// filter turns a command's bytes into valid UTF-8 without terminal codes or secrets. The mask sees only whole pieces of
// text, so the filter holds output back and lets it go at places where no secret is likely to be cut in two.
type filter struct {
	mask  func(string) string
	state escapeState
	held  []byte
}

// escapeState is where we are in a terminal code.
type escapeState int

const (
	inText     escapeState = iota
	inEscape               // after ESC
	inSequence             // after ESC [, up to a final byte
	inString               // after ESC ] and its kind, up to BEL or ESC \
)

const esc = 0x1b

// add takes in more output, and returns what can be held no longer. Codes go first, since colour can split a secret.
func (f *filter) add(chunk []byte) string {
	for _, c := range chunk {
		switch {
		case c == esc:
			f.state = inEscape
		case c == '\n' || c == '\r' || c >= 0x80 && f.state != inString:
			// No code holds these, so a stray ESC swallows little.
			f.state = inText
			f.held = append(f.held, c)
		case f.state != inText:
			f.state = f.state.next(c)
		case c == 0:
			f.held = append(f.held, "␀"...)
		case c >= ' ' && c != 0x7f || c == '\t':
			f.held = append(f.held, c)
		}
	}
	if len(f.held) < maxHeld {
		return ""
	}
	return f.release(f.safeCut())
}

func (s escapeState) next(c byte) escapeState {
	switch {
	case s == inEscape && c == '[':
		return inSequence
	case s == inEscape && strings.IndexByte("]PX^_", c) >= 0:
		return inString
	case s == inEscape && c >= '0', s == inSequence && c >= '@', s == inString && c == '\a':
		return inText
	}
	return s
}

// safeCut returns a place, well before the end of what is held, that lies inside no secret.
func (f *filter) safeCut() int {
	cut := len(f.held) - maxSecret
	// Steps that grow get out of a long secret, and do not keep in time with one that repeats.
	for step := 1; cut > 2*maxSecret; cut, step = cut-step, 2*step+1 {
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(f.held[cut]); back++ {
			cut--
		}
		before, after := string(f.held[cut-maxSecret:cut]), string(f.held[cut:cut+maxSecret])
		if f.mask(before)+f.mask(after) == f.mask(before+after) {
			return cut
		}
	}
	return len(f.held) - maxSecret
}

// lines returns the whole lines that are held.
func (f *filter) lines() string { return f.release(bytes.LastIndexAny(f.held, "\r\n") + 1) }

// words returns all but an unfinished word, for a command that has paused within a line.
func (f *filter) words() string { return f.release(bytes.LastIndexAny(f.held, "\r\n\t ") + 1) }

// rest returns all that is held.
func (f *filter) rest() string {
	text := f.release(len(f.held))
	f.held = nil
	return text
}

func (f *filter) release(n int) string {
	if n == 0 {
		return ""
	}
	text := strings.ToValidUTF8(f.mask(string(f.held[:n])), "\uFFFD")
	f.held = f.held[:copy(f.held, f.held[n:])]
	return text
}

// overwrite keeps of each line what a terminal would show last, so that a progress bar is one line and not thousands.
func overwrite(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Join(lines, "\n")
}
