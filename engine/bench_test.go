package engine

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/toolset"
	"bulkhead/fixtures/scripted"
)

// Each benchmark runs at a usual size and at ten times it.
func sizes(b *testing.B, usual int, run func(b *testing.B, l *lab, n int)) {
	b.Helper()
	for _, n := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { run(b, newLab(b), n) })
	}
}

// deafModel calls a tool a set number of times without decoding its requests, so that it adds no cost that grows.
type deafModel struct{ left, serial atomic.Int64 }

func (l *lab) deafModel() *deafModel {
	m := &deafModel{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		delta := `{"content":"done"}`
		if m.left.Add(-1) >= 0 {
			delta = fmt.Sprintf(`{"content":"Next.","tool_calls":[{"index":0,"id":"c%d","function":{"name":"ctx_echo","arguments":"{\"text\":\"%[1]d%s\"}"}}]}`,
				m.serial.Add(1), strings.Repeat(" word", 40))
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
	}))
	l.t.Cleanup(server.Close)
	l.must(l.SetRoute("test", Route{API: scripted.Chat, BaseURL: server.URL}))
	return m
}

func (m *deafModel) steps(l *lab, s *Session, n int) {
	m.left.Store(int64(n))
	if end, _ := l.turn(s); end.Reason != StopEndTurn {
		l.t.Fatal(end)
	}
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkSteps measures a session that already has n steps.
func BenchmarkSteps(b *testing.B) {
	sizes(b, 500, func(b *testing.B, l *lab, n int) {
		m, s := l.deafModel(), l.session(l.server("ctx", "alpha"))
		m.steps(l, s, n)
		b.Run("replay", func(b *testing.B) {
			for b.Loop() {
				for _, err := range l.History(l.ctx, s.ID(), 0) {
					l.must(err)
				}
			}
		})
		b.Run("one more", func(b *testing.B) {
			const steps = 20
			for b.Loop() {
				m.steps(l, s, steps)
				b.StopTimer()
				from, err := s.Prompt(l.ctx, Text("/undo"))
				l.must(err)
				l.until(s, from, EventTurnEnded)
				m.steps(l, s, 0) // encodes the history again
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
		})
		from, err := s.Prompt(l.ctx, Text("/compact"))
		l.must(err)
		l.until(s, from, EventTurnEnded)
		b.Run("resume after compaction", func(b *testing.B) {
			for b.Loop() {
				l.must(s.Close())
				s, err = l.Open(l.ctx, s.ID(), Attachment{})
				l.must(err)
				l.must(s.record.LoadHistory())
			}
		})
	})
}

// BenchmarkStoredSessions measures a new engine up to the first page of its list.
func BenchmarkStoredSessions(b *testing.B) {
	sizes(b, 1000, func(b *testing.B, l *lab, n int) {
		for range n {
			_, err := l.store.Create(store.Session{ID: newID(), Cwd: l.dir, State: []byte("{}")})
			l.must(err)
		}
		l.must(l.store.Close())
		for b.Loop() {
			e, err := New(Options{Environ: l.env})
			l.must(err)
			page, _, err := e.List(l.ctx, ListOptions{Cwd: l.dir})
			l.must(err)
			if len(page) != defaultPage {
				b.Fatal(len(page))
			}
			l.must(e.Close())
		}
	})
}

// BenchmarkOpenSessions opens n sessions and plays a turn in each.
func BenchmarkOpenSessions(b *testing.B) {
	sizes(b, 50, func(b *testing.B, l *lab, n int) {
		m := l.deafModel()
		m.steps(l, l.session(), 0)
		for b.Loop() {
			before, sessions := heap(), make([]*Session, n)
			for i := range sessions {
				sessions[i] = l.session()
				m.steps(l, sessions[i], 0)
			}
			b.ReportMetric((heap()-before)/float64(n), "B/session")
			l.must(closeAll(sessions))
		}
	})
}

// BenchmarkTools measures a session whose server lists n tools.
func BenchmarkTools(b *testing.B) {
	sizes(b, 100, func(b *testing.B, l *lab, n int) {
		m, s := l.deafModel(), l.session(l.server("ctx", "alpha", "-tools", fmt.Sprint(n)))
		m.steps(l, s, 0)
		b.Run("judge all", func(b *testing.B) {
			for b.Loop() {
				toolset.Build(s.views.Current(), builtinTools(s))
			}
		})
		b.Run("step", func(b *testing.B) { m.steps(l, s, b.N) })
	})
}

// BenchmarkToolOutput measures a turn with a call that gives n MiB.
func BenchmarkToolOutput(b *testing.B) {
	sizes(b, 1, func(b *testing.B, l *lab, n int) {
		l.must(os.WriteFile(l.dir+"/big", []byte(strings.Repeat("a line of output, 32 bytes long\n", n<<15)), 0o600))
		for name, call := range map[string]scripted.Reply{
			"mcp":  scripted.Call("ctx_big", fmt.Sprintf(`{"bytes":%d}`, n<<20)),
			"bash": scripted.Call("bash", `{"command":"cat big"}`),
		} {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					s := l.session(l.server("ctx", "alpha"))
					l.must(s.Configure(l.ctx, ConfigPatch{Mode: new("full-access")}))
					s.Tools(l.ctx)
					b.StartTimer()
					l.turn(s, call)
					b.StopTimer()
					l.must(l.Delete(l.ctx, s.ID()))
					b.StartTimer()
				}
			})
		}
	})
}
