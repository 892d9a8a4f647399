package provider

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/config"
)

// newLlamaCpp opens a model at a llama.cpp that has one, with a name of its own and a template of these abilities.
func newLlamaCpp(t *testing.T, api, abilities string) (*chat, model.Info) {
	c := newChat(t, api)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/models":
			fmt.Fprint(w, `{"data":[{"id":"q-Q4_K_M.gguf","owned_by":"llamacpp"}]}`)
		case "/props":
			fmt.Fprintf(w, `{"default_generation_settings":{"n_ctx":9000},"modalities":{"vision":true},"chat_template_caps":{%s}}`, abilities)
		default:
			c.server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	c.settings.Providers["mine"] = config.Provider{API: api, BaseURL: server.URL + "/v1", APIKey: testKey}
	c.open("mine/q")
	return c, open(t, c.registry, c.settings, "mine/q").Info
}

// twoCalls gives the history a reply with two calls, their results and a word from the user.
func (c *chat) twoCalls() {
	both := c.step(scripted.Reply{Text: "So.", Calls: []scripted.ToolCall{{Name: "read", Args: `{"p":1}`}, {Name: "write", Args: `{"p":2}`}}}).Message
	c.user(result(both.Calls()[0], model.Text("one")), result(both.Calls()[1], model.Text("two")), model.Text("and hurry"))
}

func TestLlamaCppInEachAPI(t *testing.T) {
	for _, api := range []string{scripted.Chat, scripted.Responses, scripted.Anthropic} {
		c, info := newLlamaCpp(t, api, "")
		equal(t, api+": window, images, PDFs and warning", fmt.Sprint(info.ContextWindow, info.Images, info.PDFs, info.Warning), "9000 true false")
		call := c.step(scripted.Call("read", "{}")).Message
		c.user(result(call.Calls()[0], picture()))
		c.step(scripted.Say("ok"))
		_, after, _ := strings.Cut(string(c.seen().Raw), "Attachments from read:")
		contains(t, after, "iVBOR")
	}
}

func TestLlamaCppRouter(t *testing.T) {
	for args, want := range map[string]string{
		`"--ctx-size","16384"`:                                 "16384 true",
		`"--ctx-size","16384","--parallel","2"`:                "8192 true",
		`"--ctx-size","16384","--kv-unified","--parallel","2"`: "16384 true",
		`"--parallel","-1","--ctx-size"`:                       "32768 true",
	} {
		server, _ := local(t, map[string]string{"/v1/models": `{"data":[{"id":"q","owned_by":"llamacpp","status":{"value":"unloaded","args":[` +
			args + `]},"architecture":{"input_modalities":["text","image"]}}]}`})
		r, s := registry(t), &config.Settings{Providers: map[string]config.Provider{"llamacpp": {BaseURL: server.URL}}}
		info := open(t, r, s, "llamacpp/q").Info
		equal(t, args, fmt.Sprint(info.ContextWindow, info.Images), want)
		equal(t, "another name is another model", open(t, r, s, "llamacpp/other").Info.Images, false)
	}
}

func TestTemplateWithoutTools(t *testing.T) {
	_, info := newLlamaCpp(t, scripted.Chat, `"supports_tools":false`)
	contains(t, info.Warning, "mine/q cannot read or change files")
}

// raised is how llama.cpp passes on a template's exception.
func raised(status int, words string) scripted.Reply {
	return raw(status, fmt.Sprintf(`{"error":{"code":%d,"type":"server_error","message":`+
		`"\n------------\nWhile executing CallExpression at line 4, column 3 in source:\n...\nError: Jinja Exception: %s"}}`, status, words))
}

func TestTemplateWithOneCallToAMessage(t *testing.T) {
	for abilities, replies := range map[string][]scripted.Reply{
		`"supports_parallel_tool_calls":false`: {scripted.Say("ok")},
		``:                                     {raised(400, "This model only supports single tool-calls at once!"), scripted.Say("ok")},
	} {
		c, _ := newLlamaCpp(t, scripted.Chat, abilities)
		c.twoCalls()
		c.step(replies...)
		contains(t, string(c.seen().Raw), `"arguments":"{\"p\":1}"}}],"content":"So."},{"role":"tool","tool_call_id":"call_1","content":"one"},`+
			`{"role":"assistant","tool_calls":[{"id":"call_2","type":"function","function":{"name":"write","arguments":"{\"p\":2}"}}],"content":""},`+
			`{"role":"tool","tool_call_id":"call_2","content":"two"}`)
	}
}

