package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool"
)

// question is a request that waits for its answer.
type question struct {
	Request
	answer chan Answer
}

// ask puts a request to the user, and waits for the answer as long as ctx lasts. The request goes to the client that
// watches the session, so a subagent asks through its parent.
func (s *Session) ask(ctx context.Context, callID string, r Request) (Answer, error) {
	d := s.driver()
	if r.ID == "" {
		r.ID = d.nextID("request")
	}
	q := &question{r, make(chan Answer, 1)}
	_ = d.update(func() []Event {
		d.waiting = append(d.waiting, q)
		return []Event{{Type: EventRequest, CallID: callID, Request: &q.Request}}
	})
	select {
	case answer := <-q.answer:
		return answer, ctx.Err()
	case <-ctx.Done():
		d.mu.Lock()
		defer d.mu.Unlock()
		d.endRequest(q)
		return Answer{}, ctx.Err()
	}
}

// endRequest withdraws a question that still waits. The caller holds s.mu.
func (s *Session) endRequest(q *question) {
	if i := slices.Index(s.waiting, q); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		_ = s.commit(store.Change{}, Event{Type: EventRequestEnded, RequestID: q.ID})
	}
}

// Requests lists the requests that wait for an answer, the oldest first.
func (s *Session) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.waiting))
	for i, q := range s.waiting {
		requests[i] = q.Request
	}
	return requests
}

// Answer replies to a request. It gives ErrNoRequest for one that has ended, and ErrInvalid for a choice that it does
// not offer.
func (s *Session) Answer(requestID string, a Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, func(q *question) bool { return q.ID == requestID })
	if i < 0 {
		return fail(ErrNoRequest, "no request %.100q waits for an answer: it was answered, or its turn has ended", requestID)
	}
	q := s.waiting[i]
	choices := []Choice{Accept, Decline}
	if q.Kind == RequestPermission {
		choices = nil
		for _, option := range q.Options {
			choices = append(choices, option.ID)
		}
	}
	if choices = append(choices, Dismiss); !slices.Contains(choices, a.Choice) {
		return fail(ErrInvalid, "%.100q does not answer this request: choose one of %q", a.Choice, choices)
	}
	if a.Content = bytes.TrimSpace(a.Content); len(a.Content) == 0 || string(a.Content) == "null" || a.Choice != Accept {
		a.Content = nil
	} else if !json.Valid(a.Content) || a.Content[0] != '{' {
		return fail(ErrInvalid, "the content of an answer must be a JSON object")
	}
	s.endRequest(q)
	q.answer <- a
	return nil
}

// confirm asks a question of our own, with a yes and a no. Editors ask only about calls, so it is shown as one.
func (s *Session) confirm(ctx context.Context, name, title, message string, yes, no Option) Choice {
	if !s.abilities().Permissions {
		return Dismiss
	}
	d := s.driver()
	id, call := d.nextID("call"), &ToolCall{Name: name, Title: title, Kind: string(tool.KindOther)}
	d.emit(Event{Type: EventToolCall, CallID: id, Call: call})
	answer, err := s.ask(ctx, id, Request{Kind: RequestPermission, Message: message, Call: call, Options: []Option{yes, no}})
	if err != nil {
		answer.Choice = Dismiss
	}
	chosen := no
	if answer.Choice == yes.ID {
		chosen = yes
	}
	d.emit(Event{Type: EventToolResult, CallID: id, Result: &ToolResult{Content: []Block{Text(chosen.Label)}, IsError: chosen == no}})
	return answer.Choice
}
