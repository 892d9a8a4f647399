package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

type permissionParams struct {
	SessionID string                 `json:"sessionId"`
	ToolCall  toolUpdate             `json:"toolCall"`
	Options   []sdk.PermissionOption `json:"options"`
}

// elicitationParams keeps the schema as it came. The SDK's type would lose the order of a form's fields.
type elicitationParams struct {
	SessionID  string          `json:"sessionId"`
	ToolCallID string          `json:"toolCallId,omitempty"`
	Mode       string          `json:"mode"`
	Message    string          `json:"message"`
	Schema     json.RawMessage `json:"requestedSchema,omitempty"`
	ID         string          `json:"elicitationId,omitempty"`
	URL        string          `json:"url,omitempty"`
}

// reply is the editor's answer to either.
type reply struct {
	Outcome struct {
		Outcome  string        `json:"outcome"`
		OptionID engine.Choice `json:"optionId"`
	} `json:"outcome"`
	Action  engine.Choice   `json:"action"`
	Content json.RawMessage `json:"content"`
}

// answer takes anything but a clear choice as none.
func (r reply) answer(kind engine.RequestKind) engine.Answer {
	switch {
	case kind == engine.RequestPermission && r.Outcome.Outcome == "selected":
		return engine.Answer{Choice: r.Outcome.OptionID}
	case kind == engine.RequestForm && r.Action == engine.Accept:
		if r.Content == nil || string(r.Content) == "null" {
			r.Content = json.RawMessage("{}")
		}
		return engine.Answer{Choice: engine.Accept, Content: r.Content}
	case kind != engine.RequestPermission && (r.Action == engine.Accept || r.Action == engine.Decline):
		return engine.Answer{Choice: r.Action}
	}
	return engine.Answer{Choice: engine.Dismiss}
}

// ask puts a request to the user, if it is still waiting: in a replay nearly none is.
func (tr *translator) ask(event engine.Event) {
	t, q := tr.thread, event.Request
	if !slices.ContainsFunc(t.session.Requests(), func(waiting engine.Request) bool { return waiting.ID == q.ID }) {
		return
	}
	switch {
	case q.Kind == engine.RequestPermission:
		t.ask(q, sdk.ClientMethodSessionRequestPermission, tr.permission(event.CallID, q))
	case q.Kind == engine.RequestForm && tr.client.forms, q.Kind == engine.RequestURL && tr.client.urls:
		t.ask(q, sdk.ClientMethodElicitationCreate, tr.elicitation(event.CallID, q))
	}
}

func (tr *translator) permission(callID string, q *engine.Request) permissionParams {
	c := tr.calls[callID]
	if c == nil {
		callID = cmp.Or(callID, q.ID)
		tr.announce(callID, cmp.Or(q.Call, &engine.ToolCall{}))
		c = tr.calls[callID]
	}
	c.call = cmp.Or(q.Call, c.call)
	p := permissionParams{SessionID: tr.thread.session.ID(), ToolCall: c.describe(callID, tr.client)}
	if message := cmp.Or(q.Message, serverArguments(c.call)); message != "" {
		c.asked = true
		p.ToolCall.Content = slices.Insert(p.ToolCall.Content, 0, wrap(textBlock(message)))
	}
	for _, o := range q.Options {
		p.Options = append(p.Options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(o.ID), Name: o.Label, Kind: sdk.PermissionOptionKind(o.ID)})
	}
	if tr.thread.agent.client.Load().fit(&p, c.call) {
		c.asked = true
	}
	return p
}

// serverArguments shows what an MCP call would send, since editors fold rawInput away or leave it out.
func serverArguments(call *engine.ToolCall) string {
	var text bytes.Buffer
	if call.Server == "" || json.Indent(&text, call.Input, "", "  ") != nil || text.String() == "{}" {
		return ""
	}
	return textfmt.Fence("json", text.String())
}

func (tr *translator) elicitation(callID string, q *engine.Request) elicitationParams {
	p := elicitationParams{SessionID: tr.thread.session.ID(), Mode: string(q.Kind), Message: q.Message}
	if tr.calls[callID] != nil {
		p.ToolCallID = callID
	}
	if q.Server != "" {
		p.Message = "The MCP server " + q.Server + " asks: " + q.Message
	}
	if q.Kind == engine.RequestURL {
		p.ID, p.URL = tr.elicitationID(q.ID), q.URL
	} else if p.Schema = q.Schema; member(q.Schema, "properties") == nil {
		p.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return p
}

// elicitationID is unique on the connection, as a request's id is only in its session.
func (tr *translator) elicitationID(requestID string) string {
	return tr.thread.session.ID() + "/" + requestID
}

func (tr *translator) urlDone(requestID string) {
	if tr.client.urls {
		id := sdk.ElicitationId(tr.elicitationID(requestID))
		tr.thread.agent.notify(sdk.ClientMethodElicitationComplete, sdk.CompleteElicitationNotification{ElicitationId: id})
	}
}

// ask sends the question now, so that it keeps its place among the updates, and waits for the answer elsewhere.
func (t *thread) ask(q *engine.Request, method string, params any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asking[q.ID] != nil {
		return // An earlier follower has asked.
	}
	ctx, cancel := context.WithCancel(t.ctx)
	call := t.agent.dispatch(method, params)
	t.asking[q.ID] = func() {
		call.abandon()
		cancel()
	}
	t.agent.followers.Go(func() {
		defer t.stopAsking(q.ID)
		var r reply
		if err := call.wait(ctx, &r); err != nil {
			t.agent.log.Debug("no answer", zap.String("method", method), zap.Error(err))
			r = reply{}
		}
		if err := t.session.Answer(q.ID, r.answer(q.Kind)); err != nil && !errors.Is(err, engine.ErrNoRequest) {
			t.agent.log.Warn("the editor's answer was refused", zap.String("method", method), zap.Error(err))
			_ = t.session.Answer(q.ID, engine.Answer{Choice: engine.Dismiss}) // It fails only if the request has ended.
		}
	})
}

// stopAsking takes a question back from the editor, if it is unanswered.
func (t *thread) stopAsking(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stop := t.asking[id]; stop != nil {
		delete(t.asking, id)
		stop()
	}
}
