package v1

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

// recorder is a session between turns, and a thread that keeps what it is sent.
type recorder struct {
	tb       testing.TB
	client   Client
	config   engine.Config
	requests []engine.Request

	mu   sync.Mutex // guards sent
	sent []string
}

func (*recorder) ID() string                                  { return "s" }
func (*recorder) Info() engine.Info                           { return engine.Info{Cwd: "/project"} }
func (*recorder) Usage() engine.Usage                         { return engine.Usage{} }
func (r *recorder) Config() engine.Config                     { return r.config }
func (*recorder) Model(context.Context) (engine.Model, error) { return engine.Model{ID: "p/m"}, nil }
func (*recorder) Commands() []engine.Command                  { return nil }
func (r *recorder) Requests() []engine.Request                { return r.requests }

func (r *recorder) Client() Client               { return r.client }
func (r *recorder) Pickers() Pickers             { return NewPickers(r.config, engine.Model{ID: "p/m"}, nil) }
func (r *recorder) Ask(q Question)               { r.Notify(q.Method, q.Params) }
func (r *recorder) StopAsking(id string)         { r.Notify("stop asking", id) }
func (*recorder) Prompting() bool                { return false }
func (*recorder) ClaimMessage(engine.Event) bool { return false }
func (*recorder) AnswerPrompt(engine.Event) bool { return false }

func (r *recorder) Notify(method string, params any) {
	encoded, err := json.Marshal(params)
	if err != nil {
		r.tb.Error(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, method+" "+string(encoded))
}

// take returns what has been sent since its last call.
func (r *recorder) take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	sent := r.sent
	r.sent = nil
	return sent
}

// expect checks that one message has been sent for each of parts, and holds it.
func (r *recorder) expect(parts ...string) {
	r.tb.Helper()
	sent := r.take()
	if len(sent) != len(parts) {
		r.tb.Fatalf("sent %q, want %q", sent, parts)
	}
	for i, part := range parts {
		if !strings.Contains(sent[i], part) {
			r.tb.Errorf("%s lacks %s", sent[i], part)
		}
	}
}

func newTranslator(tb testing.TB, client Client) (*Translator, *recorder) {
	r := &recorder{tb: tb, client: client}
	tr := NewTranslator(tb.Context(), r, r, r.Pickers())
	tb.Cleanup(tr.Close)
	return tr, r
}

func TestChunksOfOneKindAreOneMessage(t *testing.T) {
	tr, r := newTranslator(t, Client{})
	for i, kind := range []engine.EventType{engine.EventThought, engine.EventText, engine.EventText} {
		tr.Live(engine.Event{Type: kind, Cursor: engine.Cursor(i + 1), Text: "word"})
	}
	r.expect(`"messageId":"m1","sessionUpdate":"agent_thought_chunk"`,
		`"messageId":"m2","sessionUpdate":"agent_message_chunk"`, `"messageId":"m2","sessionUpdate":"agent_message_chunk"`)
}

func TestReplayLeavesOutWhatHasPassed(t *testing.T) {
	tr, r := newTranslator(t, Client{})
	for _, event := range []engine.Event{
		{Type: engine.EventToolCall, CallID: "c", Call: &engine.ToolCall{Command: "make"}},
		{Type: engine.EventRequest, CallID: "c", Request: &engine.Request{ID: "q", Kind: engine.RequestPermission}},
		{Type: engine.EventToolStarted, CallID: "c"},
		{Type: engine.EventToolOutput, CallID: "c", Text: "building"},
		{Type: engine.EventNotice, Text: "Retrying."},
		{Type: engine.EventToolResult, CallID: "c", Result: &engine.ToolResult{IsError: true}},
	} {
		tr.Replay(event)
	}
	r.expect(`"status":"pending"`, `"status":"failed"`)
}

func TestPickersAreSentOnlyWhenTheyChange(t *testing.T) {
	tr, r := newTranslator(t, Client{})
	tr.Live(engine.Event{Type: engine.EventConfig})
	r.expect()
	r.config.Mode = "plan"
	tr.Live(engine.Event{Type: engine.EventConfig})
	r.expect(`"currentModeId":"plan"`, `"currentValue":"plan"`)
}

func TestLiveOutputIsBoundedAndThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, r := newTranslator(t, Client{})
		tr.Live(engine.Event{Type: engine.EventToolCall, CallID: "c", Call: &engine.ToolCall{Command: "make"}})
		r.take()
		output := func(text string) {
			tr.Live(engine.Event{Type: engine.EventToolOutput, CallID: "c", Text: text})
		}
		output("first\n")
		for range 1000 {
			output(strings.Repeat("é", 50) + "\n")
		}
		output("last\n")
		if got := r.take(); len(got) != 1 || !strings.Contains(got[0], "first") {
			t.Fatalf("at once: %.300q, want the first line alone", got)
		}
		time.Sleep(liveInterval)
		synctest.Wait()
		if got := r.take(); len(got) != 1 || !strings.Contains(got[0], "last") || len(got[0]) > maxLiveOutput+512 {
			t.Fatalf("after the interval: %.300q, want the end of the output", got)
		}
		output("too late\n")
		tr.Live(engine.Event{Type: engine.EventToolResult, CallID: "c", Result: &engine.ToolResult{}})
		time.Sleep(10 * liveInterval)
		if got := r.take(); len(got) != 1 || !strings.Contains(got[0], "completed") {
			t.Fatalf("at the end: %.300q, want the result alone", got)
		}
	})
}

func TestHeldNoticesAreLimited(t *testing.T) {
	tr, _ := newTranslator(t, Client{})
	for n := range 2 * maxHeldNotices {
		tr.Live(engine.Event{Type: engine.EventNotice, Text: strings.Repeat("x", n+1)})
	}
	if len(tr.heldNotices) != maxHeldNotices || len(tr.heldNotices[0]) != maxHeldNotices+1 {
		t.Errorf("holds %q, want the latest %d", tr.heldNotices, maxHeldNotices)
	}
}

func TestFormKeepsTheOrderOfItsFields(t *testing.T) {
	const schema = `{"type":"object","properties":{"user":{"type":"string"},"password":{"type":"string"}}}`
	tr, r := newTranslator(t, Client{Capabilities: Capabilities{Forms: true}})
	r.requests = []engine.Request{{ID: "q", Kind: engine.RequestForm, Schema: json.RawMessage(schema)}}
	tr.Live(engine.Event{Type: engine.EventRequest, Request: &r.requests[0]})
	r.expect(schema)

	var typed sdk.ElicitationSchema
	if err := json.Unmarshal([]byte(schema), &typed); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(typed)
	if err != nil || strings.Index(string(encoded), "user") < strings.Index(string(encoded), "password") {
		t.Errorf("the SDK keeps the order too, so formRequest can go: %s (%v)", encoded, err)
	}
}

func TestOnlyAClearChoiceAnswersAQuestion(t *testing.T) {
	for _, c := range []struct {
		kind    engine.RequestKind
		result  string
		choice  engine.Choice
		content string
	}{
		{engine.RequestPermission, `{"outcome":{"outcome":"selected","optionId":"allow_once"}}`, engine.AllowOnce, ""},
		{engine.RequestPermission, `{"action":"accept"}`, engine.Dismiss, ""},
		{engine.RequestPermission, ``, engine.Dismiss, ""},
		{engine.RequestForm, `{"action":"accept","content":{"a":["x"],"b":false,"f":1.5,"n":9007199254740993,"s":""}}`,
			engine.Accept, `{"a":["x"],"b":false,"f":1.5,"n":9007199254740993,"s":""}`},
		{engine.RequestForm, `{"action":"accept","content":null}`, engine.Accept, `{}`},
		{engine.RequestForm, `{"action":"decline","content":{"a":1}}`, engine.Decline, ""},
		{engine.RequestForm, `{"action":"_shrug"}`, engine.Dismiss, ""},
		{engine.RequestURL, `{"action":"accept","content":{"a":1}}`, engine.Accept, ""},
		{engine.RequestURL, `null`, engine.Dismiss, ""},
	} {
		if got := (Question{kind: c.kind}).Answer(json.RawMessage(c.result)); got.Choice != c.choice || string(got.Content) != c.content {
			t.Errorf("%s %s: %s %s, want %s %s", c.kind, c.result, got.Choice, got.Content, c.choice, c.content)
		}
	}
}

func BenchmarkChunk(b *testing.B) {
	tr, r := newTranslator(b, Client{})
	for b.Loop() {
		tr.Live(engine.Event{Type: engine.EventText, Text: "a few words "})
		r.take()
	}
}

func BenchmarkToolCall(b *testing.B) {
	tr, r := newTranslator(b, Client{})
	call := &engine.ToolCall{Name: "read", Title: "Read a.go", Kind: "read", Input: json.RawMessage(`{"path":"a.go"}`)}
	result := &engine.ToolResult{Content: []engine.Block{engine.Text(strings.Repeat("a line of code\n", 100))}}
	for b.Loop() {
		tr.Live(engine.Event{Type: engine.EventToolCall, CallID: "c", Call: call})
		tr.Live(engine.Event{Type: engine.EventToolStarted, CallID: "c"})
		tr.Live(engine.Event{Type: engine.EventToolResult, CallID: "c", Result: result})
		r.take()
	}
}
