package provider

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/config"
)

func twoCalls() scripted.Reply {
	return scripted.Reply{Thought: "hmm", Chunks: []string{"Let me ", "look <é>."}, Calls: []scripted.ToolCall{
		{Name: "read", Args: `{"path":"a"}`}, {Name: "write", Args: `{"path":"b"}`},
	}}
}

func TestToolLoop(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		first := twoCalls()
		first.Usage = &scripted.Usage{Input: 5, Output: 7, CacheRead: 90, CacheWrite: 11}
		reply := c.step(first)
		equal(t, "emitted", c.thought.String()+"|"+c.text.String(), "hmm|Let me look <é>.")
		equal(t, "text", reply.Message.Text(), "Let me look <é>.")
		equal(t, "calls", calls(reply), `read({"path":"a"}) write({"path":"b"})`)
		equal(t, "stop", reply.Stop, model.StopEnd)
		usage := model.Usage(*first.Usage)
		if api == scripted.Gemini {
			usage.Input, usage.CacheWrite = 16, 0
		}
		equal(t, "usage", reply.Usage, usage)

		made := reply.Message.Calls()
		failed := result(made[1], model.Text("denied"), picture())
		failed.IsError = true
		c.user(failed)
		c.user(result(made[0], model.Text("A"), document(9)), model.Text("and hurry"))
		c.step(scripted.Say("ok"))
		r := c.seen()
		equal(t, "request", fmt.Sprint(r.Key, r.Model, r.System, r.ToolNames(), len(r.Messages)), testKey+"mBe brief.[read write] 3")
		equal(t, "order of results", r.Results()[0].Name+r.Results()[1].Name, "readwrite")
		equal(t, "error flag", r.Results()[1].IsError, api == scripted.Anthropic || api == scripted.Gemini)
		equal(t, "attachments", len(r.Last().Media), 2)
		contains(t, r.Last().Text, "and hurry")
		if api == scripted.Gemini {
			equal(t, "stand-in signature", strings.Contains(string(r.Raw), "skip_thought"), false)
		} else {
			equal(t, "thought sent back", r.Messages[1].Thought, "hmm")
		}
		equal(t, "connections", c.server.Connections(), 1)
	})
}

func TestRequestRepeatsThePreviousOne(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		for range 3 {
			c.user(model.Text("next"), picture())
			made := c.step(twoCalls()).Message
			c.user(result(made.Calls()[0], picture()), result(made.Calls()[1]))
			_, _ = c.try(scripted.Fail(scripted.ServerError))
			c.user(model.Text("again"))
			c.step(scripted.Reply{Thought: "so", Text: "ok"})
			// A conversation that starts afresh, as after a restart, must write the same bytes.
			c.open(api + "/m")
		}
		requests := c.server.Requests()
		for i := 1; i < len(requests); i++ {
			if err := scripted.Repeats(requests[i-1], requests[i]); err != nil {
				t.Fatalf("request %d: %v", i, err)
			}
		}
		if api == scripted.Anthropic {
			equal(t, "cache points", strings.Count(string(c.seen().Raw), "cache_control"), 4)
		}
	})
}

// Whatever happened before, no request is refused, and what a conversation keeps is what a new one would encode.
func TestRandomHistories(t *testing.T) {
	ids := []string{"functions.read:%d", "call_" + strings.Repeat("x", 70) + "%d", "é %d", "toolu_%d"}
	names := []string{"read", "gone", "9 lives", "a.b/c", strings.Repeat("n", 80)}
	ends := []scripted.Failure{"", "", "", "", scripted.Cut, scripted.OutputLimit, scripted.Refusal, scripted.Empty, scripted.StreamError}
	for seed := range uint64(8) {
		random, c := rand.New(rand.NewPCG(seed, 1)), newChat(t, scripted.Chat)
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		id, tools := "openai-chat/m", c.request.Tools
		c.user(model.Text("start"))
		for step := range 25 {
			if random.IntN(3) == 0 {
				id = pick(scripted.APIs()...) + pick("/m", "/m", "/blind")
				c.open(id)
			}
			c.request.Tools, c.request.Effort = tools, pick("", "low", "high")
			if random.IntN(8) == 0 {
				c.request.Tools = nil
			}
			reply := scripted.Reply{Thought: pick("", "hmm"), Text: pick("", " \n", "text"), Fail: ends[random.IntN(len(ends))]}
			for i := range random.IntN(3) {
				reply.Calls = append(reply.Calls, scripted.ToolCall{ID: fmt.Sprintf(pick(ids...), 10*step+i), Name: pick(names...), Args: pick("", `{"a":1}`, `{"a`, "[1]")})
			}
			before := c.request
			got, _ := c.try(reply)
			kept := c.seen().Raw
			fresh, _ := c.registry.Open(t.Context(), c.settings, id, "session")
			_, _ = fresh.Converse().Step(t.Context(), before, nil)
			equal(t, fmt.Sprintf("seed %d, step %d: request", seed, step), string(kept), string(c.seen().Raw))
			made := got.Message.Calls()
			for _, i := range random.Perm(len(made)) {
				c.user(result(made[i], []model.Part{model.Text(pick("", "out\xff")), picture()}[:random.IntN(3)]...))
			}
			if random.IntN(2) == 0 {
				c.user([]model.Part{model.Text(pick("", "more")), document(3)}[:random.IntN(3)]...)
			}
			messages := c.request.Messages
			if random.IntN(6) == 0 {
				// An undo, back to before this step.
				c.request.Messages = messages[:len(before.Messages):len(before.Messages)]
			}
		}
	}
}

