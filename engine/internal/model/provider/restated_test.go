package provider

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
)

func TestRestatedCallsRunOnce(t *testing.T) {
	const (
		args, front, back = `{"p":"a","q":1}`, `{"p":"`, `a","q":1}`
		once              = "read(" + args + ")"
		twice             = once + " " + once
	)
	piece := func(index int, id, name, args string) string {
		return fmt.Sprintf(`{"index":%d,"id":%q,"function":{"name":%q,"arguments":%q}}`, index, id, name, args)
	}
	more := func(args string) string { return piece(0, "", "", args) }
	whole := piece(0, "1", "read", args)
	closing := func(delta, calls string) string {
		return events(`{"choices":[{"delta":`+delta+`}]}`, `{"choices":[{"message":{"tool_calls":[`+calls+`]},"finish_reason":"tool_calls"}]}`)
	}
	toolUse := func(index int, id string) string {
		return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"tool_use","id":%q,"name":"read","input":{}}}`, index, id)
	}
	input := func(index int, args string) string {
		return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"partial_json":%q}}`, index, args)
	}
	item := func(id, args string) string {
		return fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":"read","arguments":%q}`, id, args)
	}
	itemEvent := func(state string, index int, item string) string {
		return fmt.Sprintf(`{"type":"response.output_item.%s","output_index":%d,"item":%s}`, state, index, item)
	}
	completed := `{"type":"response.completed","response":{"output":[` + item("1", args) + `]}}`
	candidate := func(parts string) string {
		return `{"candidates":[{"content":{"parts":[` + parts + `]},"finishReason":"STOP"}]}`
	}
	const chat, stop, function = scripted.Chat, `{"type":"message_stop"}`, `{"functionCall":{"name":"read","args":` + args + `}}`
	for _, odd := range []oddity{
		{"in a later chunk", chat, pieces(piece(0, "1", "read", front), more(back), whole), once},
		{"at another index", chat, pieces(whole, piece(1, "1", "read", `{ "q": 1, "p": "a" }`)), once},
		{"without its id", chat, pieces(whole, piece(0, "", "read", args)), once},
		{"after another call", chat, pieces(whole, piece(1, "2", "write", "{}"), whole), once + " write({})"},
		{"completed at another index", chat, pieces(piece(0, "1", "read", front), piece(1, "1", "read", args)), once},
		{"continued at another index", chat, pieces(piece(0, "1", "read", front), piece(1, "1", "", back)), once},
		{"arguments twice", chat, pieces(whole, more(args)), once},
		{"arguments twice in pieces", chat, pieces(piece(0, "1", "read", front), more(back), more(front), more(back)), once},
		{"cumulative", chat, pieces(piece(0, "1", "read", "{"), more(front), more(front), more(args)), once},
		{"nested, not cumulative", chat, pieces(piece(0, "1", "read", `{"p":`), more(`{"p":1}`), more("}")), `read({"p":{"p":1}})`},
		{"different objects", chat, pieces(whole, more(`{"p":2}`)), `read({}!` + args + `{"p":2})`},
		{"name in pieces", chat, pieces(piece(0, "1", "r", ""), piece(0, "", "ea", ""), piece(0, "1", "d", args)), once},
		{"cumulative name", chat, pieces(piece(0, "1", "re", ""), whole), once},
		{"two names at one index", chat, pieces(piece(0, "", "write", ""), piece(0, "", "read", args)), "write({}) " + once},
		{"closing message", chat, closing(`{"tool_calls":[`+whole+`]}`, piece(0, "other", "read", args)), once},
		{"closing message completes", chat, closing(`{"tool_calls":[`+piece(0, "1", "read", front)+`]}`, whole), once},
		{"only in the closing message", chat, closing(`{"content":"hi"}`, whole), once},
		{"at another index without its id", chat, pieces(whole, piece(1, "", "read", args)), once},
		{"with a fresh id", chat, pieces(whole, piece(0, "2", "read", args)), once},
		{"with a fresh id in pieces", chat, pieces(whole, piece(0, "2", "read", front), more(back)), once},
		{"a fresh id and other arguments", chat, pieces(whole, piece(0, "2", "read", "{}")), once + " read({})"},
		{"two ids in one event", chat, pieces(whole + "," + piece(0, "2", "read", args)), twice},
		{"two ids at two indexes", chat, pieces(whole, piece(1, "2", "read", args)), twice},
		{"two indexes", chat, pieces(piece(0, "", "read", args), piece(1, "", "read", args)), twice},

		{"block again", scripted.Anthropic, events(toolUse(0, "1"), input(0, args), toolUse(1, "1"), input(1, args), stop), once},
		{"input again", scripted.Anthropic, events(toolUse(0, "1"), input(0, front), input(0, back), input(0, args), stop), once},
		{"without its id", scripted.Anthropic, events(toolUse(0, "1"), input(0, args), toolUse(1, ""), input(1, args), stop), once},
		{"with a fresh id", scripted.Anthropic, events(toolUse(0, "1"), input(0, args), toolUse(0, "2"), input(0, args), stop), once},
		{"two ids", scripted.Anthropic, events(toolUse(0, "1"), input(0, args), toolUse(1, "2"), input(1, args), stop), twice},

		{"done elsewhere", scripted.Responses, events(itemEvent("added", 0, item("1", "")), itemEvent("done", 1, item("1", args)), completed), once},
		{"never done", scripted.Responses, events(itemEvent("added", 0, item("1", "")), completed), once},
		{"only at the end", scripted.Responses, events(`{"type":"response.output_text.delta","delta":"hi"}`, completed), once},
		{"without its id", scripted.Responses, events(itemEvent("done", 0, item("1", args)), itemEvent("done", 1, item("", args)), completed), once},
		{"with a fresh id", scripted.Responses, events(itemEvent("done", 0, item("1", args)), itemEvent("done", 0, item("2", args)), completed), once},
		{"two ids", scripted.Responses, events(itemEvent("done", 0, item("1", args)), itemEvent("done", 1, item("2", args)), completed), twice},

		{"in a later chunk", scripted.Gemini, events(candidate(function), candidate(function)), once},
		{"listed twice", scripted.Gemini, events(candidate(function + "," + function)), twice},
	} {
		t.Run(odd.api+" "+odd.name, func(t *testing.T) {
			equal(t, "calls", calls(newChat(t, odd.api).step(raw(http.StatusOK, odd.body))), odd.want)
		})
	}
}

