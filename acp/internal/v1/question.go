package v1

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// Question is an engine's request as a call to the editor.
type Question struct {
	ID     string // of the engine's request
	Method string
	Params any
	kind   engine.RequestKind
}

// Answer reads the editor's result. Anything but a clear choice, no result included, dismisses the question.
func (q Question) Answer(result json.RawMessage) engine.Answer {
	if q.kind == engine.RequestPermission {
		return permissionAnswer(result)
	}
	var response formResponse
	err := json.Unmarshal(result, &response)
	switch {
	case err != nil:
	case response.Action == "decline":
		return engine.Answer{Choice: engine.Decline}
	case response.Action == "accept" && q.kind == engine.RequestURL:
		return engine.Answer{Choice: engine.Accept}
	case response.Action == "accept" && response.Content == nil:
		return engine.Answer{Choice: engine.Accept, Content: json.RawMessage("{}")}
	case response.Action == "accept":
		return engine.Answer{Choice: engine.Accept, Content: *response.Content}
	}
	return engine.Answer{Choice: engine.Dismiss}
}

// formResponse is sdk.CreateElicitationResponse with the values as the editor wrote them.
type formResponse struct {
	Action  string           `json:"action"`
	Content *json.RawMessage `json:"content"`
}

func permissionAnswer(result json.RawMessage) engine.Answer {
	var response sdk.RequestPermissionResponse
	if err := json.Unmarshal(result, &response); err != nil || response.Outcome.Selected == nil {
		return engine.Answer{Choice: engine.Dismiss}
	}
	return engine.Answer{Choice: engine.Choice(response.Outcome.Selected.OptionId)}
}

// ask puts an event's request to the user, unless it has ended, as nearly all in a replay have.
func (tr *Translator) ask(event engine.Event) {
	request, client := event.Request, tr.thread.Client()
	if !slices.ContainsFunc(tr.session.Requests(), func(waiting engine.Request) bool { return waiting.ID == request.ID }) {
		return
	}
	q := Question{ID: request.ID, kind: request.Kind}
	switch {
	case request.Kind == engine.RequestPermission:
		q.Method, q.Params = sdk.ClientMethodSessionRequestPermission, tr.permissionRequest(event.CallID, request)
	case request.Kind == engine.RequestForm && client.Forms:
		q.Method, q.Params = sdk.ClientMethodElicitationCreate, tr.formRequest(event.CallID, request)
	case request.Kind == engine.RequestURL && client.URLs:
		q.Method, q.Params = sdk.ClientMethodElicitationCreate, tr.urlRequest(event.CallID, request)
	default:
		return
	}
	tr.thread.Ask(q)
}

// permission is a permission request while it is being adapted to the editor.
type permission struct {
	subject sdk.SessionUpdateToolCall
	options []sdk.PermissionOption
}

func (tr *Translator) permissionRequest(callID string, request *engine.Request) sdk.RequestPermissionRequest {
	if tr.calls[callID] == nil {
		callID = cmp.Or(callID, request.ID)
		tr.showCall(callID, cmp.Or(request.Call, &engine.ToolCall{}))
	}
	c, client := tr.calls[callID], tr.thread.Client()
	c.call = cmp.Or(request.Call, c.call)
	p := permission{subject: c.describe(client)}
	if message := cmp.Or(request.Message, serverArguments(c.call)); message != "" {
		c.restoreContent = true
		p.subject.Content = slices.Insert(p.subject.Content, 0, textContent(message))
	}
	for _, o := range request.Options {
		p.options = append(p.options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(o.ID), Name: o.Label, Kind: optionKind(o.ID)})
	}
	restore := client.adaptPermission(&p, c.call)
	c.restoreContent = c.restoreContent || restore
	return sdk.RequestPermissionRequest{SessionId: tr.sessionID, ToolCall: asUpdate(p.subject), Options: p.options}
}

// optionKind returns the nearest of ACP's four kinds. Each choice beyond those four allows the call and more like it.
func optionKind(choice engine.Choice) sdk.PermissionOptionKind {
	if slices.Contains([]engine.Choice{engine.AllowOnce, engine.RejectOnce, engine.RejectAlways}, choice) {
		return sdk.PermissionOptionKind(choice)
	}
	return sdk.PermissionOptionKindAllowAlways
}

// asUpdate returns a call in the form that a permission request takes.
func asUpdate(call sdk.SessionUpdateToolCall) sdk.ToolCallUpdate {
	u := sdk.ToolCallUpdate{
		ToolCallId: call.ToolCallId, Title: sdk.PatchSet(call.Title), Name: sdk.PatchFromPtr(call.Name),
		Kind: sdk.PatchSet(call.Kind), Status: sdk.PatchSet(call.Status), Content: sdk.PatchSet(call.Content),
	}
	if call.Locations != nil {
		u.Locations = sdk.PatchSet(call.Locations)
	}
	if call.RawInput != nil {
		u.RawInput = sdk.PatchSet(call.RawInput)
	}
	return u
}

// serverArguments shows what an MCP call would send, since editors fold rawInput away or leave it out.
func serverArguments(call *engine.ToolCall) string {
	if call.Server == "" {
		return ""
	}
	var text bytes.Buffer
	if err := json.Indent(&text, call.Input, "", "  "); err != nil || text.String() == "{}" {
		return ""
	}
	return textfmt.Fence("json", text.String())
}

// formRequest is sdk.CreateElicitationForm with the schema as the server wrote it.
type formRequest struct {
	SessionID  sdk.SessionId   `json:"sessionId"`
	ToolCallID *sdk.ToolCallId `json:"toolCallId,omitempty"`
	Mode       string          `json:"mode"`
	Message    string          `json:"message"`
	Schema     json.RawMessage `json:"requestedSchema"`
}

func (tr *Translator) formRequest(callID string, request *engine.Request) formRequest {
	form := formRequest{tr.sessionID, tr.shownID(callID), "form", elicitationMessage(request), request.Schema}
	var schema struct{ Properties json.RawMessage }
	if err := json.Unmarshal(request.Schema, &schema); err != nil || schema.Properties == nil {
		form.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return form
}

func (tr *Translator) urlRequest(callID string, request *engine.Request) sdk.CreateElicitationRequest {
	return sdk.CreateElicitationRequest{Url: &sdk.CreateElicitationUrl{
		Session:       &sdk.ElicitationSessionScope{SessionId: tr.sessionID, ToolCallId: tr.shownID(callID)},
		ElicitationId: tr.elicitationID(request.ID), Message: elicitationMessage(request), Url: request.URL,
	}}
}

// shownID returns nil for a call that the editor is not showing.
func (tr *Translator) shownID(callID string) *sdk.ToolCallId {
	if c := tr.calls[callID]; c != nil {
		return &c.id
	}
	return nil
}

func elicitationMessage(request *engine.Request) string {
	if request.Server == "" {
		return request.Message
	}
	return "The MCP server " + request.Server + " asks: " + request.Message
}

// elicitationID must be unique on the connection, and a request's id is unique only in its session.
func (tr *Translator) elicitationID(requestID string) sdk.ElicitationId {
	return sdk.ElicitationId(string(tr.sessionID) + "/" + requestID)
}

func (tr *Translator) completeElicitation(requestID string) {
	if tr.thread.Client().URLs {
		tr.thread.Notify(sdk.ClientMethodElicitationComplete, sdk.CompleteElicitationNotification{ElicitationId: tr.elicitationID(requestID)})
	}
}
