package shell

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"bulkhead/engine/internal/tool"
)

const (
	// maxHeld is how much output is held back before it is cut, with or without a line end.
	maxHeld = 128 << 10
	// maxWordEnd is how many bytes at the end of a word are shown at once although a secret starts with them.
	// Otherwise, with a key that starts with "sk", "Running tests" would show as "Running test" until more output came.
	maxWordEnd = 2
)

// filter turns a command's bytes into valid UTF-8 without terminal codes or secrets. The mask sees only whole pieces of
// text, so the filter holds output back and lets it go at places where no secret is cut in two.
type filter struct {
	mask    func(string) string
	secrets func() []string
	state   escapeState
	held    []byte
	// shown counts the bytes at the start of held that were let go already, and are kept for the mask to see.
	shown int
	// inWord says that a letter or a digit came just before held.
	inWord bool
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

// add takes in more output. It returns text only once more than maxHeld is held back. Terminal codes are removed before
// masking, since a colour code can stand inside a secret.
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

// safeCut returns a place near the end of what is held that lies inside no character and no secret.
func (f *filter) safeCut() int {
	end := wholeRunes(f.held)
	// Where secrets overlap all the way back there is no such place, and holding on would take memory without bound.
	return cmp.Or(tool.SecretStart(string(f.held[:end]), f.secrets()), end)
}

// ready returns what is held, but for an end that may be the start of a character or of a secret.
func (f *filter) ready() string {
	end := wholeRunes(f.held)
	start := tool.SecretStart(string(f.held[:end]), f.secrets())
	text := f.release(start)
	pending := end - start
	if f.inWord && f.shown < pending && pending <= maxWordEnd {
		text += strings.ToValidUTF8(string(f.held[f.shown:pending]), "\uFFFD")
		f.shown = pending
	}
	return text
}

// wholeRunes returns the length of data without a last character that is incomplete.
func wholeRunes(data []byte) int {
	for i := max(len(data)-utf8.UTFMax+1, 0); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			return i
		}
	}
	return len(data)
}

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
	text := f.mask(string(f.held[:n]))
	shown := min(f.shown, n)
	text = strings.TrimPrefix(text, string(f.held[:shown]))
	last, _ := utf8.DecodeLastRune(f.held[:n])
	f.inWord = unicode.IsLetter(last) || unicode.IsDigit(last)
	f.shown -= shown
	f.held = f.held[:copy(f.held, f.held[n:])]
	return strings.ToValidUTF8(text, "\uFFFD")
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
