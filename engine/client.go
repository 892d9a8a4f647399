package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/view"
)

// client is the program that drives a session: what it can do, and the requests that wait for its answer. A subagent has
// its parent's, so its questions reach the user.
type client struct {
	sessionID string
	record    *record.Record
	notices   *notifier
	attached  atomic.Pointer[Client]
	asking    chan struct{} // holds a token while the user is being asked for a permission

	mu       sync.Mutex // guards all below, and is held while their events are committed
	waiting  []*pendingRequest
	commands []Command // as last announced
}

// pendingRequest is a request that waits for its answer.
type pendingRequest struct {
	Request
	answer chan Answer
}

func newClient(sessionID string, r *record.Record, notices *notifier, attached Client) *client {
	c := &client{sessionID: sessionID, record: r, notices: notices, asking: make(chan struct{}, 1)}
	c.attach(attached)
	return c
}

func (c *client) attach(attached Client) { c.attached.Store(&attached) }

func (c *client) abilities() view.Abilities {
	a := c.attached.Load()
	return view.Abilities{Permissions: a.Permissions, Forms: a.Forms, URLs: a.URLs, Attended: a.Attended}
}

// reachable reports whether anyone would see a request. Between turns only an attended client looks, and a read-only
// record takes no events.
func (c *client) reachable(inTurn bool) bool {
	return (inTurn || c.abilities().Attended) && c.record.Writable()
}

// editor returns the client's access to files.
func (c *client) editor() (e tool.Editor) {
	a := c.attached.Load()
	if a.ReadFile != nil {
		e.ReadFile = func(ctx context.Context, path string) (string, error) { return a.ReadFile(ctx, c.sessionID, path) }
	}
	if a.WriteFile != nil {
		e.WriteFile = func(ctx context.Context, path, content string) error {
			return a.WriteFile(ctx, c.sessionID, path, content)
		}
	}
	return e
}

// queue waits until no other call is asking for a permission. The caller calls done when it has its answer.
func (c *client) queue(ctx context.Context) (done func(), err error) {
	select {
	case c.asking <- struct{}{}:
		return func() { <-c.asking }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask puts a request to the user, and waits for the answer as long as ctx lasts.
func (c *client) ask(ctx context.Context, callID string, r Request) (Answer, error) {
	if r.ID == "" {
		r.ID = c.record.NextID("request")
	}
	pending := &pendingRequest{r, make(chan Answer, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, pending)
	emit(c.record, Event{Type: EventRequest, CallID: callID, Request: &r})
	c.mu.Unlock()
	select {
	case answer := <-pending.answer:
		return answer, ctx.Err()
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.endRequest(pending)
		return Answer{}, ctx.Err()
	}
}

// endRequest withdraws a request if it still waits. The caller holds c.mu.
func (c *client) endRequest(pending *pendingRequest) {
	if i := slices.Index(c.waiting, pending); i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
		emit(c.record, Event{Type: EventRequestEnded, RequestID: pending.ID})
	}
}

func (c *client) requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := make([]Request, len(c.waiting))
	for i, pending := range c.waiting {
		requests[i] = pending.Request
	}
	return requests
}

func (c *client) answer(requestID string, a Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.waiting, func(pending *pendingRequest) bool { return pending.ID == requestID })
	if i < 0 {
		return errNoRequest(requestID)
	}
	pending := c.waiting[i]
	a, err := pending.check(a)
	if err != nil {
		return err
	}
	c.endRequest(pending)
	pending.answer <- a
	return nil
}

// confirm asks a question of bulkhead's own, with a yes and a no. Editors ask only about calls, so it is shown as one.
func (c *client) confirm(ctx context.Context, name, title, message string, yes, no Option) Choice {
	if !c.abilities().Permissions {
		return Dismiss
	}
	id := c.record.NextID("call")
	call := &ToolCall{Name: name, Title: title, Kind: string(tool.KindOther)}
	emit(c.record, Event{Type: EventToolCall, CallID: id, Call: call})
	answer, err := c.ask(ctx, id, Request{Kind: RequestPermission, Message: message, Call: call, Options: []Option{yes, no}})
	if err != nil {
		answer.Choice = Dismiss
	}
	chosen := no
	if answer.Choice == yes.ID {
		chosen = yes
	}
	emit(c.record, Event{Type: EventToolResult, CallID: id, Result: &ToolResult{Content: []Block{Text(chosen.Label)}, IsError: chosen == no}})
	return answer.Choice
}

// announceCommands emits EventCommands if the list differs from that of the last call.
func (c *client) announceCommands(commands []Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.commands != nil && !slices.Equal(c.commands, commands) {
		emit(c.record, Event{Type: EventCommands})
	}
	c.commands = commands
}
