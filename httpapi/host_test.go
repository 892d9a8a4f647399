package httpapi

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bulkhead/engine"
	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
)

func TestMain(m *testing.M) {
	identity.RunIfAsked()
	goleak.VerifyTestMain(m)
}

const (
	testToken = "the-test-token"
	allowDB   = `"permissions":[{"action":"db_*","effect":"allow"}]`
)

// host is a program that drives a real engine over HTTP. It holds every exchange to the OpenAPI document.
type host struct {
	t        *testing.T
	engine   *engine.Engine
	model    *scripted.Server
	dir, url string
	client   *http.Client
	contract *contract
	stop     func()
}

type setup struct {
	Options
	// settings is more members of the user's settings.
	settings string
	// inMemory leaves out the network and the model, as a synctest bubble needs.
	inMemory bool
}

func newHost(t *testing.T, s setup) *host {
	t.Helper()
	home := t.TempDir()
	h := &host{t: t, dir: t.TempDir()}
	transport := &http.Transport{MaxIdleConnsPerHost: 500}
	h.client = &http.Client{Transport: transport}

	var l net.Listener
	settings := "{}"
	if s.inMemory {
		pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		l, transport.DialContext = pipes, pipes.dial
	} else {
		l, h.model = must(net.Listen("tcp", "127.0.0.1:0")), scripted.Start()
		t.Cleanup(h.model.Close)
		settings = fmt.Sprintf(`{"model":"test/m","providers":{"test":{"api":"openai-chat","baseURL":%q,"apiKey":"key",
			"models":{"m":{"contextWindow":100000000}}}},%s}`, h.model.BaseURL(scripted.Chat), s.settings)
	}
	file := filepath.Join(home, "config.json")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	h.engine = must(engine.New(engine.Options{Environ: []string{
		"HOME=" + home, "USERPROFILE=" + home, "BULKHEAD_CONFIG=" + file, "SECRET=expanded",
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GORACE=atexit_sleep_ms=0",
	}}))

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan struct{})
	s.Token, s.Dir, h.url = testToken, h.dir, "http://"+l.Addr().String()
	go func() {
		defer close(served)
		if err := Serve(ctx, h.engine, l, s.Options); err != nil {
			t.Error(err)
		}
	}()
	h.stop = func() { cancel(); <-served }
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		h.stop()
		if err := h.engine.Close(); err != nil {
			t.Error(err)
		}
	})
	h.contract = newContract(t, h.send("GET /openapi.json", "").body)
	return h
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func toJSON(v any) string { return string(must(json.Marshal(v))) }

type answer struct {
	status int
	header http.Header
	body   []byte
}

func as[T any](a answer) (v T) {
	if err := json.Unmarshal(a.body, &v); err != nil {
		panic(fmt.Sprintf("%v in %s", err, a.body))
	}
	return v
}

// begin sends "METHOD path" with the token, and with headers given as names and values in turn.
func (h *host) begin(ctx context.Context, line string, body io.Reader, headers ...string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	r := must(http.NewRequestWithContext(ctx, method, h.url+path, body))
	r.Header.Set("Authorization", "Bearer "+testToken)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return must(h.client.Do(r))
}

