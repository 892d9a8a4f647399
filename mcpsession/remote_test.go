package mcpsession

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// intercepted is the identity server behind a function that may answer for it.
func (w *world) intercepted(first func(rw http.ResponseWriter, r *http.Request, m message) bool) Definition {
	inner := w.handler("")
	return w.remote(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var m message
		decodeLenient(body, &m)
		if !first(rw, r, m) {
			inner.ServeHTTP(rw, r)
		}
	}), "alpha")
}

func respond(rw http.ResponseWriter, status int, media, body string) bool {
	rw.Header().Set("Content-Type", media)
	rw.WriteHeader(status)
	_, _ = io.WriteString(rw, body)
	return true
}

func TestOneURLWithTwoTokens(t *testing.T) {
	w := newWorld(t)
	alpha := w.remote(w.handler(""), "alpha")
	beta := with(alpha, func(d *Definition) { d.Headers = map[string]string{"authorization": "Bearer beta"} })
	alpha.Share, beta.Share = true, true
	a, b := w.scope(nil, alpha), w.scope(nil, beta)
	w.wantWho(a, "alpha")
	a.Close()
	w.wantEvents("alpha", "end", 1)
	w.wantEvents("beta", "end", 0)
	w.wantWho(b, "beta")
}

func TestExpiredSessionIsRenewedAndTheCallRetriedOnce(t *testing.T) {
	for status, body := range map[int]string{404: "", 400: "Bad Request: No valid session ID provided"} {
		w := newWorld(t)
		const parallel = 4
		var arrived sync.WaitGroup
		var calls, doomed atomic.Int32
		arrived.Add(parallel)
		s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, _ *http.Request, m message) bool {
			if m.Params.Name == "doomed" {
				doomed.Add(1)
				return respond(rw, status, "text/plain", body)
			}
			if m.Method != "tools/call" {
				return false
			}
			if n := calls.Add(1); n > parallel {
				return false
			}
			arrived.Done()
			arrived.Wait()
			return respond(rw, status, "text/plain", body)
		}))
		var finishers []func(bool) error
		for range parallel {
			finishers = append(finishers, w.start(s, "whoami", Caller{}))
		}
		for _, finish := range finishers {
			w.must(finish(false))
		}
		w.wantEvents("alpha", "call", parallel)
		_, err := w.try(s, "doomed", "", Caller{})
		wantError(t, err, "ended the session")
		if doomed.Load() != 2 {
			t.Errorf("the call was sent %d times", doomed.Load())
		}
		w.wantWho(s, "alpha")
	}
}

func TestFailedRequestCostsOnlyItself(t *testing.T) {
	w := newWorld(t)
	var sent atomic.Int32
	s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, _ *http.Request, m message) bool {
		if m.Method == "tools/call" {
			sent.Add(1)
		}
		switch m.Params.Name {
		case "503":
			return respond(rw, 503, "text/plain", "try later")
		case "hung up":
			return respond(rw, 200, "text/event-stream", ": nothing\n\n")
		case "does not seem":
			return respond(rw, 200, "text/html", "<html>")
		case "32 MiB":
			return respond(rw, 200, "application/json", strings.Repeat(" ", 32<<20+1))
		case "EOF":
			panic(http.ErrAbortHandler)
		}
		return false
	}))
	view := s.View()
	for i, words := range []string{"503", "hung up", "does not seem", "32 MiB", "EOF"} {
		_, err := w.try(s, words, "", Caller{})
		wantError(t, err, words)
		if int(sent.Load()) != i+1 {
			t.Fatalf("%q was repeated", words)
		}
	}
	w.wantWho(s, "alpha")
	if s.View() != view {
		t.Error("the connection was replaced")
	}
}

func TestBrokenStreamIsResumed(t *testing.T) {
	w := newWorld(t)
	var call atomic.Pointer[message]
	var vain atomic.Int32
	s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, r *http.Request, m message) bool {
		switch {
		case m.Method == "tools/call":
			call.Store(&m)
			return respond(rw, 200, "text/event-stream", "id: "+m.Params.Name+"\r\nretry: 1\r\ndata:\r\n\r\nid: torn\ndata: {")
		case r.Header.Get("Last-Event-ID") == "good":
			return respond(rw, 200, "text/event-stream", "data: "+resultOf(*call.Load(), textResult("resumed"))+"\n\n")
		case r.Header.Get("Last-Event-ID") == "bad":
			vain.Add(1)
			return respond(rw, 200, "text/event-stream", "")
		}
		return false
	}))
	wantWords(t, w.call(s, "good", "", Caller{}), "resumed")
	_, err := w.try(s, "bad", "", Caller{})
	wantError(t, err, "hung up")
	if vain.Load() != 5 {
		t.Errorf("the stream was reopened %d times", vain.Load())
	}
}