func TestOddToolsAreAccepted(t *testing.T) {
	schemas := []string{
		``, `null`, `true`, `{`, `{"type":"string"}`, `{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{"type":"array"}}}]}`,
		`{"$schema":"x","properties":{"$filter":{"enum":[1,""]},"n":{"$ref":"#"},"t":{"type":["string","null"]}},"required":["$filter","no"]}`,
	}
	eachAPI(t, func(t *testing.T, _ string, c *chat) {
		c.request.Tools = []*model.Tool{{Name: "1password.get"}, {Name: "1password/get"}}
		for i, s := range schemas {
			c.request.Tools = append(c.request.Tools, &model.Tool{Name: fmt.Sprint("t", i), Schema: json.RawMessage(s)})
		}
		c.step(scripted.Say("ok"))
		equal(t, "call", calls(c.step(scripted.Call(c.seen().Tools[1].Name, ""))), "1password/get({})")
	})
}

func TestCallsAreToldAsTextWithoutTools(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, c *chat) {
		made := c.step(scripted.Call("read", `{"path":"a"}`)).Message
		c.user(result(made.Calls()[0], model.Text("content")))
		c.request.Tools = nil
		c.step(scripted.Say("summary"))
		equal(t, "calls", len(c.seen().Messages[1].Calls), 0)
		contains(t, c.seen().Text(), `[Called read with {"path":"a"}]`, "[Result of read:]", "content")
	})
}

func TestMediaThatTheModelCannotTakeIsDescribed(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		c.open(api + "/blind")
		c.user(picture(), document(1))
		c.step(scripted.Say("ok"))
		equal(t, "attachments", len(c.seen().Last().Media), 0)
		contains(t, c.seen().Text(), "shot.png", "cannot see images", "spec.pdf", "cannot read PDFs")
	})
}

func TestManyImagesAreShedOldestFirstAndSeldom(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		limit := map[string]int{scripted.Chat: 50, scripted.Responses: 500, scripted.Anthropic: 100, scripted.Gemini: 3000}[api]
		send := func(n int) (sent int) {
			shots := make([]model.Part, n)
			for shot, i := picture(), 0; i < n; i++ {
				shots[i] = shot
			}
			c.user(shots...)
			c.step(scripted.Say("ok"))
			equal(t, "images in the last message", len(c.seen().Last().Media), min(n, limit))
			for _, m := range c.seen().Messages {
				sent += len(m.Media)
			}
			return sent
		}
		equal(t, "at the limit", send(limit), limit)
		equal(t, "past it", send(1), limit/2)
		shed := c.seen()
		contains(t, shed.Messages[0].Text, "more attachments than one request may")
		equal(t, "after that", send(1), limit/2+1)
		equal(t, "repeats", scripted.Repeats(shed, c.seen()), nil)
		equal(t, "too many at once", send(limit+1), limit)
	})
}

func TestLargeAttachmentsAreShed(t *testing.T) {
	c := newChat(t, scripted.Chat)
	c.settings.Providers["groq"] = c.settings.Providers[scripted.Chat]
	c.open("groq/m")
	for range 2 {
		c.user(document(1600 << 10))
		c.step(scripted.Say("ok"))
	}
	equal(t, "old and new attachments", fmt.Sprint(len(c.seen().Messages[0].Media), len(c.seen().Last().Media)), "0 1")
}

