package mcpsession

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// crowd is a million empty objects: 3 MB, and far more once decoded.
func crowd() string { return strings.Repeat("{},", 1_000_000) + "{}" }

func misbehave(how string) func(*world) {
	return func(w *world) {
		s := w.scope(nil, badServer())
		_, _ = w.try(s, how, "", Caller{}) // other tests judge the answer
		w.wantWho(s, "script")
	}
}

func TestBadServerCostsBoundedMemory(t *testing.T) {
	for name, c := range map[string]struct {
		mib  uint64
		play func(*world)
	}{
		"long_line":   {64, misbehave("100 MB")},
		"stderr":      {16, misbehave("20 MB of stderr")},
		"stderr_line": {16, misbehave("20 MB of stderr in one line")},
		"stdout":      {16, misbehave("20 MB of stdout")},
		"endless_pages": {96, func(w *world) {
			pages, padding := 0, strings.Repeat("x", 1<<18)
			s := w.scope(nil, scripted(func(p *peer, m message) bool {
				pages++
				if m.Method == "tools/list" {
					return p.reply(m, fmt.Sprintf(`{"tools":[{"name":"t%d","description":"%s"}],"nextCursor":"%[1]d"}`, pages, padding))
				}
				return false
			}))
			wantWords(w, strings.Join(info(s).Warnings, ""), "larger than 16 MiB")
		}},
		"crowded_page": {64, func(w *world) {
			wantWords(w, strings.Join(info(w.scope(nil, listingOf(crowd()))).Warnings, ""), "more than 10000 entries")
		}},
		"crowded_result": {64, func(w *world) {
			s := w.scope(nil, scripted(func(p *peer, m message) bool {
				if m.Method == "tools/call" {
					return p.reply(m, `{"content":[`+crowd()+`]}`)
				}
				return false
			}))
			if text := w.call(s, "x", "", Caller{}); !strings.HasSuffix(text, "the rest are left out.]") {
				w.Error("the cut is not mentioned")
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if inOwnProcess(t) {
				c.play(newWorld(t))
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				// HeapSys never shrinks, so it is the peak.
				t.Logf("%d MiB", stats.HeapSys>>20)
				if stats.HeapSys > c.mib<<20 {
					t.Errorf("the heap grew past %d MiB", c.mib)
				}
			}
		})
	}
}

// inOwnProcess reports true in a process that runs this test alone. In any other
// it starts one, and passes on its verdict.
func inOwnProcess(t *testing.T) bool {
	const alone = "MCPSESSION_TEST_ALONE"
	if os.Getenv(alone) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	// A collector that stops the world makes the peak the same on a busy machine.
	cmd.Env = append(os.Environ(), alone+"=1", "GOGC=50", "GODEBUG=gcstoptheworld=1", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("it did not pass: %v", err)
	}
	return false
}
