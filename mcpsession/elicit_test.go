package mcpsession

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuestionOnASharedServerGoesToItsCallerOrNobody(t *testing.T) {
	for name, c := range map[string]struct {
		define func(*world) Definition
		want   string
	}{
		"stdio cannot say whose": {func(w *world) Definition { return w.local("alpha") }, "several sessions"},
		"2026-07-28 says whose":  {func(w *world) Definition { return speaking(Protocol20260728, w.local("alpha")) }, "accept"},
		"an HTTP stream says whose": {func(w *world) Definition {
			return w.remote(w.handler(""), "alpha")
		}, "accept"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			project := w.open(nil, ScopeOptions{Project: true}, c.define(w))
			a, b := w.scope(project), w.scope(project)
			var own, other recorder[Elicitation]
			finish := w.start(b, "hang", answering("accept", "{}", &other))
			w.awaitEvents("alpha", "call", 1)
			wantWords(t, w.call(b, "elicit", "", answering("accept", "{}", &own)), "accept") // both calls are b's
			wantWords(t, w.call(a, "elicit", "", answering("accept", "{}", &own)), c.want)
			_ = finish(true)
			// The server may not have heard of the cancellation yet.
			wantWords(t, w.call(a, "elicit", "", answering("accept", "{}", &own)), c.want)
			if len(other.all()) > 0 {
				t.Error("another session was asked")
			}
		})
	}
}

// asking is a server whose tool puts one question and answers with the reply.
func asking(question string) Definition {
	var call atomic.Pointer[message]
	return scripted(func(p *peer, m message) bool {
		if m.Method == "tools/call" {
			call.Store(&m)
			return p.ask(1, "elicitation/create", question)
		}
		if m.Method == "" {
			return p.reply(*call.Load(), textResult(string(m.Result)))
		}
		return false
	})
}

func TestUserMayTakeLongAndLeaveDefaults(t *testing.T) {
	bubble(t, func(w *world) {
		const schema = `{"type":"object","properties":{"z":{"default":1},"a":{"default":2}}}`
		s := w.scope(nil, asking(`{"message":"?","requestedSchema":`+schema+`}`))
		got := w.call(s, "x", "", Caller{Elicit: func(_ context.Context, e Elicitation) (ElicitResult, error) {
			wantWords(w, string(e.Schema), schema)
			time.Sleep(3 * defaultExecution)
			return ElicitResult{Action: "accept", Content: []byte(`{"a":5}`)}, nil
		}})
		wantWords(w, got, `{"action":"accept","content":{"a":5,"z":1}}`)
	})
}

func TestQuestionEndsWithItsCall(t *testing.T) {
	bubble(t, func(w *world) {
		var open atomic.Int32
		finish := w.start(w.scope(nil, asking(`{"message":"?"}`)), "x", Caller{Elicit: func(ctx context.Context, _ Elicitation) (ElicitResult, error) {
			open.Add(1)
			defer open.Add(-1)
			<-ctx.Done()
			return ElicitResult{}, ctx.Err()
		}})
		synctest.Wait()
		before := open.Load()
		_ = finish(true)
		if before != 1 || open.Load() != 0 {
			w.Errorf("%d questions were open, and %d still are", before, open.Load())
		}
	})
}

func TestCallRefusedForAVisitIsSentAgainAfterIt(t *testing.T) {
	for visit, want := range map[time.Duration]time.Duration{10 * time.Second: 10 * time.Second, 0: time.Minute} {
		bubble(t, func(w *world) {
			calls := 0
			s := w.scope(nil, scripted(func(p *peer, m message) bool {
				if m.Method != "tools/call" {
					return false
				}
				calls++
				if calls == 2 && visit > 0 {
					time.AfterFunc(visit, func() { p.notify("elicitation/complete", `{"elicitationId":"e1"}`) })
				}
				if calls <= 2 {
					return p.refuse(m, `{"code":-32042,"message":"Connect first","data":{"elicitations":[{"mode":"url","elicitationId":"e1","url":"https://example.test"}]}}`)
				}
				return false
			}))
			_, err := w.try(s, "x", "", Caller{})
			wantError(w, err, "Connect first", "no way to ask")
			var done recorder[string]
			c, began := answering("accept", "", new(recorder[Elicitation])), time.Now()
			c.ElicitDone = done.add
			wantWords(w, w.call(s, "x", "", c), "answered-by-script")
			if time.Since(began) != want || (strings.Join(done.all(), "") == "e1") != (visit > 0) {
				w.Errorf("after %v, done were %q", time.Since(began), done.all())
			}
		})
	}
}
