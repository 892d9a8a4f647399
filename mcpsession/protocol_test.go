package mcpsession

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bulkhead/fixtures/identity"
)

// handler is the identity server over Streamable HTTP.
func (w *world) handler(protocol string) http.Handler {
	h := identity.Handler(identity.Options{Identity: "alpha", Journal: w.journal, Protocol: protocol})
	w.Cleanup(func() { _ = h.(io.Closer).Close() })
	return h
}

// remote is a server named "ctx" behind handler.
func (w *world) remote(handler http.Handler, who string) Definition {
	server := httptest.NewServer(handler)
	w.Cleanup(func() { w.Close(); server.Close() })
	return Definition{Name: "ctx", Transport: HTTP, URL: server.URL, Headers: map[string]string{"Authorization": "Bearer " + who}}
}

func with(def Definition, change func(*Definition)) Definition {
	change(&def)
	return def
}

func speaking(protocol string, def Definition) Definition {
	def.Protocol = protocol
	return def
}

func TestEveryFeatureOverEveryTransport(t *testing.T) {
	web := func(w *world, protocol string) Definition {
		return w.remote(w.handler(protocol), "alpha")
	}
	older := func(w *world) Definition {
		return w.remote(identity.SSEHandler(identity.Options{Journal: w.journal}), "alpha")
	}
	const newest = Protocol20260728
	for name, define := range map[string]func(*world) Definition{
		"stdio":                   func(w *world) Definition { return w.local("alpha") },
		"stdio 2024-11-05":        func(w *world) Definition { return w.local("alpha", "-protocol", "2024-11-05") },
		"stdio newest":            func(w *world) Definition { return speaking(newest, w.local("alpha")) },
		"stdio default, new only": func(w *world) Definition { return w.local("alpha", "-protocol", newest) },
		"stdio auto, old only":    func(w *world) Definition { return speaking(ProtocolAuto, w.local("alpha", "-protocol", "2025-11-25")) },
		"http":                    func(w *world) Definition { return web(w, "") },
		"http newest":             func(w *world) Definition { return speaking(newest, web(w, newest)) },
		"http default, new only":  func(w *world) Definition { return web(w, newest) },
		"http auto, old only":     func(w *world) Definition { return speaking(ProtocolAuto, web(w, "2025-11-25")) },
		"sse":                     func(w *world) Definition { return with(older(w), func(d *Definition) { d.Transport = SSE }) },
		"sse as a fallback":       older,
		"sse as a fallback, auto": func(w *world) Definition { return speaking(ProtocolAuto, older(w)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.scope(nil, define(w))
			w.checkCatalog(s)
			w.checkResults(s)
			w.checkConversation(s)
			w.wantEvents("alpha", "list", 1)
			w.call(s, "grow", "", Caller{})
			w.awaitInfo(s, func(i ServerInfo) bool { return hasTool("sprouted")(i) && len(i.Prompts) == 2 && len(i.Resources) == 4 })
		})
	}
}

func (w *world) checkCatalog(s *Scope) {
	got := w.wantStatus(s, Connected)
	if got.Instructions != "Instructions of alpha." || len(got.Prompts) != 1 || !got.Prompts[0].Arguments[0].Required ||
		!got.HasResources || len(got.Resources) != 3 || got.Templates[0].URITemplate != "identity://echo/{text}" || got.Warnings != nil {
		w.Errorf("the catalog is %+v", got)
	}
	for _, tool := range got.Tools {
		if tool.ReadOnly != (tool.Name == "whoami") || tool.AppOnly != (tool.Name == "app_only") || tool.AppOnly != strings.Contains(string(tool.Meta), "ui://") {
			w.Errorf("the tool is %+v", tool)
		}
	}
}

