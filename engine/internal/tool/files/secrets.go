package files

import "bulkhead/engine/internal/tool"

// secrets are the values that the engine masks in a result. It finds only whole ones, so no line may be cut inside one.
type secrets []string

func (s *session) secrets() secrets { return s.MaskedValues() }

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
	return text[:tool.OutsideSecrets(text, len(tool.Head(text, n)), ss)]
}
