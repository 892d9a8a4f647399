package mcpsession

import (
	"context"
	"encoding/json"
	"errors"
)

// Errors that a scope's methods wrap.
var (
	ErrNoServer     = errors.New("no such MCP server")
	ErrNotConnected = errors.New("MCP server is not connected")
	ErrClosed       = errors.New("the scope is closed")
)

// Caller receives what a server sends back in the course of one call. Every
// field is optional.
type Caller struct {
	// Identity, if set, refuses the call when the name has come to mean a server
	// with another ServerInfo.Identity, such as while a user was being asked.
	Identity string
	// Progress is called in order, and never after the call has returned.
	Progress func(Progress)
	// Elicit asks the user, and must return when its context ends. Without it,
	// the server's questions are declined.
	Elicit func(context.Context, Elicitation) (ElicitResult, error)
	// ElicitDone reports that the user finished the URL elicitation with that ID.
	// It may run after the call has returned, but not after the scope has closed.
	ElicitDone func(id string)
}

// Progress is a server's report on a running call. Total is 0 when unknown.
type Progress struct {
	Done    float64
	Total   float64
	Message string
}

// Elicitation is a server's question to the user: a form to fill in if Schema is
// set, and a page to visit if URL is.
type Elicitation struct {
	Server  string
	Message string
	Schema  json.RawMessage
	URL     string
	ID      string
}

// ElicitResult is the user's answer.
type ElicitResult struct {
	Action  string          // "accept", "decline" or "cancel"
	Content json.RawMessage // the values of an accepted form
}

// ToolResult is a server's answer to a tool call.
type ToolResult struct {
	Raw        json.RawMessage // the whole result, untouched
	Content    []Content
	Structured json.RawMessage
	IsError    bool
}

// ResourceResult is a server's answer to reading a resource.
type ResourceResult struct {
	Raw      json.RawMessage // the whole result, untouched
	Contents []Content       // of type "resource", or "text" for a remark on what could not be used
}

// PromptMessage is one message of a filled-in prompt.
type PromptMessage struct {
	Role    string // "user" or "assistant"
	Content Content
}

// Content is one block of a result.
type Content struct {
	Type string // "text", "image", "audio", "resource" or "resource_link"
	Text string // of a text or a textual resource; the description of a link
	MIME string
	URI  string
	Name string
	Data []byte // of an image, audio or a binary resource, decoded
}