func (w *world) checkResults(s *Scope) {
	w.wantWho(s, "alpha")
	media, err := s.CallTool(w.ctx, "ctx", "media", nil, Caller{})
	w.must(err)
	if c := media.Content; len(c) != 5 || c[1].MIME != "image/png" || string(c[2].Data) != "RIFF" || c[3].Text != "A note." || c[4].URI != "identity://self" {
		w.Errorf("media is %+v", c)
	}
	structured, err := s.CallTool(w.ctx, "ctx", "structured", nil, Caller{})
	w.must(err)
	wantWords(w, string(structured.Structured), `"count":3`)
	wantWords(w, string(structured.Raw), "meta-of-alpha")
	if failed, err := s.CallTool(w.ctx, "ctx", "fail", nil, Caller{}); err != nil || !failed.IsError {
		w.Errorf("fail gave %+v, %v", failed, err)
	}
	_, err = w.try(s, "missing", "", Caller{})
	wantError(w, err, `"ctx"`, "missing")
	if got := w.call(s, "big", `{"bytes":100000}`, Caller{}); len(got) != 100000 {
		w.Errorf("big gave %d bytes", len(got))
	}
	pixel, err := s.ReadResource(w.ctx, "ctx", "identity://pixel", Caller{})
	w.must(err)
	wantWords(w, string(pixel.Contents[0].Data), "PNG")
	prompt, err := s.GetPrompt(w.ctx, "ctx", "greet", map[string]string{"name": "Zoë"}, Caller{})
	w.must(err)
	wantWords(w, prompt[0].Content.Text, "Greet Zoë from alpha.")
}

func (w *world) checkConversation(s *Scope) {
	var reports recorder[Progress]
	w.call(s, "progress", "", Caller{Progress: reports.add})
	if got := reports.all(); len(got) != 3 || got[2] != (Progress{3, 3, "step 3"}) {
		w.Errorf("progress was %v", got)
	}
	wantWords(w, w.call(s, "roots", "", Caller{}), "file:///")
	var asked recorder[Elicitation]
	wantWords(w, w.call(s, "elicit", "", answering("accept", `{"name":"Ada"}`, &asked)), `accept {"name":"Ada"}`)
	wantWords(w, w.call(s, "elicit", `{"url":"https://example.test/x"}`, answering("cancel", "", &asked)), "cancel")
	if q := asked.all(); q[0].Server != "ctx" || q[0].Schema == nil || q[1].URL != "https://example.test/x" || q[1].Schema != nil {
		w.Errorf("the questions were %+v", q)
	}
	wantWords(w, w.call(s, "elicit", "", Caller{}), "decline", "no way to ask")

	calls := len(w.events("alpha", "call"))
	finish := w.start(s, "hang", Caller{})
	w.awaitEvents("alpha", "call", calls+1)
	if err := finish(true); !errors.Is(err, context.Canceled) {
		w.Errorf("a cancelled call gave %v", err)
	}
	w.awaitEvents("alpha", "cancelled", 1)
}

func TestPinnedProtocolIsNotExchanged(t *testing.T) {
	w := newWorld(t)
	w.wantStatus(w.scope(nil, speaking(Protocol20260728, w.local("old", "-protocol", "2025-11-25"))), Failed, "does not speak MCP 2026-07-28")
	w.wantStatus(w.scope(nil, speaking(ProtocolLegacy, w.local("new", "-protocol", Protocol20260728))), Failed, "protocol version")
}

func TestOpeningAServerThatKnowsOnlyTheHandshake(t *testing.T) {
	for _, c := range []struct {
		protocol string
		dies     bool
		want     time.Duration
	}{{"", false, 0}, {ProtocolAuto, false, 3 * time.Second}, {ProtocolAuto, true, 0}} {
		bubble(t, func(w *world) {
			began := time.Now()
			s := w.scope(nil, speaking(c.protocol, scripted(func(p *peer, m message) bool {
				if m.Method == "server/discover" && c.dies {
					p.hangUp()
				}
				return m.Method == "server/discover"
			})))
			w.wantWho(s, "script")
			if time.Since(began) != c.want {
				w.Errorf("%+v took %v", c, time.Since(began))
			}
		})
	}
}