func TestServerThatWentAwayIsTriedWhenNeeded(t *testing.T) {
	w := newWorld(t)
	server := httptest.NewServer(w.handler(""))
	address := server.Listener.Addr().String()
	var away atomic.Bool
	// Closing the port for real would let another process take it.
	w.web.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		if away.Load() {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	w.web.DisableKeepAlives = true
	defer server.Close()
	s := w.scope(nil, Definition{Name: "ctx", URL: server.URL + "/?key=hunter2"})
	defer s.Close()
	for _, need := range []func(){func() { s.Settle(w.ctx) }, func() { w.wantWho(s, "alpha") }} {
		away.Store(true)
		_, err := w.try(s, "whoami", "", Caller{})
		wantError(t, err, "cannot connect to "+address)
		view := s.View()
		s.Settle(w.ctx)
		w.wantStatus(s, Failed, "refused")
		if s.View() != view {
			t.Error("a retry that failed the same way changed the view")
		}
		away.Store(false)
		need()
		w.wantStatus(s, Connected)
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	w := newWorld(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other origin was asked") }))
	defer other.Close()
	def := w.intercepted(func(rw http.ResponseWriter, r *http.Request, _ message) bool {
		to, found := map[string]string{"/away": other.URL, "/near": "/", "/loop": "/loop"}[r.URL.Path]
		if found {
			http.Redirect(rw, r, to, http.StatusTemporaryRedirect)
		}
		if r.URL.Path == "/sse" {
			return respond(rw, 200, "text/event-stream", "event: endpoint\ndata: "+other.URL+"\n\n")
		}
		return found
	})
	at := func(path string, transport Transport) *Scope {
		return w.scope(nil, with(def, func(d *Definition) { d.URL, d.Transport = d.URL+path, transport }))
	}
	w.wantStatus(at("/away", HTTP), Failed, "another origin")
	w.wantStatus(at("/sse", SSE), Failed, "another origin")
	w.wantStatus(at("/loop", HTTP), Failed, "more than 5 times")
	w.wantWho(at("/near", HTTP), "alpha")
}

func TestCloseDoesNotWaitForAHungRemote(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var hung atomic.Bool
	arrived := make(chan struct{}, 8)
	def := w.intercepted(func(_ http.ResponseWriter, r *http.Request, _ message) bool {
		if !hung.Load() || r.Method == http.MethodGet {
			return false
		}
		arrived <- struct{}{}
		<-r.Context().Done()
		return true
	})
	s, starting := w.scope(nil, def), w.scope(nil)
	hung.Store(true)
	finish := w.start(s, "whoami", Caller{})
	w.must(starting.Attach([]Definition{def}))
	<-arrived
	<-arrived
	w.Close()
	if err := finish(false); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestStartsAgainstOneURLTakeTurns(t *testing.T) {
	bubble(t, func(w *world) {
		began := time.Now()
		var waits recorder[time.Duration]
		var all sync.WaitGroup
		for i, takes := range []time.Duration{100 * time.Millisecond, time.Hour, time.Hour, 0} {
			all.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				defer w.queueStart(w.ctx, "url")()
				waits.add(time.Since(began))
				time.Sleep(takes)
			})
		}
		all.Wait()
		want := []time.Duration{0, 100 * time.Millisecond, maxStartDelay + time.Millisecond, maxStartDelay + 2*time.Millisecond}
		if !slices.Equal(waits.all(), want) || len(w.starts) > 0 {
			w.Errorf("they started at %v, want %v", waits.all(), want)
		}
	})
}

func TestArgumentsAreMirroredInHeaders(t *testing.T) {
	w := newWorld(t)
	var lists atomic.Int32
	s := w.scope(nil, speaking(Protocol20260728, w.intercepted(func(rw http.ResponseWriter, r *http.Request, m message) bool {
		result := `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		switch {
		case m.Method == "tools/list":
			result = fmt.Sprintf(`{"tools":[{"name":"sql","inputSchema":{"properties":{"region":{"type":"string","x-mcp-header":"V%d"}}}},
				{"name":"bad","inputSchema":{"properties":{"n":{"type":"number","x-mcp-header":"N"}}}}]}`, lists.Add(1))
		case m.Method == "tools/call" && r.Header.Get("Mcp-Param-V2") == "":
			return respond(rw, 400, "application/json", `{"jsonrpc":"2.0","error":{"code":-32020,"message":"Header mismatch"}}`)
		case m.Method == "tools/call":
			result = textResult(r.Header.Get("Mcp-Method") + " " + r.Header.Get("Mcp-Name") + " " + r.Header.Get("Mcp-Param-V2"))
		}
		return respond(rw, 200, "application/json", resultOf(m, result))
	})))
	wantWords(t, strings.Join(info(s).Warnings, ""), `"bad" is left out`)
	wantWords(t, w.call(s, "sql", `{"region":" padded "}`, Caller{}), "tools/call sql =?base64?IHBhZGRlZCA=?=")
}

func TestSigningInAndOut(t *testing.T) {
	const token = "issued-token"
	data := t.TempDir()
	w := newWorld(t, func(o *Options) { o.DataDir = data })
	def := w.intercepted(func(rw http.ResponseWriter, r *http.Request, _ message) bool {
		origin := "http://" + r.Host
		reply := func(status int, body string) bool {
			return respond(rw, status, "application/json", strings.ReplaceAll(body, "@", origin))
		}
		switch r.URL.Path {
		case "/.well-known/oauth-protected-resource":
			return reply(200, `{"resource":"@","authorization_servers":["@"]}`)
		case "/.well-known/oauth-authorization-server":
			return reply(200, `{"issuer":"@","authorization_endpoint":"@/authorize","token_endpoint":"@/token","code_challenge_methods_supported":["S256"]}`)
		case "/authorize":
			http.Redirect(rw, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
			return true
		case "/token":
			return reply(200, `{"access_token":"`+token+`","token_type":"Bearer"}`)
		}
		if r.Header.Get("Authorization") != "Bearer "+token {
			return reply(401, "")
		}
		return false
	})
	def.Headers = nil
	settings := with(def, func(d *Definition) { d.OAuth = &OAuth{ClientID: "preset"} })
	s, elsewhere := w.scope(nil, settings), w.scope(nil, settings)
	w.wantStatus(s, NeedsAuth, "sign in")
	var browser sync.WaitGroup
	w.must(s.Login(w.ctx, "ctx", func(url string) error {
		browser.Go(func() {
			if page, err := (&http.Client{Transport: w.web}).Get(url); err == nil {
				_ = page.Body.Close()
			}
		})
		return nil
	}))
	browser.Wait()
	w.wantStatus(s, Connected)
	w.wantWho(elsewhere, token)
	if got := s.Mask("it is " + token); got != "it is [hidden]" {
		t.Errorf("masked to %q", got)
	}

	editors := w.scope(nil, def)
	w.wantStatus(editors, Failed, "401")
	wantError(t, editors.Login(w.ctx, "ctx", nil), "does not use OAuth")
	w.must(s.Logout("ctx"))
	w.awaitStatus(elsewhere, NeedsAuth)
	if _, err := s.CallTool(w.ctx, "ctx", "whoami", json.RawMessage("{}"), Caller{}); !errors.Is(err, ErrNotConnected) {
		t.Errorf("got %v", err)
	}
}

func TestChangeInAGapOfTheListeningStreamIsNotMissed(t *testing.T) {
	w := newWorld(t)
	var streams atomic.Int32
	reopen := make(chan struct{})
	s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, r *http.Request, _ message) bool {
		if r.Method != http.MethodGet {
			return false
		}
		if streams.Add(1) == 2 {
			<-reopen
		}
		return respond(rw, 200, "text/event-stream", "retry: 1\n\n")
	}))
	w.call(s, "grow", "", Caller{})
	close(reopen)
	w.awaitInfo(s, hasTool("sprouted"))
}

func TestMissingMethodIsNoExpiredSession(t *testing.T) {
	w := newWorld(t)
	s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, _ *http.Request, m message) bool {
		if m.Method == "resources/templates/list" {
			return respond(rw, 404, "application/json", `{"jsonrpc":"2.0","error":{"code":-32601,"message":"Method not found"}}`)
		}
		return false
	}))
	w.wantWho(s, "alpha")
	if len(w.events("alpha", "list")) != 1 || info(s).Warnings != nil {
		t.Errorf("it was connected again, or warns %q", info(s).Warnings)
	}
}

func TestServerThatKeepsNoSessionIsGivenUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var streams atomic.Int32
	s := w.scope(nil, w.intercepted(func(rw http.ResponseWriter, r *http.Request, _ message) bool {
		if r.Method != http.MethodGet {
			return false
		}
		if n := streams.Add(1); n%2 == 1 {
			return respond(rw, 200, "text/event-stream", "retry: 1\n\n")
		}
		return respond(rw, 404, "text/plain", "")
	}))
	got := w.awaitInfo(s, func(i ServerInfo) bool { return i.Status == Failed || streams.Load() > 4*maxRestarts })
	wantWords(t, got.Error, "ended the session")
}
