// Package textcall finds the tool calls that a model wrote as text. That happens when a server has no parser for the
// model's own format, or the model strays from it.
//
// scan.go walks the reply as Markdown, and skips quoted text (code.go) and reasoning (thought.go). Where one of the
// forms in forms.go opens, a parser reads it: json.go, xml.go and literal.go hold the three kinds of body. Its place on
// its line (placement.go) and the words around it (intent.go) then tell whether the model made the call or talked about
// it. A reply's calls run only if all of them could be read, and the reply ends with them.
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
	// Problem is a sentence that tells the model why its call cannot be run. There are no Calls then.
	Problem string
}

// Find looks for calls in the text of a reply, in linear time. The schemas of tools give types to the values of XML
// forms, and known reports whether a name, or an alias, is a tool's.
func Find(text string, tools []*model.Tool, known func(name string) bool) Found {
	text = strings.TrimSpace(dedent(strings.ToValidUTF8(text, "\uFFFD")))
	s := scanner{reply: &reply{text: text, tools: tools, known: known, forms: forms()}}
	if err := s.scan(); err != nil {
		cause := err.Error()
		return Found{Problem: strings.ToUpper(cause[:1]) + cause[1:] + "."}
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

// problem is why a call cannot be run, as a sentence without its capital and its full stop.
type problem string

func (p problem) Error() string { return string(p) }

const (
	errTruncated problem = "the call ends before it is complete"
	errMalformed problem = "the call is not well formed"
	errNoName    problem = "the call names no tool"
	errArguments problem = "the call's arguments are not one JSON object"
	errUnnamed   problem = "each argument needs a name and a literal value"
	errForm      problem = "the call is written in a format that is not understood here"
	errFenced    problem = "the call is in a code block, which is only shown to the user"
	errInProse   problem = "the call is part of your text, which is only shown to the user"
	errFollowed  problem = "text follows the call, and a call must end the reply"
	// errData is JSON that is valid, and not a call.
	errData problem = `the call is not an object of just "name" and "arguments"`
)