func TestMistralTemplateUnderAnotherName(t *testing.T) {
	for status, words := range map[int]string{
		400: "Tool call IDs should be alphanumeric strings with length 9!",
		500: "After the optional system message, conversation roles must alternate user and assistant roles",
	} {
		c, _ := newLlamaCpp(t, scripted.Chat, "")
		c.twoCalls()
		c.step(raised(status, words), scripted.Say("ok"))
		contains(t, string(c.seen().Raw), `"I have the results."`)
		equal(t, "long ids", strings.Contains(string(c.seen().Raw), "call_1"), false)
	}
}

func TestLlamaCppFailures(t *testing.T) {
	for _, test := range []struct {
		reply scripted.Reply
		kind  model.Failure
		words string
	}{
		{raised(500, "No more than the context length, please"), model.Rejected, "refused the request"},
		{raw(400, `{"error":{"code":400,"message":"model 'q' not found","type":"invalid_request_error"}}`), model.Permanent, "does not know the model"},
		{raw(400, `{"error":{"message":"request (9020 tokens) exceeds the available context size (4096 tokens), try increasing it"}}`), model.Overflow, "too long"},
		{scripted.Events(`{"error":{"code":500,"message":"Failed to parse input at pos 18: the context size"}}`), model.Transient, "wrote a tool call"},
	} {
		_, err := newChat(t, scripted.Chat).try(test.reply)
		failure(t, err, test.kind, test.words)
	}
}

func TestLoadingModelIsAwaited(t *testing.T) {
	t.Parallel()
	loading := raw(503, `{"error":{"message":"Loading model","type":"unavailable_error","code":503}}`)
	c := newChat(t, scripted.Chat)
	c.step(loading, scripted.Say("ok"))

	ctx, stop := context.WithCancel(t.Context())
	c.server.Handle(func(*scripted.Request) scripted.Reply {
		return scripted.Reply{Raw: func(w http.ResponseWriter) { loading.Raw(w); stop() }}
	})
	_, err := c.conversation.Step(ctx, c.request, nil)
	equal(t, "error after Stop", err, context.Canceled)

	c.change(scripted.Chat, func(p *config.Provider) { p.StallTimeout = 1000 })
	_, err = c.try(loading)
	failure(t, err, model.Transient, "still loading")
}

func TestKeptConnectionThatProvesDead(t *testing.T) {
	hangUp := scripted.Reply{Raw: func(w http.ResponseWriter) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.Close()
		}
	}}
	c := newChat(t, scripted.Chat)
	_, err := c.try(hangUp)
	failure(t, err, model.Transient, io.EOF.Error())
	equal(t, "requests on a new connection", len(c.server.Requests()), 1)

	c.step(raw(200, deltas(`{"content":"ok"}`)))
	c.step(hangUp, scripted.Say("ok"))
	equal(t, "requests", len(c.server.Requests()), 4)
}

func TestResponsesWithoutIndexes(t *testing.T) {
	c := newChat(t, scripted.Responses)
	item := func(event, fields string) string {
		return `{"type":"response.output_item.` + event + `","item":{` + fields + `}}`
	}
	const thought, text = `"type":"reasoning","id":"rs"`, `"type":"message","id":"msg"`
	call := func(id string) string { return `"type":"function_call","name":"read","call_id":"` + id + `"` }
	reply := c.step(scripted.Events(
		item("added", thought), `{"type":"response.reasoning_text.delta","item_id":"rs","delta":"hmm"}`,
		item("added", text), `{"type":"response.output_text.delta","item_id":"msg","delta":"So."}`,
		item("added", call("a")), `{"type":"response.function_call_arguments.delta","item_id":"a","delta":"{\"p\":1}"}`,
		item("added", call("b")), `{"type":"response.function_call_arguments.delta","item_id":"b","delta":"{\"p\":2}"}`,
		item("done", thought+`,"content":[{"text":"hmm"}]`), item("done", text+`,"content":[{"text":"So."}]`),
		item("done", call("a")+`,"arguments":"{\"p\":1}"`), item("done", call("b")+`,"arguments":"{\"p\":2}"`),
		`{"type":"response.completed","response":{}}`))
	equal(t, "reply", c.thought.String()+"|"+c.text.String()+"|"+calls(reply), `hmm|So.|read({"p":1}) read({"p":2})`)
}
