package window

import (
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
)

func TestInputAndOutputFitTheWindowTogether(t *testing.T) {
	info := model.Info{ContextWindow: 40_000, MaxOutput: 16_000}
	for used, want := range map[int]int{1000: 0, 22_000: 0, 30_000: 8000, 39_000: minOutput} {
		if got := MaxOutput(info, used); got != want {
			t.Errorf("with %d tokens used, the limit is %d, want %d", used, got, want)
		}
	}
	long := strings.Repeat("x", bytesOf(33_000))
	if got := SideRequest(info, "", long).MaxOutput; got+TextTokens(long) > info.ContextWindow {
		t.Errorf("a side request of %d tokens asks for %d more", TextTokens(long), got)
	}
}
