package engine

import "encoding/json"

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
	// ID is AllowOnce, AllowAlways, RejectOnce or RejectAlways.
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
