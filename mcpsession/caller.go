package mcpsession

import (
	"context"
	"encoding/json"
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
