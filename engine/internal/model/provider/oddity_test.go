package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
)

func deltas(deltas ...string) string {
	var body string
	for _, d := range deltas {
		body += `data: {"choices":[{"delta":` + d + "}]}\n\n"
	}
	return body + "data: [DONE]\n\n"
}

func pieces(pieces ...string) string {
	for i, p := range pieces {
		pieces[i] = `{"tool_calls":[` + p + `]}`
	}
	return deltas(pieces...)
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

type oddity struct{ name, api, body, want string }

// oddities are streams as servers really send them, and want is "thought|text|calls|stop".
func oddities() []oddity {
	const chat, read, readA, readB = scripted.Chat, `"function":{"name":"read"`, `"function":{"name":"read","arguments":"{\"p\":\"a\"}"}`, `"function":{"name":"read","arguments":"{\"p\":\"b\"}"}`
	const a, both = `||read({"p":"a"})|end`, `||read({"p":"a"}) read({"p":"b"})|end`
	return []oddity{
		{"no id or index", chat, pieces(`{`+readA+`}`, `{`+readB+`}`), both},
		{"one index for all", chat, pieces(`{"index":0,"id":"1",`+readA+`}`, `{"index":0,"id":"2",`+readB+`}`), both},
		{"one id for all", chat, pieces(`{"index":0,"id":"1",`+readA+`}`, `{"index":1,"id":"1",`+readB+`}`), both},
		{"one id and index for all", chat, pieces(`{"index":0,"id":"1",`+readA+`}`, `{"index":0,"id":"1",`+readB+`}`), both},
		{"interleaved", chat, pieces(`{"index":0,"id":"1",`+read+`}}`, `{"index":1,"id":"2",`+readB+`}`, `{"index":0,"function":{"arguments":"{\"p\":\"a\"}"}}`), both},
		{"name in every piece", chat, pieces(`{"index":0,`+read+`,"arguments":"{\"p\":"}}`, `{"index":0,`+readA[:len(read)]+`,"arguments":"\"a\"}"}}`, `{"index":0,`+read+`,"arguments":""}}`), a},
		{"new id in every piece", chat, pieces(`{"index":0,"id":"1",`+read+`}}`, `{"index":0,"id":"2","function":{"arguments":"{\"p\":\"a\"}"}}`), a},
		{"placeholder arguments", chat, pieces(`{"index":0,`+read+`,"arguments":"{}"}}`, `{"index":0,"function":{"arguments":"{\"p\":\"a\"}"}}`), a},
		{"object arguments", chat, pieces(`{` + read + `,"arguments":{"p": "a"}}}`), a},
		{"arguments encoded twice", chat, pieces(`{` + read + `,"arguments":"\"{\\\"p\\\":\\\"a\\\"}\""}}`), a},
		{"empty arguments", chat, pieces(`{"index":0,`+read+`,"arguments":""}}`, `{"index":1,`+read+`,"arguments":null}}`), "||read({}) read({})|end"},
		{"broken arguments", chat, pieces(`{` + read + `,"arguments":"{'p'"}}`), "||read({}!{'p')|end"},
		{"stop with calls", chat, events(`{"choices":[{"delta":{"tool_calls":[{` + readA + `}]},"finish_reason":"stop"}]}`), a},
		{"tool_calls with none", chat, events(`{"choices":[{"delta":{"content":"hi"},"finish_reason":"tool_calls"}]}`), "|hi||end"},
		{"cut before any argument", chat, events(`{"choices":[{"delta":{"tool_calls":[{` + read + `}}]},"finish_reason":"length"}]}`), "|||length"},
		{"reasoning fields", chat, deltas(`{"reasoning_content":"a","content":null}`, `{"reasoning":"b"}`, `{"content":"hi","reasoning_content":null}`), "ab|hi||end"},
		{"think tags", chat, deltas(`{"content":"\n<thi"}`, `{"content":"nk>a < b</th"}`, `{"content":"ink>\n\n"}`, `{"content":"use <think>"}`), "a < b|use <think>||end"},
		{"almost a tag", chat, deltas(`{"content":"<th"}`), "|<th||end"},
		{"list of content", chat, deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"hi"}]}`), "a|hi||end"},
		{"no choice, then two", chat, events(`{"choices":[]}`, `{"choices":null}`, `{"choices":[{"delta":{"content":"hi"}},{"delta":{"content":"no"}}]}`, "[DONE]"), "|hi||end"},
		{"refusal field", chat, deltas(`{"refusal":"no"}`), "|no||refusal"},
		{"fields of other types", chat, events(`{"object":7,"choices":[{"delta":{"content":"hi","tool_calls":{}},"finish_reason":"eos"}],"usage":[]}`), "|hi||end"},
		{"no streaming", chat, "{\n \"choices\": [{\"message\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]\n}", "|hi||end"},

		{"arguments at the start", scripted.Anthropic, events(`{"type":"content_block_start","content_block":{"type":"tool_use","name":"read","input":{"p":"a"}}}`, `{"type":"message_stop"}`), a},
		{"server's own tool", scripted.Anthropic, events(`{"type":"content_block_start","content_block":{"type":"server_tool_use","name":"web"}}`,
			`{"type":"content_block_delta","delta":{"partial_json":"{}"}}`, `{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"hi"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`), "|hi||end"},

		{"only the end", scripted.Responses, events(`{"type":"response.completed","response":{"output":[{"type":"function_call","name":"read","arguments":{"p":"a"}}]}}`), a},
		{"only deltas", scripted.Responses, events(`{"type":"response.reasoning_summary_text.delta","delta":"a"}`, `{"type":"response.reasoning_summary_text.delta","summary_index":1,"delta":"b"}`,
			`{"type":"response.refusal.delta","delta":"no"}`, `{"type":"response.completed"}`), "a\n\nb|no||refusal"},

		{"no arguments", scripted.Gemini, events(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"read"}}]},"finishReason":"STOP"}]}`), "||read({})|end"},
		{"blocked prompt", scripted.Gemini, events(`{"promptFeedback":{"blockReason":"OTHER"}}`), "|||refusal"},
	}
}

