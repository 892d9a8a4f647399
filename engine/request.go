package engine

import (
	"bytes"
	"encoding/json"
	"slices"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/view"
)

// RequestKind says what a Request asks for.
type RequestKind string

// The kinds of request.
const (
	// RequestPermission is answered with the ID of one of its Options. Its event's CallID names an announced call.
	RequestPermission RequestKind = "permission"
	// RequestForm asks for values that fit Schema.
	RequestForm RequestKind = "form"
	// RequestURL asks the user to visit URL.
	RequestURL RequestKind = "url"
)

// Request is a question for the user.
type Request struct {
	ID   string      `json:"id"`
	Kind RequestKind `json:"kind"`
	// Message is the question, or what the user must read to decide. It is Markdown, and may be empty for a permission.
	Message string `json:"message,omitempty"`
	// Call and Options belong to a permission.
	Call    *ToolCall `json:"call,omitempty"`
	Options []Option  `json:"options,omitempty"`
	// Server is the MCP server that asks, if one does.
	Server string          `json:"server,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
	URL    string          `json:"url,omitempty"`
}

// Option is a possible answer to a permission request.
type Option struct {
	// ID is AllowOnce, AllowAlways, RejectOnce or RejectAlways, which come first and in that order, or a further choice.
	ID    Choice `json:"id"`
	Label string `json:"label"`
}

// Choice is the user's decision on a request.
type Choice string

// The choices.
const (
	// These four answer a permission request that offers them.
	AllowOnce    Choice = "allow_once"
	AllowAlways  Choice = "allow_always"
	RejectOnce   Choice = "reject_once"
	RejectAlways Choice = "reject_always"
	// AllowProject allows the call, and saves the answer for all sessions of the project. Only an Attended client is offered it.
	AllowProject Choice = "allow_project"
	// AcceptEdits allows the call, and switches the session to the mode "accept-edits".
	AcceptEdits Choice = "accept_edits"
	// UseSandbox switches the session to the mode "sandbox", runs the command there, and saves that mode for new sessions. Only
	// an Attended client is offered it.
	UseSandbox Choice = "use_sandbox"
	// These two answer a form or a URL.
	Accept  Choice = "accept"
	Decline Choice = "decline"
	// Dismiss answers any request: the user made no choice. Nothing is permitted.
	Dismiss Choice = "cancel"
)

// Answer is the user's reply to a Request.
type Answer struct {
	Choice Choice `json:"choice"`
	// Content holds the values of an accepted form.
	Content json.RawMessage `json:"content,omitempty"`
}

// Requests lists the requests that wait for an answer, the oldest first.
func (s *Session) Requests() []Request {
	if s.kind == view.Subagent { // its requests are in the journal of the session that it works for
		return []Request{}
	}
	return s.client.requests()
}

// Answer replies to a request. It gives ErrNoRequest for one that has ended, and ErrInvalid for a choice that it does
// not offer.
func (s *Session) Answer(requestID string, a Answer) error {
	if s.kind == view.Subagent {
		return errNoRequest(requestID)
	}
	return s.client.answer(requestID, a)
}

func errNoRequest(id string) error {
	return errs.New(ErrNoRequest, "no request %.100q waits for an answer: it was answered, or its turn has ended", id)
}

// check refuses an answer that does not fit the request. It drops any content but that of an accepted form.
func (r Request) check(a Answer) (Answer, error) {
	if choices := r.choices(); !slices.Contains(choices, a.Choice) {
		return a, errs.New(ErrInvalid, "%.100q does not answer this request: choose one of %q", a.Choice, choices)
	}
	a.Content = bytes.TrimSpace(a.Content)
	if a.Choice != Accept || isNull(a.Content) {
		a.Content = nil
		return a, nil
	}
	if !isObject(a.Content) {
		return a, errs.New(ErrInvalid, "the content of an answer must be a JSON object")
	}
	return a, nil
}

func (r Request) choices() (choices []Choice) {
	if r.Kind != RequestPermission {
		return []Choice{Accept, Decline, Dismiss}
	}
	for _, option := range r.Options {
		choices = append(choices, option.ID)
	}
	return append(choices, Dismiss)
}
