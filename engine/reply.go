package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/repeat"
	"bulkhead/engine/internal/textcall"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
)

// reply is a message of the model's, as the turn's loop needs it.
type reply struct {
	// text is what the user was shown, from the start of the reply that this one continues.
	text  string
	calls []model.Part
	stop  model.Stop
	// badCall says what is wrong with a call that the model wrote as text, if there is one that cannot be run.
	badCall string
}

// ask gets the model's next message into the history. unfinished is the text that it is to continue, if any.
func (t *turn) ask(unfinished string) (r reply, err error) {
	var text, thought repeat.Echo
	show := func(d model.Delta) {
		if d.Thought {
			t.s.record.Stream(string(EventThought), "", thought.Filter(d.Text))
		} else {
			t.s.record.Stream(string(EventText), "", text.Filter(d.Text))
		}
	}
	err = t.withRescue(func() error {
		text.Retry()
		thought.Retry()
		request := t.request()
		textCalls := t.textCalls(request)
		got, err := t.step(request, show)
		if isBadReply(err) && textCalls.InReasoning(got.Message) {
			got.Stop, err = model.StopEnd, nil // a note helps more than the same request again
		}
		if err != nil {
			return t.recordBroken(got, err)
		}
		t.replied = true
		r.text = unfinished + text.Shown()
		r.stop = got.Stop
		got.Message, r.badCall = textCalls.Convert(got)
		if r.badCall == "" {
			r.badCall = textCalls.Misplaced(got, r.text)
		}
		got.Message.Origin = t.model.Info.ID
		r.calls, err = t.s.record.AddReply(got.Message, got.Usage.Total(), t.window())
		return err
	})
	return r, err
}

func (t *turn) request() model.Request {
	s, info := t.s, t.model.Info
	request := model.Request{
		System: t.systemPrompt(), Tools: s.tools.Current().Offered, Messages: s.record.Messages(), MaxOutput: window.MaxOutput(info, t.used()),
	}
	if effort := s.record.Choices().Config.Effort; slices.Contains(info.Efforts, effort) {
		request.Effort = effort
	}
	return request
}

func (t *turn) systemPrompt() string {
	return prompts.System(t.s.shell.Name(), t.s.kind == view.Subagent, t.s.record.Choices().Agent.Prompt)
}

// textCalls returns the reader of calls that the model writes as text in its reply to request.
func (t *turn) textCalls(request model.Request) textcall.Reader {
	return textcall.Reader{Tools: request.Tools, Known: func(name string) bool {
		return t.s.tools.Current().Meant(model.Part{Name: name}) != nil
	}}
}

// step makes one attempt at a request, and counts what it cost even if it failed.
func (t *turn) step(request model.Request, show func(model.Delta)) (model.Reply, error) {
	got, err := t.s.conversation.Step(t.ctx, request, show)
	t.spend(got.Usage)
	return got, err
}

// spend adds what a request cost to the session and to those above it.
func (t *turn) spend(used model.Usage) {
	cost := t.model.Info.Price.Cost(used)
	for s := t.s; s != nil; s = s.parent {
		s.record.Spend(used, cost)
	}
}

// recordBroken stores what a failed reply cost. Its text, which the user has seen, goes into the history, so that another
// attempt goes on from there. It returns failure, or the store's error if there is one.
func (t *turn) recordBroken(got model.Reply, failure error) error {
	text := got.Message.Text()
	if strings.TrimSpace(text) == "" {
		text = ""
	}
	if text == "" && got.Usage.Total() == 0 {
		return failure
	}
	note := ""
	if text != "" && t.ctx.Err() == nil {
		note = prompts.Continue
	}
	err := t.s.record.AddBrokenReply(text, note, t.window())
	return cmp.Or(err, failure)
}

func isBadReply(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.BadReply
}
