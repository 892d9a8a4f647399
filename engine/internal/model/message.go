package model

import (
	"encoding/json"
	"strings"
)

// Role says who wrote a message.
type Role string

// The roles. Tool results are parts of user messages.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one entry of a history, in no provider's format. Its JSON is stored: add fields, and rename none.
//
// A history starts with a user message. The calls of an assistant message are answered by the user messages that
// follow it, one result each, in any order and before any other part. Neighbours may have the same role.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Origin is the Info.ID of the model that wrote an assistant message. Opaque parts go back to that model alone.
	Origin string `json:"origin,omitempty"`
}

// Kind says what a Part holds.
type Kind string

// The kinds of part.
const (
	KindText      Kind = "text"
	KindReasoning Kind = "reasoning"
	KindMedia     Kind = "media"
	KindCall      Kind = "call"
	KindResult    Kind = "result"
)

// Part is a piece of a message.
type Part struct {
	Kind Kind `json:"kind"`
	// Text belongs to text and reasoning.
	Text string `json:"text,omitempty"`
	// MIME and Data belong to media.
	MIME string `json:"mime,omitempty"`
	Data []byte `json:"data,omitempty"`
	// Name is the tool of a call or a result, or the file name of media.
	Name string `json:"name,omitempty"`
	// CallID pairs a call with its result. It is unique in its history.
	CallID string `json:"callId,omitempty"`
	// Args is always a JSON object. When the model sent something else, it is {} and BadArgs has what was sent.
	Args    json.RawMessage `json:"args,omitempty"`
	BadArgs string          `json:"badArgs,omitempty"`
	// Content, of text and media, and IsError belong to a result.
	Content []Part `json:"content,omitempty"`
	IsError bool   `json:"isError,omitempty"`
	// Opaque is what the provider wants back with this part, such as a signature or an encrypted item.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Text returns a text part.
func Text(text string) Part { return Part{Kind: KindText, Text: text} }

// Text joins the message's text parts.
func (m *Message) Text() string { return JoinText(m.Parts) }

// JoinText joins the text parts among parts.
func JoinText(parts []Part) string {
	var texts []string
	for _, p := range parts {
		if p.Kind == KindText {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Calls returns the message's tool calls.
func (m *Message) Calls() []Part {
	var calls []Part
	for _, p := range m.Parts {
		if p.Kind == KindCall {
			calls = append(calls, p)
		}
	}
	return calls
}
