package provider

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/budget"
	"bulkhead/internal/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testKey = "sk-test-0123456789abcdef"

// chat is a conversation with the scripted model, through the registry.
type chat struct {
	tb           testing.TB
	server       *scripted.Server
	registry     *Registry
	settings     *config.Settings
	conversation model.Conversation
	request      model.Request
	// text and thought are what the last step emitted.
	text, thought strings.Builder
}

// newChat has a provider for each API, named after it, and opens the model "m" of one. Any refusal fails the test.
func newChat(tb testing.TB, api string) *chat {
	c := &chat{tb: tb, server: scripted.Start(), registry: NewRegistry(nil, nil, budget.ForBodies(), nil)}
	tb.Cleanup(func() {
		c.registry.Close()
		c.server.Close()
		if refusals := c.server.Refusals(); len(refusals) > 0 && !strings.Contains(tb.Name(), "Refused") {
			tb.Errorf("refused: %q", refusals)
		}
	})
	c.settings = &config.Settings{Providers: map[string]config.Provider{}}
	for _, api := range scripted.APIs() {
		c.settings.Providers[api] = config.Provider{API: api, BaseURL: c.server.BaseURL(api), APIKey: testKey, Models: map[string]config.Model{
			"m":     {ContextWindow: 1e7, MaxOutput: 32000, Images: new(true), PDFs: new(true), Reasoning: new(true)},
			"blind": {ContextWindow: 20000, MaxOutput: 16000, Images: new(false)},
		}}
	}
	c.request = model.Request{System: "Be brief.", Tools: []*model.Tool{{Name: "read"}, {Name: "write"}}}
	c.open(api + "/m")
	return c
}

func eachAPI(t *testing.T, test func(t *testing.T, api string, c *chat)) {
	for _, api := range scripted.APIs() {
		t.Run(api, func(t *testing.T) { test(t, api, newChat(t, api)) })
	}
}

func (c *chat) open(id string) {
	c.tb.Helper()
	m, err := c.registry.Open(c.tb.Context(), c.settings, id, "session")
	if err != nil {
		c.tb.Fatal(err)
	}
	c.conversation = m.Converse()
}

// change edits the provider of an API, and opens its model again.
func (c *chat) change(api string, edit func(*config.Provider)) {
	p := c.settings.Providers[api]
	edit(&p)
	c.settings.Providers[api] = p
	c.open(api + "/m")
}

func (c *chat) user(parts ...model.Part) {
	c.request.Messages = append(c.request.Messages, &model.Message{Role: model.User, Parts: parts})
}

// try takes a step that the server answers with replies in turn, the last as often as it is asked, and adds what came
// to the history with unique call ids, as the engine does.
func (c *chat) try(replies ...scripted.Reply) (model.Reply, error) {
	if len(c.request.Messages) == 0 {
		c.user(model.Text("hello"))
	}
	queue := make(chan scripted.Reply, len(replies))
	for _, r := range replies {
		queue <- r
	}
	answer := func(*scripted.Request) scripted.Reply {
		select {
		case r := <-queue:
			return r
		default:
			return replies[len(replies)-1]
		}
	}
	c.server.Handle(answer)
	c.server.HandleSide(answer)
	c.text.Reset()
	c.thought.Reset()
	reply, err := c.conversation.Step(c.tb.Context(), c.request, func(d model.Delta) {
		if d.Thought {
			c.thought.WriteString(d.Text)
		} else {
			c.text.WriteString(d.Text)
		}
	})
	for i := range reply.Message.Parts {
		if p := &reply.Message.Parts[i]; p.Kind == model.KindCall && p.CallID == "" {
			p.CallID = fmt.Sprintf("made_%d_%d", len(c.request.Messages), i)
		}
	}
	c.request.Messages = append(c.request.Messages, &reply.Message)
	return reply, err
}

func (c *chat) step(replies ...scripted.Reply) model.Reply {
	c.tb.Helper()
	reply, err := c.try(replies...)
	if err != nil {
		c.tb.Fatal(err)
	}
	return reply
}

// seen returns the last request that the server took.
func (c *chat) seen() *scripted.Request {
	requests := c.server.Requests()
	return requests[len(requests)-1]
}

func result(call model.Part, content ...model.Part) model.Part {
	return model.Part{Kind: model.KindResult, CallID: call.CallID, Name: call.Name, Content: content}
}

func picture() model.Part {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2)))
	return model.Part{Kind: model.KindMedia, MIME: "image/png", Name: "shot.png", Data: data.Bytes()}
}

func document(size int) model.Part {
	return model.Part{Kind: model.KindMedia, MIME: model.PDF, Name: "spec.pdf", Data: append([]byte("%PDF-1.7\n"), make([]byte, size)...)}
}

func raw(status int, body string) scripted.Reply {
	return scripted.Reply{Raw: func(w http.ResponseWriter) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}}
}

// calls shows a reply's calls as name(arguments), with a "!" before arguments that are broken.
func calls(reply model.Reply) string {
	var shown []string
	for _, p := range reply.Message.Calls() {
		args := string(p.Args)
		if p.BadArgs != "" {
			args += "!" + p.BadArgs
		}
		shown = append(shown, p.Name+"("+args+")")
	}
	return strings.Join(shown, " ")
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func contains(tb testing.TB, text string, wants ...string) {
	tb.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			tb.Errorf("%.2000q lacks %q", text, want)
		}
	}
}

// failure checks the kind and the words of an error, and that it does not show the key.
func failure(tb testing.TB, err error, kind model.Failure, words ...string) model.Error {
	tb.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok {
		tb.Fatalf("error = %v, want a *model.Error", err)
	}
	equal(tb, "kind of "+e.Message, e.Kind, kind)
	contains(tb, e.Message, words...)
	if strings.Contains(e.Message, testKey) {
		tb.Errorf("%q shows the key", e.Message)
	}
	return *e
}
