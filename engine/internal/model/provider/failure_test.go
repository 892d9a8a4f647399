package provider

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/budget"
	"bulkhead/internal/config"
)

func TestFailures(t *testing.T) {
	tests := []struct {
		reply scripted.Reply
		kind  model.Failure
		words string
	}{
		{scripted.Fail(scripted.RateLimit), model.Transient, "limiting the rate"},
		{scripted.Fail(scripted.Overloaded), model.Transient, "is overloaded"},
		{scripted.Fail(scripted.ServerError), model.Transient, "server error (HTTP 500)"},
		{scripted.Fail(scripted.SpentQuota), model.Permanent, "is spent"},
		{scripted.Fail(scripted.BadKey), model.Unauthorized, "apiKey in settings"},
		{scripted.Fail(scripted.UnknownModel), model.Permanent, "bulkhead models"},
		{scripted.Fail(scripted.HTMLPage), model.Transient, "(HTTP 502, a web page): 502 Bad Gateway."},
		{scripted.Fail(scripted.Overflow), model.Overflow, "too long"},
		{scripted.Fail(scripted.BadRequest), model.Rejected, "Could not process"},
		{scripted.Fail(scripted.TooLarge), model.Rejected, "HTTP 413"},
		{scripted.Fail(scripted.Empty), model.Transient, "empty reply"},
		{scripted.Reply{Thought: "only this", Text: "\n"}, model.Transient, "empty reply"},
		{raw(200, ""), model.Transient, "was cut"},
		{raw(200, "<html>\n<title>Sign in</title></html>"), model.Permanent, "a web page): Sign in. Check the baseURL"},
		{raw(200, `{"error":{"code":429,"message":"slow down"}}`), model.Transient, "slow down"},
		{raw(404, "404 page not found"), model.Permanent, "no such API"},
		{raw(403, `{"error":"region"}`), model.Permanent, "denied access"},
		{scripted.Events(`{"broken`), model.Transient, "not valid JSON"},
	}
	eachAPI(t, func(t *testing.T, _ string, c *chat) {
		for _, test := range tests {
			_, err := c.try(test.reply)
			failure(t, err, test.kind, test.words)
		}
		_, err := c.try(scripted.Reply{Fail: scripted.RateLimit, RetryAfter: 1500 * time.Millisecond})
		equal(t, "wait", failure(t, err, model.Transient).RetryAfter, 1500*time.Millisecond)
		equal(t, "requests", len(c.server.Requests()), len(tests)+1)
	})
}

func TestBrokenStreamKeepsTextAndNoCalls(t *testing.T) {
	for how, words := range map[scripted.Failure]string{scripted.Cut: "was cut", scripted.Stall: "stallTimeout", scripted.StreamError: "HTTP 503|Overloaded|server error"} {
		t.Run(string(how), func(t *testing.T) {
			t.Parallel()
			eachAPI(t, func(t *testing.T, api string, c *chat) {
				if how == scripted.Stall {
					c.change(api, func(p *config.Provider) { p.StallTimeout = 100 })
				}
				broken := twoCalls()
				broken.Fail = how
				reply, err := c.try(broken)
				message, found := failure(t, err, model.Transient).Message, false
				for word := range strings.SplitSeq(words, "|") {
					found = found || strings.Contains(message, word)
				}
				equal(t, message+" says "+words, found, true)
				equal(t, "text", reply.Message.Text(), c.text.String())
				if how != scripted.Stall { // on a busy machine, that may come before the text
					equal(t, "text", reply.Message.Text(), "Let me look <é>.")
				}
				equal(t, "calls", calls(reply), "")
				c.change(api, func(p *config.Provider) { p.StallTimeout = 0 })
				c.step(scripted.Say("the history still works"))
			})
		})
	}
}

func TestOutputLimitAndRefusal(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, c *chat) {
		script := twoCalls()
		script.Fail = scripted.Refusal
		reply := c.step(script)
		equal(t, "refusal", string(reply.Stop)+" "+calls(reply), "refusal ")
		equal(t, "bare refusal", c.step(scripted.Fail(scripted.Refusal)).Stop, model.StopRefusal)
		equal(t, "filter", c.step(raw(400, `{"error":{"code":"content_filter","message":"filtered"}}`)).Stop, model.StopRefusal)
		equal(t, "bare limit", c.step(scripted.Fail(scripted.OutputLimit)).Stop, model.StopLength)
		script.Fail = scripted.OutputLimit
		reply = c.step(script)
		equal(t, "limit", string(reply.Stop)+" "+calls(reply), `length read({"path":"a"})`)
	})
}

func TestCancelHangsUp(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, c *chat) {
		script := c.server.Script(scripted.Hang("so far"))
		c.user(model.Text(script.Tag))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		reply, err := c.conversation.Step(ctx, c.request, func(model.Delta) { cancel() })
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("error = %v", err)
		}
		equal(t, "text", reply.Message.Text(), "so far")
		<-script.Requests()[0].Gone
	})
}

func TestSilenceBeforeTheHeadersIsAStall(t *testing.T) {
	c := newChat(t, scripted.Chat)
	c.change(scripted.Chat, func(p *config.Provider) { p.StallTimeout = 20 })
	c.server.Handle(func(r *scripted.Request) scripted.Reply { <-r.Gone; return scripted.Reply{} })
	c.user(model.Text("hello"))
	_, err := c.conversation.Step(t.Context(), c.request, nil)
	failure(t, err, model.Transient, "sent nothing for 20ms")
}

