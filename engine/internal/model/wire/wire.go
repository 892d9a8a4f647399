// Package wire is what the adapters of all model APIs share. It turns a history into turns that any API accepts,
// keeps their encoded form from step to step, sends them, reads the event stream, and tells failures in plain words.
//
// An adapter implements [Dialect], which holds only what is particular to its API.
package wire

import (
	"net/http"

	"bulkhead/engine/internal/model"
)

// Dialect translates for one API. It belongs to one conversation.
type Dialect interface {
	// Rules says what the API demands of a history.
	Rules() Rules
	// Endpoint says where requests go, and with which headers.
	Endpoint() (url string, header http.Header)
	// Tool encodes a tool whose name and schema already fit.
	Tool(model.Tool) []byte
	// Turn encodes a turn as one or more JSON values, joined by commas.
	Turn(role model.Role, parts []model.Part) []byte
	// Body puts a request together, without copying what is already encoded.
	Body(*Request) Body
	// Reader returns the function that takes the data of each event of one reply. It must not keep the data.
	Reader(*Reply) func(data []byte) error
	// Adapt gives up an optional feature that the provider's complaint, in lower case, names. It reports whether
	// it did, and so whether the request is worth sending again.
	Adapt(complaint string) bool
}

// Rules are an API's demands on a history.
type Rules struct {
	// CallID returns an id that the API takes, and always the same one for the same id.
	CallID func(id string) string
	// MaxBytes and MaxMedia bound a request's size and its number of images and documents.
	MaxBytes, MaxMedia int
}

// Request is a request whose tools and history are encoded.
type Request struct {
	System string
	// Tools are joined by commas.
	Tools     []byte
	Turns     []*Turn
	Effort    string
	MaxOutput int
	// Limited says that MaxOutput is known to be right, or was asked for.
	Limited bool
}

// Workaround is a change to a dialect's requests, for the servers that refuse them as they are.
type Workaround struct {
	on    *bool
	words []string
}

// When returns the workaround that sets *on if a complaint has one of the words.
func When(on *bool, words ...string) Workaround { return Workaround{on, words} }

// ApplyFirst switches on the first workaround that fits the complaint and is still off. It reports whether there was one.
func ApplyFirst(complaint string, workarounds ...Workaround) bool {
	for _, w := range workarounds {
		if !*w.on && mentions(complaint, w.words...) {
			*w.on = true
			return true
		}
	}
	return false
}

// Budget turns a level of effort into tokens of thought that leave room for an answer.
func Budget(effort string, maxOutput int) int {
	budget := 0
	switch effort {
	case "low":
		budget = 2048
	case "medium":
		budget = 8192
	case "high":
		budget = 24576
	}
	return min(budget, maxOutput*3/4)
}
