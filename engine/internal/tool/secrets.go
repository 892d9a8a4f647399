package tool

import "strings"

// MaskedValues returns the values that the engine masks in a result.
func (w *Workspace) MaskedValues() []string {
	if w.Secrets == nil {
		return nil
	}
	return w.Secrets()
}

// OutsideSecrets moves a cut in text back until it lies inside none of secrets, since a mask finds only whole ones.
func OutsideSecrets(text string, cut int, secrets []string) int {
	// Secrets can overlap, so that the start of one lies inside another.
	for moved := true; moved; {
		moved = false
		for _, secret := range secrets {
			from := min(max(cut-len(secret)+1, 0), cut)
			i := strings.Index(text[from:min(cut+len(secret), len(text))], secret)
			if i >= 0 && from+i < cut {
				cut = from + i
				moved = true
			}
		}
	}
	return cut
}
