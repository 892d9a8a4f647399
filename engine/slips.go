package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/textcall"
	"bulkhead/engine/internal/tool/alias"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/internal/textfmt"
)

// withTextCalls returns a reply's message with the calls that the model wrote as text made into real ones, or else says
// what is wrong with them. It leaves alone a reply that has real calls, and one that was cut and may hold half of one.
func (t *turn) withTextCalls(got model.Reply, request model.Request) (_ model.Message, problem string) {
	message := got.Message
	if got.Stop != model.StopEnd || len(request.Tools) == 0 || len(message.Calls()) > 0 {
		return message, ""
	}
	tools := t.s.tools()
	found := textcall.Find(message.Text(), request.Tools, func(name string) bool { return tools.meant(name) != nil })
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

// meant returns the tool that a model surely means by a name, or nil.
func (ts *toolset) meant(name string) *toolEntry {
	if entry := ts.byName[name]; entry != nil {
		return entry
	}
	if entry := ts.byName[alias.Match(name, ts.availableNames())]; entry != nil {
		return entry
	}
	return ts.byName[alias.Tool(name)]
}

// interpret returns a model's call as its tool takes it. The history keeps the call as it was made.
func (ts *toolset) interpret(call model.Part) (name string, args json.RawMessage) {
	args = note.Unescape(call.Args)
	entry := ts.meant(call.Name)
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
