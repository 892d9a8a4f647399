package engine

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/repeat"
)

// talk is what a session keeps of its exchange with the model from one turn to the next.
type talk struct {
	fingerprint  string
	conversation model.Conversation
}

// prepare brings the model, the facts and the size of the history up to date for the next request.
func (t *turn) prepare() (err error) {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	t.s.refreshSettings()
	if t.model, err = t.s.openModel(t.ctx); err != nil {
		return err
	}
	if key := t.model.Info.ID + t.model.Fingerprint; t.s.talk.fingerprint != key {
		t.s.talk = talk{key, t.model.Converse()}
	}
	t.s.warnOnce("model", t.model.Info.Warning)
	if err := t.tell(); err != nil {
		return err
	}
	return t.fit()
}

// reply gets the model's next message into the history, and returns its calls.
func (t *turn) reply() (calls []model.Part, stop model.Stop, err error) {
	var text, thought repeat.Echo
	show := func(d model.Delta) {
		if d.Thought {
			t.s.journal.Stream(string(EventThought), "", thought.Filter(d.Text))
		} else {
			t.s.journal.Stream(string(EventText), "", text.Filter(d.Text))
		}
	}
	attempt := func() error {
		text.Retry()
		thought.Retry()
		request := t.request()
		reply, err := t.s.talk.conversation.Step(t.ctx, request, show)
		if err != nil {
			return t.keepPartial(reply, err)
		}
		stop, t.answer = reply.Stop, text.Shown()
		calls, err = t.record(reply)
		return err
	}
	for rescue := (&rescue{t: t}); ; {
		if err = t.retry(attempt); err == nil {
			return calls, stop, nil
		}
		if err = rescue.after(err); err != nil {
			return nil, "", err
		}
	}
}

func (t *turn) request() model.Request {
	s, info := t.s, t.model.Info
	tools, used := s.tools(), t.used()
	request := model.Request{System: s.systemPrompt(), Tools: tools.offered}
	// Some APIs refuse a request whose input and limit on output exceed the window together.
	if room := info.ContextWindow - used - info.ContextWindow/20; room < info.MaxOutput {
		request.MaxOutput = min(max(room, minOutput), info.MaxOutput)
	}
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

// sideRequest is a request that is no part of the conversation, such as for a title.
func sideRequest(info model.Info, system, text string) model.Request {
	request := model.Request{System: system, Messages: []*model.Message{{Role: model.User, Parts: []model.Part{model.Text(text)}}}}
	if len(info.Efforts) > 0 {
		request.Effort = info.Efforts[0]
	}
	request.MaxOutput = min(info.MaxOutput, max(info.ContextWindow/4, minOutput))
	return request
}

// record commits a finished reply, with what it cost.
func (t *turn) record(reply model.Reply) (calls []model.Part, err error) {
	s, overhead := t.s, t.overhead()
	s.spend(t.model.Info, reply.Usage)
	reply.Message.Origin = t.model.Info.ID
	err = s.update(func() []Event {
		calls = s.history.AddReply(reply.Message)
		if reported := reply.Usage.Total(); reported > 0 {
			s.state.Slack = reported - overhead - s.history.Tokens()
		}
		return []Event{t.usage(overhead)}
	})
	return calls, err
}

// keepPartial puts the text of a broken reply, which the user has seen, into the history, so that another attempt goes on
// from there. It returns the failure, or a worse one.
func (t *turn) keepPartial(reply model.Reply, failure error) error {
	text := reply.Message.Text()
	if strings.TrimSpace(text) == "" {
		return failure
	}
	err := t.s.update(func() []Event {
		t.s.history.AddReply(model.Message{Parts: []model.Part{model.Text(text)}})
		if t.ctx.Err() == nil {
			t.s.history.AddNote(prompts.Continue)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return failure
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
