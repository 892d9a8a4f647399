package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/textcall"
	"bulkhead/engine/internal/tool/alias"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/internal/textfmt"
	"bulkhead/mcpsession"
)

// withTextCalls returns a reply's message with the calls that the model wrote as text made into real ones, or else says
// what is wrong with them. It leaves alone a reply that has real calls, and one that was cut and may hold half of one.
func (t *turn) withTextCalls(got model.Reply, request model.Request) (_ model.Message, problem string) {
	message := got.Message
	if !endsTurn(got) {
		return message, ""
	}
	found := t.findCalls(message.Text(), request)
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

// strayCall says where a reply that would end the turn attempts a call that is not sure enough to run, if it does. whole
// is its text together with that of the replies which it continues.
func (t *turn) strayCall(got model.Reply, whole string, request model.Request) (problem string) {
	if !endsTurn(got) {
		return ""
	}
	if t.callInThought(got.Message, request) {
		return "The call is inside your reasoning."
	}
	if len(whole) <= len(got.Message.Text()) {
		return ""
	}
	if found := t.findCalls(whole, request); len(found.Calls) > 0 || found.Problem != "" {
		return "The call was in a reply that was cut off."
	}
	return ""
}

func (t *turn) callInThought(message model.Message, request model.Request) bool {
	return slices.ContainsFunc(message.Parts, func(p model.Part) bool {
		return p.Kind == model.KindReasoning && len(t.findCalls(p.Text, request).Calls) > 0
	})
}

func (t *turn) findCalls(text string, request model.Request) textcall.Found {
	if len(request.Tools) == 0 {
		return textcall.Found{}
	}
	tools := t.s.tools()
	return textcall.Find(text, request.Tools, func(name string) bool { return tools.meant(model.Part{Name: name}) != nil })
}

func endsTurn(got model.Reply) bool {
	return got.Stop == model.StopEnd && len(got.Message.Calls()) == 0
}

func isBadReply(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.BadReply
}

// meant returns the tool that a model surely means by a call, or nil.
func (ts *toolset) meant(call model.Part) *toolEntry {
	if entry := ts.byName[call.Name]; entry != nil {
		return entry
	}
	candidates := make([]alias.Candidate, len(ts.entries))
	for i, entry := range ts.entries {
		candidates[i] = alias.Candidate{Name: entry.Name, Server: entry.Server, ServerTool: entry.ServerTool}
	}
	var silent []string
	for _, server := range ts.key.view.Servers {
		if len(server.Tools) == 0 && server.Status != mcpsession.Connected {
			silent = append(silent, server.Name)
		}
	}
	return ts.byName[cmp.Or(alias.Match(call.Name, candidates, silent), alias.ToolOfCall(call.Name, call.Args))]
}

// interpret returns a model's call as its tool takes it. The history keeps the call as it was made.
func (ts *toolset) interpret(call model.Part) (name string, args json.RawMessage) {
	args = note.Unescape(call.Args)
	entry := ts.meant(call)
	switch {
	case entry == nil:
		return call.Name, args
	case entry.Server != "":
		return entry.Name, mcptool.Coerce(entry.InputSchema, args)
	}
	return entry.Name, alias.Arguments(call.Name, entry.Name, args)
}

func (ts *toolset) availableNames() (names []string) {
	for _, entry := range ts.entries {
		if entry.Available {
			names = append(names, entry.Name)
		}
	}
	return names
}

// unknown returns the error for a name that is no tool's.
func (ts *toolset) unknown(name string) error {
	advice := "Use only the tools that you are offered"
	if nearest := textfmt.Nearest(name, ts.availableNames()); len(nearest) > 0 {
		advice = "Did you mean " + strings.Join(nearest, " or ") + "?"
	}
	return fail(ErrNoTool, "there is no tool %.100q in this session. %s", name, advice)
}
