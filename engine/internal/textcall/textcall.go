// Package textcall finds the tool calls that a model wrote as text. That happens when a server has no parser for the
// model's own format, or the model strays from it.
//
// scan.go walks the reply as Markdown and passes over what is quoted. Where one of the forms in forms.go opens, a parser
// reads it: json.go, xml.go and literal.go hold the three kinds of body. placement.go then tells from the words around
// it whether the model made the call or talked about it. A reply's calls run only if all of them could be read.
package textcall

import (
	"strings"

	"bulkhead/engine/internal/model"
)

// Found is what a reply holds. It is zero if the reply attempts no call.
type Found struct {
	// Calls have a Kind, a Name and Args. A name is as the model wrote it, and need not be a tool's.
	Calls []model.Part
	// Text is the reply without its Calls.
	Text string
	// Problem tells the model why a call that it attempted cannot be run. There are no Calls then.
	Problem string
}

// Find looks for calls in the text of a reply, in linear time. The schemas of tools give types to the values of XML
// forms, and known reports whether a name, or an alias, is a tool's.
func Find(text string, tools []*model.Tool, known func(name string) bool) Found {
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	s := scanner{reply: &reply{text: text, tools: tools, known: known, forms: forms()}}
	if err := s.scan(); err != nil {
		return Found{Problem: "A tool call in your reply was not run, because " + err.Error() + "."}
	}
	if len(s.calls) == 0 {
		return Found{}
	}
	return Found{Calls: s.calls, Text: strings.TrimSpace(s.prose.String())}
}

// reply is the text being searched, and what is needed to read its calls.
type reply struct {
	text  string
	tools []*model.Tool
	known func(name string) bool
	forms []form
}

// problem is why a call cannot be run, worded to follow "because".
type problem string

func (p problem) Error() string { return string(p) }

const (
	errCut       problem = "it ends before it is complete"
	errMalformed problem = "it is not well formed"
	errNoName    problem = "it names no tool"
	errArguments problem = "its arguments are not one JSON object"
	errUnnamed   problem = "each argument needs a name and a literal value"
	errForm      problem = "it is written in a format that is not understood here"
	errFenced    problem = "it is in a code block, which is only shown to the user"
	errInProse   problem = "it is part of your text, which is only shown to the user"
	// errData is JSON that is valid, and not a call.
	errData problem = `it is not an object of just "name" and "arguments"`
)
