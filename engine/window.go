package engine

import (
	"bulkhead/engine/internal/facts"
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool/todo"
	"bulkhead/engine/internal/window"
)

// turnWindow is a turn as package window sees it.
type turnWindow struct{ t *turn }

func (w turnWindow) Model() model.Info         { return w.t.model.Info }
func (w turnWindow) Request() model.Request    { return w.t.request() }
func (w turnWindow) Used() int                 { return w.t.used() }
func (w turnWindow) History() []*history.Entry { return w.t.s.record.Entries() }
func (w turnWindow) Todos() string             { return todo.Text(w.t.s.record.Plan()) }
func (w turnWindow) Save(text string) string {
	return w.t.s.workspace.Keep("pinned-*.md", []byte(text))
}
func (w turnWindow) Inform(text string)   { w.t.s.notices.send(LevelInfo, "%s", text) }
func (w turnWindow) Warn(text string)     { w.t.s.notices.send(LevelWarning, "%s", text) }
func (w turnWindow) WarnOnce(text string) { w.t.s.notices.warnOnce("window", text) }

func (w turnWindow) Estimate() int {
	tokens, _ := w.t.s.record.Tokens()
	return w.t.overhead() + tokens
}

func (w turnWindow) Fixed() int {
	fixed := w.t.overhead()
	for _, fact := range facts.BeforeStep(w.t.factInput()).List {
		fixed += window.TextTokens(fact.Text)
	}
	return fixed
}

func (w turnWindow) Replace(entries []*history.Entry) error {
	t := w.t
	if !t.record.HasPrompt() { // this is /compact, and the next prompt brings the facts
		return t.s.record.Replace(entries, nil, t.window())
	}
	return t.s.record.Replace(entries, new(t.facts()), t.window())
}

func (w turnWindow) Ask(request model.Request) (got model.Reply, err error) {
	t := w.t
	err = t.withRetries(func() (err error) {
		got, err = t.step(request, func(model.Delta) {})
		if isBadReply(err) {
			got = model.Reply{}
			return nil
		}
		return err
	})
	message, problem := t.textCalls(request).Convert(got)
	if problem != "" || len(message.Calls()) > 0 {
		got.Message = model.Message{}
	}
	return got, err
}

// overhead estimates the tokens that every request has before its messages.
func (t *turn) overhead() int {
	return window.TextTokens(t.systemPrompt()) + t.s.tools.Current().Tokens
}

// used estimates the tokens of the next request.
func (t *turn) used() int {
	tokens, slack := t.s.record.Tokens()
	return window.Used(t.overhead()+tokens, slack)
}

// windowSize is 0 for a turn that has no model.
func (t *turn) windowSize() int {
	if t.model == nil {
		return 0
	}
	return t.model.Info.ContextWindow
}

func (t *turn) window() record.Window {
	return record.Window{Size: t.windowSize(), Overhead: t.overhead()}
}
