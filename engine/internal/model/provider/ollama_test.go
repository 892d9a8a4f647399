package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/config"
)

const (
	ollamaOK   = `{"message":{"role":"assistant","content":"ok"},"done":false}` + "\n"
	ollamaDone = `{"message":{"role":"assistant","content":""},"done":true,"done_reason":"stop","prompt_eval_count":298,"eval_count":13}` + "\n"
)

// fakeOllama has the models q, mute, which takes no tools, and big:cloud. The scripted model answers the imitated APIs.
type fakeOllama struct {
	*chat
	// mu guards the rest.
	mu sync.Mutex
	// usual is the context size with which it loads q, and size the one that q has, or zero.
	usual, size int
	asked       map[string]int
	// body is the last request to its own chat API, and answer answers the next.
	body   string
	answer http.HandlerFunc
}

func newOllama(t *testing.T, api string, usual int, models map[string]config.Model) *fakeOllama {
	o := &fakeOllama{chat: newChat(t, api), usual: usual, asked: map[string]int{}}
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	o.settings.Providers["ollama"] = config.Provider{API: api, BaseURL: server.URL, Models: models}
	o.open("ollama/q")
	o.user(model.Text("hello"))
	return o
}

func (o *fakeOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/api/") && r.URL.Path != "/v1/models" {
		o.server.ServeHTTP(w, r)
		return
	}
	data, _ := io.ReadAll(r.Body)
	var body struct {
		Model   string
		Options struct {
			Context int `json:"num_ctx"`
		}
	}
	_ = json.Unmarshal(data, &body)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked[r.URL.Path]++
	switch r.URL.Path {
	case "/v1/models":
		fmt.Fprint(w, `{"data":[{"id":"mute:latest","created":1},{"id":"q:latest","created":1},{"id":"big:cloud","created":1}]}`)
	case "/api/show":
		abilities := `,"tools","thinking","vision"`
		if body.Model == "mute:latest" {
			abilities = ""
		}
		fmt.Fprintf(w, `{"capabilities":["completion"%s],"model_info":{"q.context_length":262144}}`, abilities)
	case "/api/ps":
		if o.size == 0 {
			fmt.Fprint(w, `{"models":[]}`)
			return
		}
		fmt.Fprintf(w, `{"models":[{"name":"q:latest","context_length":%d}]}`, o.size)
	case "/api/generate":
		o.size = cmp.Or(body.Options.Context, o.usual)
	case "/api/chat":
		o.size, o.body = cmp.Or(body.Options.Context, o.usual), string(data)
		o.answer(w, r)
	}
}

// says takes a step that its own API answers with a status and lines, and returns the request's body too.
func (o *fakeOllama) says(status int, lines string) (model.Reply, string, error) {
	o.mu.Lock()
	o.answer = func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, lines)
	}
	o.mu.Unlock()
	reply, err := o.try(scripted.Say("from an imitated API"))
	o.mu.Lock()
	defer o.mu.Unlock()
	return reply, o.body, err
}

func (o *fakeOllama) count(path string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.asked[path]
}

func TestOllamaGetsAContextToWorkIn(t *testing.T) {
	for name, test := range map[string]struct{ usual, set, want, loads int }{
		"its default is raised":  {4096, 0, 32768, 1},
		"a chosen size is kept":  {8192, 0, 8192, 1},
		"and so is a large one":  {131072, 0, 131072, 1},
		"settings have the word": {131072, 6000, 6000, 0},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOllama(t, scripted.Chat, test.usual, map[string]config.Model{"q": {ContextWindow: test.set}})
			equal(t, "loads before a request", o.count("/api/generate"), 0)
			for range 2 {
				_, body, err := o.says(200, ollamaOK+ollamaDone)
				equal(t, "error", err, nil)
				contains(t, body, fmt.Sprintf(`"truncate":false,"shift":false,"options":{"num_ctx":%d}`, test.want))
			}
			equal(t, "loads", o.count("/api/generate"), test.loads)

			o.registry.listings["ollama"].until = time.Time{}
			info := open(t, o.registry, o.settings, "ollama/q").Info
			equal(t, "window and images", fmt.Sprint(info.ContextWindow, info.Images), fmt.Sprint(test.want, true))
			equal(t, "each model is shown once", o.count("/api/show"), 3)
		})
	}
}