func TestFinishedReplyDoesNotWaitForTheStreamToClose(t *testing.T) {
	for name, end := range map[string]string{"done": "data: [DONE]\n\n", "finish reason alone": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChat(t, scripted.Chat)
			reply := c.step(scripted.Reply{Raw: func(w http.ResponseWriter) {
				_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`+"\n\n"+end)
				_ = http.NewResponseController(w).Flush()
				<-c.seen().Gone
			}})
			equal(t, "text", reply.Message.Text(), "hi")
		})
	}
}

func TestOversizedEvent(t *testing.T) {
	_, err := newChat(t, scripted.Chat).try(raw(200, "data: "+strings.Repeat("x", wire.MaxEvent)))
	failure(t, err, model.Permanent, "16 MiB")
}

func TestErrorsHideSecrets(t *testing.T) {
	c := newChat(t, scripted.Chat)
	c.change(scripted.Chat, func(p *config.Provider) {
		p.Headers = map[string]string{"X-Token": "Bearer header-secret"}
		p.BaseURL = strings.Replace(p.BaseURL, "//", "//user:password-secret@", 1) + "?key=query-secret"
	})
	_, err := c.try(raw(404, testKey+" header-secret password-secret query-secret "+strings.Repeat("x", 5000)))
	message := failure(t, err, model.Permanent, "[hidden]").Message
	if strings.Contains(message, "secret") || len(message) > 2*wire.MaxQuote {
		t.Errorf("message = %q", message)
	}
	equal(t, "header", c.seen().Header.Get("X-Token"), "Bearer header-secret")

	c.server.Close()
	c.registry.Close()
	_, err = c.try(scripted.Say("unheard"))
	if message := failure(t, err, model.Transient, "server is running").Message; strings.Contains(message, "secret") {
		t.Errorf("message = %q", message)
	}
}

func TestRedirectKeepsTheKeyAtHome(t *testing.T) {
	c, other := newChat(t, scripted.Anthropic), scripted.Start()
	defer other.Close()
	redirect := func(to string) scripted.Reply {
		return scripted.Reply{Raw: func(w http.ResponseWriter) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusTemporaryRedirect)
		}}
	}
	c.step(redirect("/moved/v1/messages"), scripted.Say("ok"))
	_, err := c.try(redirect(other.URL + "/v1/messages"))
	failure(t, err, model.Permanent, "redirected the request to "+other.URL)
	equal(t, "connections to the other server", other.Connections(), 0)
}

func TestPrivateAuthority(t *testing.T) {
	c := newChat(t, scripted.Chat)
	secure := httptest.NewUnstartedServer(c.server)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	c.change(scripted.Chat, func(p *config.Provider) { p.BaseURL = secure.URL + "/v1" })
	_, err := c.try(scripted.Say("ok"))
	failure(t, err, model.Permanent, "SSL_CERT_FILE")

	der := secure.Certificate().Raw
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	windows := []byte("\xef\xbb\xbf" + strings.ReplaceAll(string(text), "\n", "\r\n"))
	for variable, content := range map[string][]byte{"SSL_CERT_FILE": text, "NODE_EXTRA_CA_CERTS": windows, "SSL_CERT_DIR": der} {
		path := filepath.Join(t.TempDir(), "ca")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if variable == "SSL_CERT_DIR" {
			path = filepath.Dir(path)
		}
		c.registry.Close()
		c.registry = NewRegistry(config.Env{variable + "=" + path}, nil, budget.ForBodies(), nil)
		c.open("openai-chat/m")
		c.step(scripted.Say("ok"))
	}
}

func TestProxy(t *testing.T) {
	c := newChat(t, scripted.Chat)
	// The scripted model serves as the proxy, so the name is never looked up.
	c.registry = NewRegistry(config.Env{"http_proxy=" + c.server.URL}, nil, budget.ForBodies(), nil)
	c.change(scripted.Chat, func(p *config.Provider) { p.BaseURL = "http://model.invalid/v1" })
	equal(t, "stop", c.step(scripted.Say("ok")).Stop, model.StopEnd)
}

func TestHTTPSThroughAProxy(t *testing.T) {
	c := newChat(t, scripted.Anthropic)
	secure := httptest.NewTLSServer(c.server)
	defer secure.Close()
	var tunnels sync.WaitGroup
	defer tunnels.Wait()
	// The proxy leads only to our own server, so the name, which its certificate has, is never looked up.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "what the proxy sees", r.Method+" "+r.Host+r.Header.Get("X-Api-Key"), "CONNECT example.com:443")
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cHJveHktc2VjcmV0" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		tunnels.Go(func() { _, _ = io.Copy(near, far); _ = near.Close() })
		tunnels.Go(func() { _, _ = io.Copy(far, near); _ = far.Close() })
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	}))
	defer proxy.Close()
	authority := filepath.Join(t.TempDir(), "ca")
	if err := os.WriteFile(authority, secure.Certificate().Raw, 0o600); err != nil {
		t.Fatal(err)
	}
	through := func(password string) error {
		c.registry = NewRegistry(config.Env{"SSL_CERT_FILE=" + authority, "HTTPS_PROXY=http://me:" + password + "@" + proxy.Listener.Addr().String()}, nil, budget.ForBodies(), nil)
		defer c.registry.Close()
		c.change(scripted.Anthropic, func(p *config.Provider) { p.BaseURL = "https://example.com" })
		_, err := c.try(scripted.Say("ok"))
		return err
	}
	defer secure.CloseClientConnections()
	refused := failure(t, through("wrong-secret"), model.Transient, "through the proxy", "Proxy Authentication Required")
	equal(t, "shows the password", strings.Contains(refused.Message, "secret"), false)
	equal(t, "error", through("proxy-secret"), nil)
	equal(t, "key", c.seen().Key, testKey)
}