func TestResultsAndArgumentsAreUntouched(t *testing.T) {
	bubble(t, func(w *world) {
		const args = `{"z":9007199254740993,"a":"<b>"}`
		const raw = `{"z":1.10, "content":[{"type":"hologram"},{"type":"image","data":"?"},{"type":"text","text":"kept"}],"structuredContent":` + args + `,"_meta":{"n":1e400}}`
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "tools/call" && string(m.Params.Arguments) == args {
				return p.reply(m, raw)
			}
			return false
		}))
		result, err := s.CallTool(w.ctx, "ctx", "x", json.RawMessage(args), Caller{})
		w.must(err)
		if string(result.Raw) != raw || string(result.Structured) != args {
			w.Errorf("got %s", result.Raw)
		}
		wantWords(w, w.call(s, "x", args, Caller{}), `unknown type "hologram"`, "not base64", "kept")
		_, err = w.try(s, "x", `[1]`, Caller{})
		wantError(w, err, "JSON object")
	})
}

func TestServersOwnRequestsAreAnswered(t *testing.T) {
	bubble(t, func(w *world) {
		answers := make(chan string, 8)
		var server *peer
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "initialize" {
				server = p
			} else if m.Method == "" || strings.Contains(m.Method, "roots") {
				answers <- m.Method + string(m.Result) + string(m.Error)
			}
			return false
		}))
		for id, c := range [][3]string{
			{"ping", "{}", "{}"},
			{"sampling/createMessage", "{}", "-32601"},
			{"elicitation/create", `{"message":"Nobody called."}`, "decline"},
			{"elicitation/create", `{"mode":"url","url":"file:///notes"}`, "-32602"},
		} {
			server.ask(id, c[0], c[1])
			wantWords(w, <-answers, c[2])
		}
		server.say(`[{"jsonrpc":"2.0","id":"batched","method":"roots/list"}]`)
		wantWords(w, <-answers, "file:///")
		s.SetRoots([]string{"more"})
		wantWords(w, <-answers, "roots/list_changed")
	})
}

func TestCallThatChangesToolsReturnsWithTheNewList(t *testing.T) {
	bubble(t, func(w *world) {
		calls := 0
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			if m.Method == "tools/call" {
				calls++
				p.notify("tools/list_changed", "{}")
			}
			if m.Method == "tools/list" {
				tools := fmt.Sprintf(`{"tools":[{"name":"v%d"}]}`, calls)
				time.AfterFunc(100*time.Millisecond, func() { p.reply(m, tools) })
			}
			return m.Method == "tools/list"
		}))
		w.call(s, "v0", "", Caller{})
		if !slices.Equal(toolNames(info(s)), []string{"v1"}) {
			w.Errorf("the tools are %v", toolNames(info(s)))
		}
	})
}

func TestToolThatRunsAsATask(t *testing.T) {
	bubble(t, func(w *world) {
		cancelled := make(chan string)
		s := w.scope(nil, scripted(func(p *peer, m message) bool {
			switch {
			case m.Method == "tools/list":
				return p.reply(m, `{"tools":[{"name":"quick","execution":{"taskSupport":"required"}},{"name":"slow","execution":{"taskSupport":"required"}}]}`)
			case m.Params.Task != nil:
				return p.reply(m, `{"task":{"taskId":"`+m.Params.Name+`"}}`)
			case m.Method == "tasks/cancel":
				cancelled <- m.Params.TaskID
			case m.Params.TaskID == "quick":
				return p.reply(m, textResult("task done"))
			}
			return m.Method == "tasks/result"
		}))
		wantWords(w, w.call(s, "quick", "", Caller{}), "task done")
		_, err := w.try(s, "slow", "", Caller{})
		wantError(w, err, "no answer")
		wantWords(w, <-cancelled, "slow")
	})
}

func TestEndedSubscriptionIsRenewedAFewTimes(t *testing.T) {
	bubble(t, func(w *world) {
		var subscriptions atomic.Int32
		s := w.scope(nil, speaking(Protocol20260728, scripted(func(p *peer, m message) bool {
			switch m.Method {
			case "server/discover":
				return p.reply(m, `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`)
			case "tools/list":
				return p.reply(m, fmt.Sprintf(`{"tools":[{"name":"v%d"}]}`, subscriptions.Load()))
			case "subscriptions/listen":
				subscriptions.Add(1)
				p.notify("subscriptions/acknowledged", "{}")
				return p.reply(m, "{}")
			}
			return false
		})))
		time.Sleep(time.Hour)
		if !hasTool("v5")(info(s)) {
			w.Errorf("after %d subscriptions the tools are %v", subscriptions.Load(), toolNames(info(s)))
		}
	})
}
