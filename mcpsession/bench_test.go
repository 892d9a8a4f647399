package mcpsession

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
)

func toolsJSON(n int) string {
	tools := make([]string, n)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"tool_%d","description":"Does one thing, and explains it in a sentence of the usual length.",`+
			`"inputSchema":{"type":"object","properties":{"path":{"type":"string","description":"Where."},"limit":{"type":"integer"}},"required":["path"]}}`, i)
	}
	return strings.Join(tools, ",")
}

func atEachSize(b *testing.B, run func(b *testing.B, w *world, def Definition, last string)) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n, "_tools"), func(b *testing.B) {
			b.ReportAllocs()
			run(b, newWorld(b), listingOf(toolsJSON(n)), fmt.Sprint("tool_", n-1))
		})
	}
}

// The server of these two is in memory, so they measure little but this package.
func BenchmarkConnect(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *world, def Definition, _ string) {
		for b.Loop() {
			s := w.scope(nil, def)
			w.wantStatus(s, Connected)
			s.Close()
		}
	})
}

func BenchmarkCall(b *testing.B) {
	atEachSize(b, func(b *testing.B, w *world, def Definition, last string) {
		s := w.scope(nil, def)
		for b.Loop() {
			if _, err := s.CallTool(w.ctx, "ctx", last, nil, Caller{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkCallOverStdio(b *testing.B) {
	w := newWorld(b)
	s := w.scope(nil, badServer()) // it behaves until it is told not to
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.CallTool(w.ctx, "ctx", "whoami", nil, Caller{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCallOverHTTP(b *testing.B) {
	for name, c := range map[string]struct {
		media, format string
		size          int
	}{
		"json":       {"application/json", "%s", 100},
		"events":     {"text/event-stream", "data: %s\n\n", 100},
		"json_4MB":   {"application/json", "%s", 4e6},
		"events_4MB": {"text/event-stream", "data: %s\n\n", 4e6},
	} {
		b.Run(name, func(b *testing.B) {
			w, result := newWorld(b), textResult(strings.Repeat("x", c.size))
			s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, _ *http.Request, m message) bool {
				if m.Method != "tools/call" {
					return false
				}
				return respond(rw, http.StatusOK, c.media, fmt.Sprintf(c.format, resultOf(m, result)))
			}))
			b.ReportAllocs()
			for b.Loop() {
				w.call(s, "whoami", "", Caller{})
			}
		})
	}
}

// BenchmarkSessions reports the heap and stacks that a scope with a stdio server holds.
func BenchmarkSessions(b *testing.B) {
	held := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only demotes what pools hold
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b)
			w.wantWho(w.scope(nil, badServer()), "script") // pays for what is made once
			for b.Loop() {
				parent, before := w.scope(nil), held()
				for range n {
					w.wantWho(w.scope(parent, badServer()), "script")
				}
				b.ReportMetric((held()-before)/float64(n), "B/session")
				parent.Close()
			}
		})
	}
}