func TestOllamaConversation(t *testing.T) {
	o := newOllama(t, scripted.Chat, 4096, nil)
	o.request.Effort, o.request.MaxOutput = "high", 500
	reply, _, err := o.says(200, `{"message":{"thinking":"hm"}}
{"message":{"thinking":"m","content":"So."}}
{"message":{"tool_calls":[{"id":"a","function":{"index":0,"name":"read","arguments":{"p":1}}},{"function":{"name":"read","arguments":{}}}]}}
`+ollamaDone)
	equal(t, "reply", fmt.Sprint(o.thought.String(), "|", o.text.String(), "|", calls(reply), "|", reply.Usage, err), `hmm|So.|read({"p":1}) read({})|{298 13 0 0} <nil>`)

	o.user(result(reply.Message.Calls()[1], picture()), result(reply.Message.Calls()[0], model.Text("one")), model.Text("and hurry"))
	reply, body, _ := o.says(200, `{"message":{"content":"<think>a</think>b"},"done":true,"done_reason":"length"}`)
	contains(t, body, `"think":"high"`, `"num_predict":500`, `"tools":[{"type":"function","function":{"name":"read"`,
		`"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"hello"},`+
			`{"role":"assistant","content":"So.","thinking":"hmm","tool_calls":[{"id":"a","function":{"name":"read","arguments":{"p":1}}},`,
		`{"role":"tool","content":"one","tool_name":"read","tool_call_id":"a"},{"role":"tool",`, `and hurry","images":["iVBOR`)
	equal(t, "reply", fmt.Sprint(o.thought.String(), "|", o.text.String(), "|", reply.Stop), "a|b|length")
}

func TestOllamaTextIsShownAsItArrives(t *testing.T) {
	o := newOllama(t, scripted.Chat, 4096, nil)
	shown := make(chan struct{})
	o.mu.Lock()
	o.answer = func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, ollamaOK)
		_ = http.NewResponseController(w).Flush()
		<-shown
		fmt.Fprint(w, ollamaDone)
	}
	o.mu.Unlock()
	_, err := o.conversation.Step(t.Context(), o.request, func(model.Delta) { close(shown) })
	equal(t, "error", err, nil)
}

func TestOllamaFailures(t *testing.T) {
	for _, test := range []struct {
		status int
		lines  string
		kind   model.Failure
		words  string
	}{
		{400, `{"error":"the input length exceeds the context length"}`, model.Overflow, "too long"},
		{404, `{"error":"model 'q' not found"}`, model.Permanent, "`ollama pull q`"},
		{500, `{"error":"model requires more system memory (9 GiB) than is available (5 GiB)"}`, model.Permanent, "smaller contextWindow"},
		{200, ollamaOK + `{"error":"XML syntax error on line 5: element <parameter> closed by </function>"}`, model.Transient, "wrote a tool call"},
		{500, `{"error":"error parsing tool call: raw='{\"text\": context length', err=invalid character"}`, model.Transient, "wrote a tool call"},
		{200, ollamaOK + `{"message":{"con`, model.Transient, "was cut"},
	} {
		_, _, err := newOllama(t, scripted.Chat, 4096, nil).says(test.status, test.lines)
		failure(t, err, test.kind, test.words)
	}

	o := newOllama(t, scripted.Chat, 4096, nil)
	o.request.Effort = "low"
	_, body, _ := o.says(400, `{"error":"\"q\" does not support thinking"}`)
	equal(t, "sent again without think", fmt.Sprint(o.count("/api/chat"), strings.Contains(body, "think")), "2 false")
}

func TestOllamaIsNeverSentMoreThanItKeeps(t *testing.T) {
	for api, advice := range map[string]string{scripted.Chat: "contextWindow", scripted.Responses: "OLLAMA_CONTEXT_LENGTH", scripted.Anthropic: "OLLAMA_CONTEXT_LENGTH"} {
		o := newOllama(t, api, 5000, nil)
		o.user(model.Text(strings.Repeat("word ", 5000)))
		_, _, err := o.says(200, ollamaOK+ollamaDone)
		failure(t, err, model.Overflow, "5000 tokens", advice)
		o.request.System = strings.Repeat("word ", 5000)
		_, _, err = o.says(200, ollamaOK+ollamaDone)
		failure(t, err, model.Permanent, advice)
		equal(t, "requests", len(o.server.Requests())+o.count("/api/chat"), 0)
	}
}

func TestOllamaModels(t *testing.T) {
	o := newOllama(t, scripted.Chat, 4096, nil)
	info := func(id string) model.Info { return open(t, o.registry, o.settings, id).Info }
	equal(t, "the default takes tools", info("ollama").ID, "ollama/q:latest")
	equal(t, "a name in capitals", info("ollama/Q").Images, true)
	equal(t, "warning", info("ollama/q").Warning, "")
	contains(t, info("ollama/mute").Warning, "ollama/mute cannot read or change files")

	equal(t, "window in the cloud", info("ollama/big:cloud").ContextWindow, 262144)
	o.open("ollama/big:cloud")
	o.step(scripted.Say("ok"))
	equal(t, "loads", o.count("/api/generate"), 0)
}

func TestOllamaBehindAProxyThatPassesOnlyV1(t *testing.T) {
	c := newChat(t, scripted.Chat)
	c.preset("ollama/q", scripted.Chat)
	c.step(scripted.Say("ok"))
	equal(t, "text", c.text.String(), "ok")
}
