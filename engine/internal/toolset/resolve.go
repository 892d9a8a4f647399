package toolset

import (
	"cmp"
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/tool/alias"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/internal/textfmt"
	"bulkhead/mcpsession"
)

// ForModel returns the tool of that name, if the model may call it.
func (s *Set) ForModel(name string) (*Entry, error) {
	entry, err := s.ForHost(name)
	if err == nil && !entry.Available {
		return nil, unavailable(entry)
	}
	return entry, err
}

// ForHost is ForModel for a host, which may also call the tools that are meant for MCP Apps.
func (s *Set) ForHost(name string) (*Entry, error) {
	entry := s.byName[name]
	switch {
	case entry == nil:
		return nil, s.unknown(name)
	case entry.barred:
		return nil, unavailable(entry)
	}
	return entry, nil
}

func unavailable(entry *Entry) error {
	return errs.New(errs.ErrDenied, "the tool %s is not available: %s", entry.Name, entry.Reason)
}

func (s *Set) unknown(name string) error {
	var names []string
	for _, entry := range s.Entries {
		if entry.Available {
			names = append(names, entry.Name)
		}
	}
	advice := "Use only the tools that you are offered"
	if nearest := textfmt.Nearest(name, names); len(nearest) > 0 {
		advice = "Did you mean " + strings.Join(nearest, " or ") + "?"
	}
	return errs.New(errs.ErrNoTool, "there is no tool %.100q in this session. %s", name, advice)
}

// Meant returns the tool that a model surely means by a call, even under another agent's name for it, or nil.
func (s *Set) Meant(call model.Part) *Entry {
	if entry := s.byName[call.Name]; entry != nil {
		return entry
	}
	candidates := make([]alias.Candidate, len(s.Entries))
	for i, entry := range s.Entries {
		candidates[i] = alias.Candidate{Name: entry.Name, Server: entry.Server, ServerTool: entry.ServerTool}
	}
	var unlisted []string // the servers whose tools are not known
	for _, server := range s.View.Servers.Servers {
		if len(server.Tools) == 0 && server.Status != mcpsession.Connected {
			unlisted = append(unlisted, server.Name)
		}
	}
	return s.byName[cmp.Or(alias.Match(call.Name, candidates, unlisted), alias.ToolOfCall(call.Name, call.Args))]
}

// Interpret returns a model's call with the name and the arguments that its tool takes.
func (s *Set) Interpret(call model.Part) (name string, args json.RawMessage) {
	args = note.Unescape(call.Args)
	entry := s.Meant(call)
	switch {
	case entry == nil:
		return call.Name, args
	case entry.Server != "":
		return entry.Name, mcptool.Coerce(entry.InputSchema, args)
	}
	return entry.Name, alias.Arguments(call.Name, entry.Name, args)
}
