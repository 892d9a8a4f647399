package files

import (
	"strings"

	"bulkhead/engine/internal/tool"
)

// secrets are the values that the engine masks in a result. It finds only whole ones, so no line may be cut inside one.
type secrets []string

func (s *session) secrets() secrets {
	if s.Secrets == nil {
		return nil
	}
	return s.Secrets()
}

// longest returns how many bytes past a cut head needs to see.
func (ss secrets) longest() int {
	n := 0
	for _, secret := range ss {
		n = max(n, len(secret))
	}
	return n
}

// head returns at most n bytes from the start of text, and stops before a secret that does not fit.
func (ss secrets) head(text string, n int) string {
	cut := len(tool.Head(text, n))
	// Secrets can overlap, so that the start of one lies inside another.
	for moved := true; moved; {
		moved = false
		for _, secret := range ss {
			from := min(max(cut-len(secret)+1, 0), cut)
			i := strings.Index(text[from:min(cut+len(secret), len(text))], secret)
			if i >= 0 && from+i < cut {
				cut = from + i
				moved = true
			}
		}
	}
	return text[:cut]
}
