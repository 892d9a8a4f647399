package textcall

import (
	"strings"
	"testing"
)

// Nearly every reply that ends a turn is prose, and the turn's end waits for this.
func BenchmarkProse(b *testing.B) {
	text := strings.Repeat("Some words of an answer, with no call in them. ", 1200)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Find(text, nil, func(string) bool { return false })
	}
}
