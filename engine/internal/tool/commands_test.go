package tool

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCommandsRememberTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Commands
		start := time.Now()
		for range maxSpans + 1 {
			ended := c.Begin()
			time.Sleep(time.Second)
			ended()
			time.Sleep(time.Second)
		}
		for at, want := range map[int]bool{500: false, 2000: true, 2500: true, 3500: false} {
			if got := c.RanAt(start.Add(time.Duration(at) * time.Millisecond)); got != want {
				t.Errorf("after %d ms: %v", at, got)
			}
		}
	})
}
