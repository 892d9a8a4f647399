package engine

import (
	"cmp"
	"encoding/json"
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
	if got.Stop != model.StopEnd || len(request.Tools) == 0 || len(message.Calls()) > 0 {
		return message, ""
	}
	tools := t.s.tools()
	found := textcall.Find(message.Text(), request.Tools, func(name string) bool { return tools.meant(model.Part{Name: name}) != nil })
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
