package engine

import (
	"cmp"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/repeat"
	"bulkhead/engine/internal/window"
)

// talk is what a session keeps of its exchange with the model from one turn to the next.
type talk struct {
	fingerprint  string
	conversation model.Conversation
}

// reply is a message of the model's, as the turn's loop needs it.
type reply struct {
	// text is what the user was shown, from the start of the reply that this one continues.
	text  string
	calls []model.Part
	stop  model.Stop
	// badCall says what is wrong with a call that the model wrote as text, if there is one that cannot be run.
	badCall string
}

// prepare brings the model, the facts and the size of the history up to date for the next request.
func (t *turn) prepare() error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	t.s.refreshSettings()
	if err := t.openModel(); err != nil {
		return err
	}
	t.s.warnOnce("model", t.model.Info.Warning)
	if err := t.tell(); err != nil {
		return err
	}
	return window.Fit(windowSession{t})
}

// openModel opens the model that is chosen now, and starts a new conversation if it is another than before.
func (t *turn) openModel() (err error) {
	if t.model, err = t.s.openModel(t.ctx); err != nil {
		return err
	}
	if key := t.model.Info.ID + t.model.Fingerprint; t.s.talk.fingerprint != key {
		t.s.talk = talk{key, t.model.Converse()}
	}
	return nil
}

// ask gets the model's next message into the history. unfinished is the text that it is to continue, if any.
func (t *turn) ask(unfinished string) (r reply, err error) {
	var text, thought repeat.Echo
	show := func(d model.Delta) {
		if d.Thought {
			t.s.journal.Stream(string(EventThought), "", thought.Filter(d.Text))
		} else {
			t.s.journal.Stream(string(EventText), "", text.Filter(d.Text))
		}
	}
	err = t.rescued(func() error {
		text.Retry()
		thought.Retry()
		request := t.request()
		got, err := t.step(request, show)
		if isBadReply(err) && t.callInThought(got.Message, request) {
			got.Stop, err = model.StopEnd, nil // a note helps more than the same request again
		}
		if err != nil {
			return t.keepPartial(got, err)
		}
		t.replied = true
		r.text, r.stop = unfinished+text.Shown(), got.Stop
		got.Message, r.badCall = t.withTextCalls(got, request)
		if r.badCall == "" {
			r.badCall = t.strayCall(got, r.text, request)
		}
		r.calls, err = t.record(got)
		return err
	})
	return r, err
}

// step makes one attempt at a request, and counts what it cost even if it failed.
func (t *turn) step(request model.Request, show func(model.Delta)) (model.Reply, error) {
	got, err := t.s.talk.conversation.Step(t.ctx, request, show)
	t.s.spend(t.model.Info, got.Usage)
	return got, err
}

func (t *turn) request() model.Request {
	s, info := t.s, t.model.Info
	request := model.Request{System: s.systemPrompt(), Tools: s.tools().offered, MaxOutput: window.MaxOutput(info, t.used())}
	s.mu.Lock()
	defer s.mu.Unlock()
	request.Messages = s.history.Messages()
	if effort := s.state.Config.Effort; slices.Contains(info.Efforts, effort) {
		request.Effort = effort
	}
	return request
}

func (s *Session) systemPrompt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return prompts.System(s.shell.Name(), s.origin != nil, s.state.Agent.Prompt)
}

// record commits a finished reply, and returns its calls.
func (t *turn) record(got model.Reply) (calls []model.Part, err error) {
	s, overhead := t.s, t.overhead()
	got.Message.Origin = t.model.Info.ID
	err = s.update(func() []Event {
		calls = s.history.AddReply(got.Message)
		if reported := got.Usage.Total(); reported > 0 {
			s.state.Slack = reported - overhead - s.history.Tokens()
		}
		return []Event{t.usage(overhead)}
	})
	return calls, err
}

// keepPartial commits what a broken reply cost, and puts its text, which the user has seen, into the history, so that
// another attempt goes on from there. It returns the failure, or a worse one.
func (t *turn) keepPartial(got model.Reply, failure error) error {
	text, overhead := got.Message.Text(), t.overhead()
	said := strings.TrimSpace(text) != ""
	if !said && got.Usage.Total() == 0 {
		return failure
	}
	err := t.s.update(func() []Event {
		if said {
			t.s.history.AddReply(model.Message{Parts: []model.Part{model.Text(text)}})
		}
		if said && t.ctx.Err() == nil {
			t.s.history.AddNote(prompts.Continue)
		}
		return []Event{t.usage(overhead)}
	})
	return cmp.Or(err, failure)
}

// spend adds what a request cost to the session and to those above it. The next commit of each stores it.
func (s *Session) spend(info model.Info, used model.Usage) {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		total := &s.state.Usage
		total.Cost += info.Price.Cost(used)
		total.InputTokens += used.Input
		total.OutputTokens += used.Output
		total.CacheReadTokens += used.CacheRead
		total.CacheWriteTokens += used.CacheWrite
		s.mu.Unlock()
	}
}