func TestOddStreams(t *testing.T) {
	framings := map[string]*strings.Replacer{
		"plain": strings.NewReplacer(), "CRLF": strings.NewReplacer("\n", "\r\n"), "tight": strings.NewReplacer("\n\n", "\n", "data: ", "data:"),
		"comments": strings.NewReplacer("data: ", ": PROCESSING\n\ndata: ping\n\nid: 1\ndata: "),
	}
	for _, odd := range oddities() {
		t.Run(odd.api+" "+odd.name, func(t *testing.T) {
			c := newChat(t, odd.api)
			for name, framing := range framings {
				c.request.Messages = nil
				reply := c.step(raw(http.StatusOK, framing.Replace(odd.body)))
				equal(t, name, fmt.Sprint(c.thought.String(), "|", reply.Message.Text(), "|", calls(reply), "|", reply.Stop), odd.want)
				equal(t, "usage", reply.Usage, model.Usage{})
			}
		})
	}
}

func TestRepeatedIDsAndBrokenArguments(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		reply, err := c.try(scripted.Reply{NoUsage: true, Calls: []scripted.ToolCall{{ID: "x", Name: "read"}, {ID: "x", Name: "read", Args: `{"p":`}}})
		if api == scripted.Gemini {
			failure(t, err, model.Transient, "MALFORMED_FUNCTION_CALL")
			return
		}
		equal(t, "calls", calls(reply), `read({}) read({}!{"p":)`)
		equal(t, "usage", reply.Usage, model.Usage{})
	})
}

func TestOpaqueDataGoesBackToItsModelAlone(t *testing.T) {
	for _, odd := range []oddity{
		{"signature after the text", scripted.Chat, deltas(`{"content":"hi"}`, `{"reasoning_details":[{"type":"reasoning.encrypted","data":"KEPT"}]}`), `"data":"KEPT"`},
		{"signed in pieces", scripted.Chat, deltas(`{"reasoning_details":[{"type":"reasoning.text","text":"a"}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"KEPT"}]}`, `{"content":"hi"}`), `"text":"ab","signature":"KEPT"`},
		{"extra content", scripted.Chat, pieces(`{"id":"1","function":{"name":"read"},"extra_content":{"google":"KEPT"}}`), `"extra_content":{"google":"KEPT"}`},
		{"redacted", scripted.Anthropic, events(`{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"KEPT"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"hi"}}`, `{"type":"message_stop"}`), `"redacted_thinking","data":"KEPT"`},
		{"phase", scripted.Responses, events(`{"type":"response.completed","response":{"output":[{"type":"message","phase":"KEPT","content":[{"text":"hi"}]}]}}`), `"phase":"KEPT"`},
		{"call id", scripted.Gemini, events(`{"candidates":[{"content":{"parts":[{"functionCall":{"id":"KEPT","name":"read"}}]},"finishReason":"STOP"}]}`), `"functionResponse":{"id":"KEPT"`},
	} {
		t.Run(odd.name, func(t *testing.T) {
			c := newChat(t, odd.api)
			made := c.step(raw(http.StatusOK, odd.body)).Message
			for _, call := range made.Calls() {
				c.user(result(call))
			}
			c.step(scripted.Say("ok"))
			contains(t, string(c.seen().Raw), odd.want)
			c.open(odd.api + "/blind")
			c.step(scripted.Say("ok"))
			equal(t, "sent to another model", strings.Contains(string(c.seen().Raw), "KEPT"), false)
		})
	}
}

// Whatever a server sends, the reply is what was emitted, can be stored, and has calls only if it succeeded.
func FuzzStream(f *testing.F) {
	for _, odd := range oddities() {
		f.Add(odd.body)
	}
	c := newChat(f, scripted.Chat)
	f.Fuzz(func(t *testing.T, body string) {
		for _, api := range scripted.APIs() {
			c.tb, c.request.Messages = t, nil
			c.open(api + "/m")
			reply, err := c.try(raw(http.StatusOK, body))
			size := 0
			for _, p := range reply.Message.Parts {
				size += len(p.Text)
				if p.Kind == model.KindCall && (err != nil || p.Args[0] != '{' || p.Name == "") {
					t.Errorf("%s: call %+v with error %v", api, p, err)
				}
			}
			equal(t, "size of the text", size, c.text.Len()+c.thought.Len())
			equal(t, "has a stop reason", reply.Stop != "", err == nil)
			if _, err := json.Marshal(reply.Message); err != nil {
				t.Error(err)
			}
		}
	})
}
