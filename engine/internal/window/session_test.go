package window

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
)

// session is a real history with a scripted model.
type session struct {
	history *history.History
	size    int
	// denser is by how many percent the provider counts more tokens than we do.
	denser int
	saved  []string
	// answer is the model. asked lists what it was sent, and told what the user was told.
	answer func(model.Request) (model.Reply, error)
	asked  []model.Request
	told   []string
}

const overhead = 500

func newSession(size int) *session {
	h, _ := history.Load(nil, 0)
	return &session{history: h, size: size, answer: func(model.Request) (model.Reply, error) { return say("The gist."), nil }}
}

func say(text string) model.Reply {
	return model.Reply{Message: model.Message{Parts: []model.Part{model.Text(text)}}, Stop: model.StopEnd}
}

func (s *session) Model() model.Info         { return model.Info{ContextWindow: s.size, MaxOutput: 8000} }
func (s *session) Estimate() int             { return overhead + s.history.Tokens() }
func (s *session) Used() int                 { return s.Estimate() * (100 + s.denser) / 100 }
func (s *session) Fixed() int                { return overhead }
func (s *session) History() []*history.Entry { return s.history.Entries() }
func (s *session) Todos() string             { return "" }
func (s *session) Inform(text string)        { s.told = append(s.told, text) }
func (s *session) Warn(text string)          { s.told = append(s.told, text) }
func (s *session) WarnOnce(text string)      { s.told = append(s.told, text) }

func (s *session) Save(text string) string {
	s.saved = append(s.saved, text)
	return " It is in a file."
}

func (s *session) Request() model.Request {
	return model.Request{System: "system", Tools: []*model.Tool{{Name: "read"}}, Messages: s.history.Messages()}
}

func (s *session) Replace(entries []*history.Entry) error {
	s.history.Replace(entries)
	return nil
}

func (s *session) Ask(request model.Request) (model.Reply, error) {
	s.asked = append(s.asked, request)
	return s.answer(request)
}

func (s *session) prompt(text string) { s.history.AddPrompt([]model.Part{model.Text(text)}) }

func (s *session) reply(text string) { s.history.AddReply(say(text).Message) }

// step adds a call of a tool, and its result.
func (s *session) step(tool, args, result string) { s.stepAs(tool, tool, args, model.Text(result)) }

func (s *session) stepAs(called, tool, args string, result model.Part) {
	calls := s.history.AddReply(model.Message{Parts: []model.Part{{Kind: model.KindCall, Name: called, Args: json.RawMessage(args)}}})
	s.history.AddResult(calls[0], tool, []model.Part{result}, false)
}

// fill adds steps that pruning cannot shrink, until the window is nearly full.
func (s *session) fill() {
	for s.Used() <= limit(s.Model()) {
		s.step("write", `{"path":"big.txt","content":"`+filler(s.size/40)+`"}`, "Wrote.")
	}
}

// filler returns text of about that many tokens.
func filler(tokens int) string { return strings.Repeat("filler ", tokens/2) }

func (s *session) text() string { return textOf(s.Request()) }

func textOf(request model.Request) string {
	var b strings.Builder
	for _, m := range request.Messages {
		for _, p := range slices.Concat(m.Parts, m.Parts[0].Content) {
			b.WriteString(p.Text + string(p.Args) + "\n")
		}
	}
	return b.String()
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.60q is missing from:\n%.2000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.60q should not be in:\n%.2000s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
