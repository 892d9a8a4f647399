package tool

import (
	"bytes"
	"strings"

	"bulkhead/internal/textfmt"
)

// MaskedValues returns the values that the engine masks in a result.
func (w *Workspace) MaskedValues() []string {
	if w.Secrets == nil {
		return nil
	}
	return w.Secrets()
}

// Mask hides the workspace's secrets. The engine masks every result, but finds only whole secrets, so a tool calls
// this before it cuts or rewrites text.
func (w *Workspace) Mask(text string) string { return textfmt.Mask(text, w.MaskedValues()) }

// MaskData is Mask for an attachment. One that is not text stays as it is.
func (w *Workspace) MaskData(data []byte) []byte {
	if len(data) == 0 || bytes.IndexByte(data, 0) >= 0 {
		return data
	}
	return []byte(w.Mask(string(data)))
}

// SecretStart returns the index at which the end of text may be the start of one of secrets, or else the length of
// text.
func SecretStart(text string, secrets []string) int {
	start := len(text)
	for _, secret := range secrets {
		for i := max(len(text)-len(secret)+1, 0); i < start; i++ {
			if strings.HasPrefix(secret, text[i:]) {
				start = i
			}
		}
	}
	// The end of a whole secret can look like the start of another, and must not be parted from the rest.
	return OutsideSecrets(text, start, secrets)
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
