package engine

import (
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/window"
)

// windowSession is a turn as package window sees it.
type windowSession struct{ t *turn }

func (w windowSession) Model() model.Info      { return w.t.model.Info }
func (w windowSession) Request() model.Request { return w.t.request() }
func (w windowSession) Used() int              { return w.t.used() }
func (w windowSession) Inform(text string)     { w.t.s.notice(LevelInfo, "%s", text) }
func (w windowSession) Warn(text string)       { w.t.s.notice(LevelWarning, "%s", text) }
func (w windowSession) WarnOnce(text string)   { w.t.s.warnOnce("window", text) }

func (w windowSession) Estimate() int {
	overhead, s := w.t.overhead(), w.t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	return overhead + s.history.Tokens()
}

func (w windowSession) Save(text string) string { return w.t.s.keep("pinned-*.md", []byte(text)) }

func (w windowSession) Fixed() int {
	fixed := w.t.overhead()
	for _, fact := range w.t.facts(w.t.s.tools()) {
		fixed += window.TextTokens(fact.Text)
	}
	return fixed
}

func (w windowSession) History() []*history.Entry {
	s := w.t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.Entries()
}

func (w windowSession) Todos() string {
	s := w.t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	return planText(s.state.Plan)
}

func (w windowSession) Replace(entries []*history.Entry) error {
	t, s := w.t, w.t.s
	tools, overhead := s.tools(), t.overhead()
	facts := t.facts(tools)
	return s.update(func() []Event {
		before := overhead + s.history.Tokens()
		s.history.Replace(entries)
		if t.checkpoint != nil { // otherwise the next prompt brings the facts
			s.history.Tell(append(facts, t.nested...), withdrawn(tools))
		}
		s.state.Slack = window.Rescale(s.state.Slack, before, overhead+s.history.Tokens())
		return []Event{t.usage(overhead)}
	})
}

func (w windowSession) Ask(request model.Request) (got model.Reply, err error) {
	t := w.t
	err = t.retry(func() (err error) {
		got, err = t.step(request, func(model.Delta) {})
		if isBadReply(err) {
			got = model.Reply{}
			return nil
		}
		return err
	})
	if message, problem := t.withTextCalls(got, request); problem != "" || len(message.Calls()) > 0 {
		got.Message = model.Message{}
	}
	return got, err
}

// overhead estimates the tokens that every request has before its messages.
func (t *turn) overhead() int { return window.TextTokens(t.s.systemPrompt()) + t.s.tools().tokens }

// used estimates the tokens of the next request.
func (t *turn) used() int {
	overhead := t.overhead()
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return window.Used(overhead+t.s.history.Tokens(), t.s.state.Slack)
}

// usage brings the figures of the context up to date, and returns the event that tells them. The caller holds s.mu.
func (t *turn) usage(overhead int) Event {
	st := &t.s.state
	st.Usage.ContextUsed = max(overhead+t.s.history.Tokens()+st.Slack, 0)
	if t.model != nil {
		st.Usage.ContextSize = t.model.Info.ContextWindow
	}
	return Event{Type: EventUsage, Usage: &st.Usage}
}

// rescued makes attempts at a request until one succeeds, with the remedies of package window between them. What those
// give up of the history stays so only if it helps.
func (t *turn) rescued(attempt func() error) error {
	s := t.s
	err := t.retry(attempt)
	if err == nil {
		return nil
	}
	t.rescue = window.NewRescue(windowSession{t}, t.replied)
	defer func() { t.rescue = nil }()
	before := s.head()
	verdict, err := t.rescue.After(err)
	for verdict == window.Retry {
		if err = t.retry(attempt); err == nil {
			return nil
		}
		verdict, err = t.rescue.After(err)
	}
	switch {
	case verdict == window.DropTurn && t.ctx.Err() == nil:
		t.drop("The provider refused this turn.")
	case t.rescue.Tried():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.putBack(before)
	}
	return err
}

// drop takes the turn out of the history, which is again as it was before the prompt, and tells the user why.
func (t *turn) drop(why string) {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.putBack(t.checkpoint.Before) {
		return
	}
	if t.worked {
		s.history.AddNote("A turn was removed from this history here. Its calls had run, so files may have changed.")
	}
	t.noteEndedJobs(t.endedJobs)
	_ = s.commit(store.Change{}, Event{
		Type: EventNotice, Level: LevelWarning,
		Text: why + " Your last message, and what followed it, will not be sent again. All before it is kept.",
	})
}
