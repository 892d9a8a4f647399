package wire

import (
	"strings"
	"testing"
)

// How a text is cut into chunks makes no difference, and one that opens with no tag is left alone.
func FuzzThinkTags(f *testing.F) {
	for _, text := range []string{"<think>a<b</think>\n\nc", " <thin", "x<think>y</think>", "<think></thi", "\n"} {
		f.Add(text, uint8(0))
	}
	split := func(text string, size int) (thought, said string) {
		tags := thinkTags{write: func(isThought bool, piece string) {
			if isThought {
				thought += piece
			} else {
				said += piece
			}
		}}
		for ; text != ""; text = text[min(size, len(text)):] {
			tags.add(text[:min(size, len(text))])
		}
		tags.flush()
		return thought, said
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		thought, said := split(text, len(text))
		if gotThought, gotSaid := split(text, int(size)+1); gotThought != thought || gotSaid != said {
			t.Errorf("in chunks %q and %q, whole %q and %q", gotThought, gotSaid, thought, said)
		}
		if !strings.Contains(text, openTag) && strings.TrimSpace(text) != "" && said != text {
			t.Errorf("%q became %q", text, said)
		}
	})
}
