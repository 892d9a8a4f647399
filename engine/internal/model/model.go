package model

import (
	"context"
	"encoding/json"
	"time"
)

// Info describes a model.
type Info struct {
	// ID is "provider/model".
	ID   string
	Name string
	// ContextWindow and MaxOutput count tokens.
	ContextWindow, MaxOutput int
	Images, PDFs             bool
	// Efforts lists the levels of reasoning that the model takes, weakest first.
	Efforts []string
	// Patches says that the model was trained on apply_patch.
	Patches bool
	Price   Price
	// Warning tells the user why the model will serve badly, if that is known.
	Warning string
}

// Price is in US dollars for a million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// Usage counts the tokens of a request. The four do not overlap.
type Usage struct {
	Input      int `json:"input,omitempty"`
	Output     int `json:"output,omitempty"`
	CacheRead  int `json:"cacheRead,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
}

// Total is how much of the context window the request and its reply filled.
func (u Usage) Total() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Cost is what u comes to, in US dollars.
func (p Price) Cost(u Usage) float64 {
	return (p.Input*float64(u.Input) + p.Output*float64(u.Output) +
		p.CacheRead*float64(u.CacheRead) + p.CacheWrite*float64(u.CacheWrite)) / 1e6
}

// Tool is a tool as a model sees it. Schema is any JSON Schema; an adapter rewrites it for its API.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request asks for the next step of a conversation.
type Request struct {
	System string
	// Tools and Messages are never changed once sent, so their addresses identify their encoded form.
	Tools    []*Tool
	Messages []*Message
	// Effort is one of Info.Efforts, or empty for the provider's default.
	Effort string
	// MaxOutput lowers the model's limit on output tokens when it is not zero.
	MaxOutput int
}

// Delta is a piece of a reply as it arrives.
type Delta struct {
	Thought bool
	Text    string
}

// Stop says why a reply ended.
type Stop string

// The reasons for which a reply ends. Whether it calls tools is told by its parts alone.
const (
	StopEnd     Stop = "end"
	StopLength  Stop = "length"
	StopRefusal Stop = "refusal"
)

// Reply is a model's answer to one request.
type Reply struct {
	Message Message
	Stop    Stop
	// Usage is zero when the provider gave none. That of a reply that broke off is estimated where it must be.
	Usage Usage
}

// Conversation talks to one model for one session. It keeps the encoded form of what it has sent, so that a step
// encodes only what is new. One goroutine uses it at a time.
type Conversation interface {
	// Step makes one attempt and calls emit as text arrives. It fails with ctx's error or an *Error, and then the
	// reply still holds the text that was emitted, and no calls.
	Step(ctx context.Context, req Request, emit func(Delta)) (Reply, error)
}

// Failure is the kind of an Error, which decides what the engine does next.
type Failure int

// The kinds of failure.
const (
	// Permanent cannot pass by itself: a spent quota, an unknown model, a wrong address.
	Permanent Failure = iota
	// Transient may pass: a rate limit, an overload, a stream that was cut or stalled, an empty reply.
	Transient
	// Unauthorized means that a key is missing or refused.
	Unauthorized
	// Overflow means that the request does not fit the context window.
	Overflow
	// Rejected means that the provider refused the request's content or its size.
	Rejected
)

// Error is a failed request, told in words for the user: the cause, and what to do. It holds no secret.
type Error struct {
	Kind    Failure
	Message string
	// RetryAfter is how long the provider asked us to wait, if it did.
	RetryAfter time.Duration
	// ServerError marks a Transient failure inside the provider, which something in the request may be the cause of.
	ServerError bool
	// BadReply marks a Transient failure that is the model's own: an empty reply, or a call that cannot be read.
	BadReply bool
}

func (e *Error) Error() string { return e.Message }
