package textcall

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
)

// Reader looks for calls in the replies to one request.
type Reader struct {
	// Tools are those of the request. Without any, no text counts as a call.
	Tools []*model.Tool
	// Known reports whether a name, or an alias, is a tool's.
	Known func(name string) bool
}

// Convert returns a reply's message with the calls that the model wrote as text made into real ones, or else says what is
// wrong with them. It leaves alone a reply that has real calls, and one that was cut off and may hold half a call.
func (r Reader) Convert(reply model.Reply) (message model.Message, problem string) {
	message = reply.Message
	if !endsTurn(reply) {
		return message, ""
	}
	found := r.find(message.Text())
	if len(found.Calls) == 0 {
		return message, found.Problem
	}
	message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), func(p model.Part) bool { return p.Kind == model.KindText })
	if strings.TrimSpace(found.Text) != "" {
		message.Parts = append(message.Parts, model.Text(found.Text))
	}
	message.Parts = append(message.Parts, found.Calls...)
	return message, ""
}

// Misplaced describes a call that is not safe to run because of where it is, in a reply that would otherwise end the turn.
// It returns "" if there is none. whole is the reply's text together with that of the cut-off replies which it continues.
func (r Reader) Misplaced(reply model.Reply, whole string) (problem string) {
	if !endsTurn(reply) {
		return ""
	}
	if r.InReasoning(reply.Message) {
		return "The call is inside your reasoning."
	}
	if len(whole) <= len(reply.Message.Text()) {
		return ""
	}
	if found := r.find(whole); len(found.Calls) > 0 || found.Problem != "" {
		return "The call was in a reply that was cut off."
	}
	return ""
}

// InReasoning reports whether the model wrote a call into its reasoning.
func (r Reader) InReasoning(message model.Message) bool {
	return slices.ContainsFunc(message.Parts, func(p model.Part) bool {
		return p.Kind == model.KindReasoning && len(r.find(p.Text).Calls) > 0
	})
}

func (r Reader) find(text string) Found {
	if len(r.Tools) == 0 {
		return Found{}
	}
	return Find(text, r.Tools, r.Known)
}

func endsTurn(reply model.Reply) bool {
	return reply.Stop == model.StopEnd && len(reply.Message.Calls()) == 0
}