func (h *host) send(line, body string, headers ...string) answer {
	h.t.Helper()
	response := h.begin(h.t.Context(), line, strings.NewReader(body), headers...)
	defer response.Body.Close()
	a := answer{response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
	if h.contract != nil {
		h.contract.check(h.t, response.Request, body, a)
	}
	return a
}

func (h *host) want(status int, line, body string, headers ...string) answer {
	h.t.Helper()
	a := h.send(line, body, headers...)
	if a.status != status {
		h.t.Fatalf("%s gave %d, want %d: %s", line, a.status, status, a.body)
	}
	return a
}

func (h *host) refused(c code, line, body string, headers ...string) problem {
	h.t.Helper()
	p := as[problem](h.want(c.status(), line, body, headers...))
	if p.Code != c || p.Message == "" {
		h.t.Fatalf("%s gave %+v, want %s", line, p, c)
	}
	return p
}

// create returns the path of a new session, whose body has those further members.
func (h *host) create(members ...string) string {
	h.t.Helper()
	body := "{" + strings.Join(append(members, `"cwd":`+toJSON(h.dir)), ",") + "}"
	return "/api/session/" + as[created](h.want(http.StatusCreated, "POST /api/session", body)).ID
}

func idOf(session string) string { return strings.TrimPrefix(session, "/api/session/") }

func (h *host) state(session string) sessionState {
	h.t.Helper()
	return as[sessionState](h.want(http.StatusOK, "GET "+session, ""))
}

func local(who string, flags ...string) string {
	return `{"type":"local","command":` + toJSON(identity.Command(who, flags...)) + `}`
}

func (h *host) putDB(session, config string) {
	h.t.Helper()
	h.want(http.StatusNoContent, "PUT "+session+"/mcp/db", `{"config":`+config+`}`)
}

func (h *host) servers(session string) []engine.Server {
	h.t.Helper()
	return as[serverList](h.want(http.StatusOK, "GET "+session+"/mcp", "")).Servers
}

// whoami returns whose server answers at that route.
func (h *host) whoami(path string) string {
	h.t.Helper()
	_, who, _ := strings.Cut(string(h.want(http.StatusOK, "POST "+path+"/mcp/call-tool", `{"server":"db","name":"whoami"}`).body), "answered-by-")
	who, _, _ = strings.Cut(who, `"`)
	return who
}

// prompt starts a turn in which the model takes these steps, and returns the query for that turn's events.
func (h *host) prompt(session string, steps ...scripted.Step) string {
	h.t.Helper()
	a := h.want(http.StatusAccepted, "POST "+session+"/prompt", `{"text":"`+h.model.Script(steps...).Tag+`"}`)
	return fmt.Sprintf("?until=turn_ended&after=%d", as[accepted](a).Cursor)
}

// observer reads an event stream.
type observer struct {
	h        *host
	response *http.Response
	lines    *bufio.Reader
	seen     []engine.Event
	err      error
	hangUp   func()
}

func (h *host) observe(session, query string, headers ...string) *observer {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), 5*time.Minute)
	response := h.begin(ctx, "GET "+session+"/events"+query, nil, headers...) //nolint:bodyclose // by hangUp
	o := &observer{h: h, response: response, lines: bufio.NewReader(response.Body)}
	o.hangUp = func() { cancel(); _ = response.Body.Close() }
	h.t.Cleanup(o.hangUp)
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		h.t.Fatalf("events%s gave %s: %s", query, response.Status, must(io.ReadAll(response.Body)))
	}
	return o
}

func (o *observer) next() (event engine.Event, ok bool) {
	fields := map[string]string{}
	for {
		line, err := o.lines.ReadString('\n')
		if err != nil {
			o.err = err
			return event, false
		}
		if name, value, ok := strings.Cut(line, ": "); ok {
			fields[name] = strings.TrimSuffix(value, "\n")
		} else if line == "\n" && len(fields) > 0 {
			break
		}
	}
	a := answer{http.StatusOK, o.response.Header, []byte(fields["data"])}
	o.h.contract.check(o.h.t, o.response.Request, "", a)
	event = as[engine.Event](a)
	if fields["id"] != strconv.FormatInt(int64(event.Cursor), 10) || fields["event"] != string(event.Type) {
		o.h.t.Errorf("the fields of an event disagree: %q", fields)
	}
	if n := len(o.seen); n > 0 && event.Cursor <= o.seen[n-1].Cursor {
		o.h.t.Errorf("the cursor %d follows %d", event.Cursor, o.seen[n-1].Cursor)
	}
	o.seen = append(o.seen, event)
	return event, true
}

func (o *observer) await(kind engine.EventType) engine.Event {
	o.h.t.Helper()
	for {
		event, ok := o.next()
		if !ok {
			o.h.t.Fatalf("the stream ended (%v) before a %s event:\n%s", o.err, kind, digest(o.seen))
		}
		if event.Type == kind {
			return event
		}
	}
}

// rest reads to the stream's proper end, and returns all that it has seen.
func (o *observer) rest() []engine.Event {
	o.h.t.Helper()
	for _, ok := o.next(); ok; _, ok = o.next() {
	}
	if o.err != io.EOF { //nolint:errorlint // a cut stream must not pass
		o.h.t.Errorf("the stream broke: %v", o.err)
	}
	return o.seen
}

// digest writes events in a form that does not depend on how their text was merged.
func digest(events []engine.Event) string {
	var b strings.Builder
	var last engine.Event
	for _, event := range events {
		switch event.Type {
		case engine.EventText, engine.EventThought, engine.EventToolOutput:
			if event.Type != last.Type || event.CallID != last.CallID {
				fmt.Fprintf(&b, "\n%s ", event.Type)
			}
			b.WriteString(event.Text)
		default:
			b.WriteString("\n" + toJSON(event))
		}
		last = event
	}
	return b.String()
}

func textOf(events []engine.Event) string {
	var b strings.Builder
	for _, event := range events {
		if event.Type == engine.EventText {
			b.WriteString(event.Text)
		}
	}
	return b.String()
}

// repeatResult has the model say what its last call gave.
func repeatResult() scripted.Step {
	return scripted.Func(func(r *scripted.Request) scripted.Reply { return scripted.Say(cmp.Or(r.Results()[0].Text, "nothing")) })
}

// pipeListener connects without a network. A pipe has no buffer, so a reader that stalls blocks the writer at once.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	select {
	case <-l.closed:
	default:
		close(l.closed)
	}
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 80} }