func TestEffortAndOutputLimit(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string, c *chat) {
		c.request.Effort = "medium"
		c.step(scripted.Say("ok"))
		want := map[string]string{scripted.Chat: "medium", scripted.Responses: "medium", scripted.Anthropic: "8192", scripted.Gemini: "8192"}[api]
		equal(t, "effort and limit", fmt.Sprint(c.seen().Effort, " ", c.seen().MaxOutput), want+" 32000")

		c.request.Effort, c.request.MaxOutput = "unheard-of", 100
		c.step(scripted.Say("ok"))
		equal(t, "effort and limit", fmt.Sprint(c.seen().Effort, " ", c.seen().MaxOutput), " 100")

		// The caller knows the provider's own count of tokens, so its limit stands, however full the window seems here.
		c.request.MaxOutput = 9000
		c.open(api + "/blind")
		c.user(model.Text(strings.Repeat("word ", 8000)))
		c.step(scripted.Say("ok"))
		equal(t, "the limit", c.seen().MaxOutput, 9000)
	})
}

func TestPresetsSpeakAsTheirProvidersWant(t *testing.T) {
	for _, test := range []struct {
		id, api string
		wants   []string
	}{
		{"anthropic/claude-opus-5-5", scripted.Anthropic, []string{`"type":"adaptive","display":"summarized"`, `"effort":"high"`}},
		{"anthropic/claude-haiku-4-5", scripted.Anthropic, []string{`"budget_tokens":24576`}},
		{"gemini/gemini-3-pro-preview", scripted.Gemini, []string{`"thinkingLevel":"HIGH"`}},
		{"openai/gpt-5", scripted.Responses, []string{`"store":false`, "reasoning.encrypted_content", "prompt_cache_key", `"summary":"auto"`}},
		{"openrouter/anthropic/claude-sonnet-4.6", scripted.Chat, []string{`"reasoning":{"effort":"high"}`, "cache_control"}},
		{"deepseek/deepseek-v4-pro", scripted.Chat, []string{`"reasoning_content":""`}},
		{"mistral/mistral-medium-latest", scripted.Chat, []string{`"role":"assistant","content":"I have the results."`}},
	} {
		t.Run(test.id, func(t *testing.T) {
			c := newChat(t, scripted.Chat)
			made := c.step(scripted.Call("read", "")).Message
			c.user(result(made.Calls()[0]), model.Text("go on"))
			if test.api == scripted.Anthropic {
				c.step(scripted.Say("ok"))
				c.user(model.Text("think now"))
			}
			name, _, _ := strings.Cut(test.id, "/")
			c.settings.Providers[name] = config.Provider{BaseURL: c.server.BaseURL(test.api), APIKey: testKey}
			c.open(test.id)
			c.request.Effort = "high"
			c.step(scripted.Say("ok"))
			contains(t, string(c.seen().Raw), test.wants...)
		})
	}
}

func TestRefusedSignatureIsDropped(t *testing.T) {
	for _, api := range []string{scripted.Responses, scripted.Anthropic, scripted.Gemini} {
		c := newChat(t, api)
		made := c.step(twoCalls()).Message
		c.user(result(made.Calls()[0]), result(made.Calls()[1]))
		// The signatures were made for "m", and will not hold for another model that passes for it.
		c.request.Messages[1].Origin = api + "/blind"
		c.open(api + "/blind")
		c.step(scripted.Reply{Thought: "new", Text: "ok"})
		c.step(scripted.Say("ok"))
		equal(t, api+": refusals", len(c.server.Refusals()), 1)
		if api != scripted.Gemini {
			equal(t, api+": thoughts", c.seen().Messages[1].Thought+"|"+c.seen().Messages[3].Thought, "|new")
		}
	}
}

func TestOptionalFieldsAreGivenUp(t *testing.T) {
	for _, test := range []struct{ api, complaint, field string }{
		{scripted.Chat, "Unrecognized request argument supplied: stream_options", "stream_options"},
		{scripted.Chat, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", `"max_tokens"`},
		{scripted.Chat, "Model does not support parameter reasoningEffort", "reasoning_effort"},
		{scripted.Responses, "Your organization must be verified to generate reasoning summaries.", `"summary"`},
		{scripted.Anthropic, "system.0.cache_control: Extra inputs are not permitted", "cache_control"},
		{scripted.Gemini, "Unable to submit request because it has a maxOutputTokens value of 32000", "maxOutputTokens"},
	} {
		c := newChat(t, test.api)
		c.request.Effort = "low"
		refusal := raw(400, fmt.Sprintf(`{"error":{"message":%q}}`, test.complaint))
		c.step(refusal, scripted.Say("ok"))
		c.step(scripted.Say("ok"))
		for i, r := range c.server.Requests() {
			equal(t, fmt.Sprintf("%s in request %d", test.field, i), strings.Contains(string(r.Raw), test.field), i == 0)
		}
		_, err := c.try(refusal)
		failure(t, err, model.Rejected, test.complaint)
	}
}
