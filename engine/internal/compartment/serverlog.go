package compartment

import (
	"slices"
	"sync"

	"bulkhead/internal/rule"
)

// serverLog is what is known of the compartments of one server's identity. It outlasts each start of the server.
type serverLog struct {
	refusals refusals

	mu       sync.Mutex // guards all below
	watches  []*watch   // of the starts that are running
	warnings []string
}

func (h *Host) logOf(identity string) *serverLog {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.servers[identity] == nil {
		h.servers[identity] = &serverLog{}
	}
	return h.servers[identity]
}

// knownLog returns nil for a server that has not been confined.
func (h *Host) knownLog(identity string) *serverLog {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.servers[identity]
}

func (l *serverLog) started(w *watch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watches = append(l.watches, w)
}

func (l *serverLog) ended(w *watch) {
	l.check(w)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watches = slices.DeleteFunc(l.watches, func(other *watch) bool { return other == w })
}

func (l *serverLog) check(w *watch) {
	for _, change := range w.changes() {
		l.warn("while it ran, " + change + " If that was not you, look at it, since programs outside may act on it.")
	}
}

func (l *serverLog) warn(warning string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.warnings, warning) && len(l.warnings) < maxRefusals {
		l.warnings = append(l.warnings, warning)
	}
}

// RefusedTo returns the rule that would allow each thing that the server of that identity was refused lately, and whether it
// has been confined.
func (h *Host) RefusedTo(identity string) (refused []rule.Rule, confined bool) {
	l := h.knownLog(identity)
	if l == nil {
		return nil, false
	}
	return l.refusals.list(), true
}

// Warnings looks at the guarded files, and returns all that the compartments of a server have been unable to prevent.
func (h *Host) Warnings(identity string) []string {
	l := h.knownLog(identity)
	if l == nil {
		return nil
	}
	l.mu.Lock()
	watches := slices.Clone(l.watches)
	l.mu.Unlock()
	for _, w := range watches {
		l.check(w)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}
