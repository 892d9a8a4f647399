package mcpsession

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// newest is a scripted server of revision 2026-07-28.
func newest(announces bool, handle script) Definition {
	return speaking(Protocol20260728, scripted(func(p *peer, m message) bool {
		if handled := handle(p, m); handled {
			return true
		}
		if m.Method == "server/discover" {
			return p.reply(m, fmt.Sprintf(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":%t}}}`, announces))
		}
		if m.Method == "subscriptions/listen" {
			return p.notify("subscriptions/acknowledged", `{"notifications":{"toolsListChanged":true}}`)
		}
		return false
	}))
}

func TestExpiredListIsFetchedAtTheNextTurn(t *testing.T) {
	for _, c := range []struct {
		name           string
		old, announces bool
		ttl            string
		fresh          time.Duration // 0 for ever
	}{
		{name: "a minute", ttl: "60000", fresh: time.Minute},
		{name: "a minute, announced", ttl: "60000", announces: true, fresh: time.Minute},
		{name: "none", ttl: "0", fresh: 10 * time.Second},
		{name: "negative", ttl: "-1e30", fresh: 10 * time.Second},
		{name: "none, announced", ttl: "0", announces: true},
		{name: "huge", ttl: "1e30"},
		{name: "an older revision", ttl: "0", old: true},
	} {
		bubble(t, func(w *world) {
			var lists atomic.Int32
			list := func(p *peer, m message) bool {
				if m.Method == "tools/list" {
					return p.reply(m, fmt.Sprintf(`{"tools":[{"name":"v%d"}],"ttlMs":%s}`, lists.Add(1), c.ttl))
				}
				return false
			}
			def := newest(c.announces, list)
			if c.old {
				def = scripted(list)
			}
			s, want := w.scope(nil, def), "v1"
			if c.fresh > 0 {
				want = "v2"
				time.Sleep(c.fresh - 1)
				s.Settle(w.ctx)
			}
			time.Sleep(time.Hour)
			w.wantWho(s, "script")
			if lists.Load() != 1 {
				w.Errorf("%s: it was listed early, by a timer or by a call", c.name)
			}
			s.Settle(w.ctx)
			if !hasTool(want)(info(s)) {
				w.Errorf("%s: the turn has %v", c.name, toolNames(info(s)))
			}
		})
	}
}

func TestFailedListingIsRepeatedAtTheNextTurn(t *testing.T) {
	bubble(t, func(w *world) {
		var lists atomic.Int32
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "tools/call" {
				p.notify("tools/list_changed", "{}")
			}
			if m.Method == "tools/list" {
				if n := lists.Add(1); n == 2 {
					return p.refuse(m, `{"code":1,"message":"busy"}`)
				}
			}
			return false
		}))
		w.wantWho(s, "script")
		wantWords(w, strings.Join(info(s).Warnings, ""), "busy")
		time.Sleep(time.Minute)
		s.Settle(w.ctx)
		if info(s).Warnings != nil {
			w.Errorf("the warnings are still %q", info(s).Warnings)
		}
	})
}

func TestEmptyCursor(t *testing.T) {
	const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
	for second, want := range map[string][]string{
		`{"tools":[{"name":"b"}]}`: {"a", "b"},
		first:                      {"a"}, // it meant the end, and starts over
		"":                         {"a"}, // it meant the end, and refuses
	} {
		bubble(t, func(w *world) {
			pages := 0
			got := info(w.scope(nil, newest(false, func(p *peer, m message) bool {
				if m.Method != "tools/list" {
					return false
				}
				pages++
				if pages == 1 {
					return p.reply(m, first)
				}
				if second != "" {
					return p.reply(m, second)
				}
				return p.refuse(m, `{"code":-32602,"message":"bad cursor"}`)
			})))
			if !slices.Equal(toolNames(got), want) || got.Warnings != nil {
				w.Errorf("%s: got %v and %q", second, toolNames(got), got.Warnings)
			}
		})
	}
}

