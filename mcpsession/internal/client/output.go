package client

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"bulkhead/internal/textfmt"
)

const (
	tailLines = 8 // of output, shown with an error
	// A line is kept longer than it is shown, so that a secret that starts in the
	// part shown is still whole when it is masked. No more arrives of a line of stderr.
	keptBytes  = 4096
	shownBytes = 300
	// logBudget is how many of a server's lines reach our log in a minute.
	logBudget = 200
)

// Output collects what a server prints and logs.
type Output struct {
	logger *zap.Logger
	mask   func(string) string

	mu     sync.Mutex // guards the rest
	tail   [tailLines][]byte
	lines  int
	minute time.Time
	logged int
}

// NewOutput returns an Output that passes all text through mask.
func NewOutput(logger *zap.Logger, mask func(string) string) *Output {
	return &Output{logger: logger, mask: mask}
}

func (o *Output) add(line []byte) {
	line = bytes.TrimSpace(textfmt.WholeWords(line, keptBytes))
	if len(line) == 0 {
		return
	}
	o.mu.Lock()
	slot := &o.tail[o.lines%tailLines]
	*slot = append((*slot)[:0], line...)
	o.lines++
	o.mu.Unlock()
	o.log("output", line)
}

func (o *Output) log(level string, text []byte) {
	o.mu.Lock()
	if o.logged >= logBudget && time.Since(o.minute) > time.Minute {
		o.logged = 0
	}
	o.logged++
	if o.logged == 1 {
		o.minute = time.Now()
	}
	logged := o.logged
	o.mu.Unlock()
	if logged > logBudget {
		return
	}
	o.logger.Info("MCP server said", zap.String("kind", o.show([]byte(level))), zap.String("text", o.show(text)))
	if logged == logBudget {
		o.logger.Warn("MCP server says too much; the rest of this minute is not logged")
	}
}

func (o *Output) show(text []byte) string {
	// Colours go before the mask, since they can split a secret.
	plain := Clip(string(textfmt.WholeWords(text, keptBytes)), keptBytes)
	return Clip(o.mask(plain), shownBytes)
}

// Tail returns the last lines printed, masked.
func (o *Output) Tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var shown []string
	for i := max(0, o.lines-tailLines); i < o.lines; i++ {
		shown = append(shown, o.show(o.tail[i%tailLines]))
	}
	return strings.Join(shown, "\n")
}

// Clip makes a server's text fit to show: at most limit bytes of it, valid, and
// without the control characters that would drive a terminal.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	var b strings.Builder
	for text = strings.ToValidUTF8(text, ""); text != ""; {
		c := text[0]
		text = text[1:]
		switch {
		case c == 0x1b && strings.HasPrefix(text, "["): // a colour or the like, up to its final letter
			text = strings.TrimLeft(text[1:], "0123456789;?")
			if text != "" && text[0] >= '@' && text[0] <= '~' {
				text = text[1:]
			}
		case c >= ' ' && c != 0x7f || c == '\n' || c == '\t':
			b.WriteByte(c)
		}
	}
	return b.String()
}