func TestOllamaRestatedCallsRunOnce(t *testing.T) {
	line := func(index int) string {
		return fmt.Sprintf(`{"message":{"tool_calls":[{"function":{"index":%d,"name":"read","arguments":{}}}]}}`+"\n", index)
	}
	reply, _, err := newOllama(t, scripted.Chat, 4096, nil).says(http.StatusOK, line(0)+line(1)+line(0)+ollamaDone)
	equal(t, "error", err, nil)
	equal(t, "calls", calls(reply), "read({}) read({})")
}

func TestUsageOutlivesItsStream(t *testing.T) {
	want := model.Usage{Input: 5, Output: 7}
	for api, body := range map[string]string{
		scripted.Chat: events(`{"usage":{"prompt_tokens":5,"completion_tokens":7},"choices":[{"delta":{"content":"hi"}}]}`),
		scripted.Anthropic: events(`{"type":"message_start","message":{"usage":{"input_tokens":5,"output_tokens":7}}}`,
			`{"type":"content_block_start","content_block":{"type":"text","text":"hi"}}`),
		scripted.Responses: events(`{"type":"response.in_progress","response":{"usage":{"input_tokens":5,"output_tokens":7}}}`,
			`{"type":"response.output_text.delta","delta":"hi"}`),
		scripted.Gemini: events(`{"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":7},"candidates":[{"content":{"parts":[{"text":"hi"}]}}]}`),
	} {
		t.Run(api, func(t *testing.T) {
			c := newChat(t, api)
			reply, err := c.try(raw(http.StatusOK, body))
			failure(t, err, model.Transient)
			equal(t, "usage when cut", reply.Usage, want)

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c.request.Messages = c.request.Messages[:1]
			c.server.Handle(func(*scripted.Request) scripted.Reply {
				return scripted.Reply{Raw: func(w http.ResponseWriter) { _, _ = io.WriteString(w, body+body) }}
			})
			reply, err = c.conversation.Step(ctx, c.request, func(model.Delta) { cancel() })
			equal(t, "error", err, context.Canceled)
			equal(t, "usage when cancelled", reply.Usage, want)
		})
	}
	for api, event := range map[string]string{
		scripted.Chat:      `{"error":{"message":"down"},"usage":{"prompt_tokens":5,"completion_tokens":7}}`,
		scripted.Responses: `{"type":"response.failed","response":{"usage":{"input_tokens":5,"output_tokens":7}}}`,
	} {
		reply, _ := newChat(t, api).try(raw(http.StatusOK, events(event)))
		equal(t, api+" usage beside an error", reply.Usage, want)
	}
}
