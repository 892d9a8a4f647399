// Package repeat notices a model that repeats itself: text that it says again after a retry, and the same calls step
// after step.
package repeat

import "strings"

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