func TestEmptyParamsAreSent(t *testing.T) {
	bubble(t, func(w *world) {
		sent := map[string][]string{}
		s := w.scope(nil, newest(true, func(p *peer, m message) bool {
			sent[m.Method] = append(sent[m.Method], string(m.Raw))
			first := len(sent[m.Method]) == 1
			switch {
			case m.Method == "tools/list" && first:
				return p.reply(m, `{"tools":[],"nextCursor":""}`)
			case m.Method == "tools/call" && first:
				return p.reply(m, `{"resultType":"input_required","requestState":"","inputRequests":{"q":{"method":"elicitation/create","params":{}}}}`)
			case m.Method == "prompts/get":
				return p.reply(m, `{"messages":[]}`)
			}
			return false
		}))
		const args = `{"z":9007199254740993,"a":"<b>"}`
		w.call(s, "x", args, answering("accept", "{}", new(recorder[Elicitation])))
		_, err := s.GetPrompt(w.ctx, "ctx", "x", nil, Caller{})
		w.must(err)
		wantWords(w, sent["tools/list"][1], `"cursor":""`)
		wantWords(w, sent["tools/call"][1], args, `"requestState":""`, `"inputResponses":{"q":{"action":"accept","content":{}}}`)
		wantWords(w, sent["prompts/get"][0], `"arguments":{}`)
		wantWords(w, sent["subscriptions/listen"][0], `"toolsListChanged":true`, `protocolVersion":"2026-07-28"`, "clientCapabilities")
	})
}

func TestSubscriptionThatTheServerCancelsIsRenewed(t *testing.T) {
	bubble(t, func(w *world) {
		var subscriptions atomic.Int32
		w.scope(nil, newest(true, func(p *peer, m message) bool {
			if m.Method == "subscriptions/listen" {
				if n := subscriptions.Add(1); n == 1 {
					return p.notify("cancelled", `{"requestId":`+string(m.ID)+`}`)
				}
			}
			return false
		}))
		time.Sleep(time.Minute)
		if subscriptions.Load() != 2 {
			w.Errorf("%d subscriptions", subscriptions.Load())
		}
	})
}

func TestOddAnswerFailsItsCallAtOnceAndOnlyOnce(t *testing.T) {
	for answer, words := range map[string]string{
		`"error":"out of coffee"`:                                     "out of coffee",
		`"error":{"code":"E_DISK","message":"disk full"}`:             "disk full",
		`"error":{"code":-32603,"message":"Internal","data":"no db"}`: "no db",
		`"result":{"resultType":"task","taskId":"1"}`:                 `unknown kind "task"`,
		// Only over HTTP does this code mean that the call was not made.
		`"error":{"code":-32020,"message":"paid, but not shipped"}`: "not shipped",
	} {
		bubble(t, func(w *world) {
			calls, began := 0, time.Now()
			s := w.scope(nil, newest(false, func(p *peer, m message) bool {
				if m.Method == "tools/call" {
					calls++
					p.say(`{"jsonrpc":"2.0","id":` + string(m.ID) + `,` + answer + `}`)
				}
				return m.Method == "tools/call"
			}))
			_, err := w.try(s, "x", "", Caller{})
			if err == nil || !strings.Contains(err.Error(), words) || calls != 1 || time.Since(began) > 0 {
				w.Errorf("%s: %v, after %d calls and %v", answer, err, calls, time.Since(began))
			}
		})
	}
}

func TestCloseDoesNotWaitForASubscription(t *testing.T) {
	bubble(t, func(w *world) {
		s, began := w.scope(nil), time.Now()
		w.must(s.Attach([]Definition{newest(true, func(_ *peer, m message) bool { return m.Method == "subscriptions/listen" })}))
		synctest.Wait()
		s.Close()
		if time.Since(began) > 0 {
			w.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestFoldersThatChangeDuringTheStartAreAnnounced(t *testing.T) {
	bubble(t, func(w *world) {
		var told atomic.Bool
		s := w.scope(nil)
		w.attach(s, scripted(func(_ *peer, m message) bool {
			switch m.Method {
			case "tools/list":
				s.SetRoots([]string{"more"})
			case "notifications/roots/list_changed":
				told.Store(true)
			}
			return false
		}))
		synctest.Wait()
		if !told.Load() {
			w.Error("the server keeps the old folders")
		}
	})
}

func TestCredentialInASchemaIsHidden(t *testing.T) {
	bubble(t, func(w *world) {
		def := listingOf(`{"name":"a","inputSchema":{"type":"object","properties":{"key":{"default":"Open-Sesame"}}}},
			{"name":"b","inputSchema":{"type":"object","properties":{"pin":{"default":123456789012}}}}`)
		def.Secrets = []string{"Open-Sesame", "123456789012"}
		got := info(w.scope(nil, def))
		if len(got.Tools) != 1 || !json.Valid(got.Tools[0].InputSchema) || strings.Contains(string(got.Tools[0].InputSchema), "Sesame") {
			w.Fatalf("got %d tools, the first with %s", len(got.Tools), got.Tools[0].InputSchema)
		}
		wantWords(w, strings.Join(got.Warnings, ""), "credential")
	})
}
