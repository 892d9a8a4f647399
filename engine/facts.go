package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

// The keys of facts start with these where more than one kind of thing must be told apart. They are stored.
const (
	serverFact = "Instructions of the MCP server "
	nestedFact = "Instructions for the files under "
)

// maxInstructions bounds, in bytes, what one server may tell the model.
const maxInstructions = 8 << 10

// tell appends the facts that have changed and the messages that wait, and fails if the history cannot be stored.
func (t *turn) tell() error {
	tools := t.s.tools()
	facts := t.facts(tools)
	return t.s.update(func() []Event {
		t.s.history.Tell(append(facts, t.nested...), withdrawn(tools))
		t.s.takeSteering()
		return nil
	})
}

// withdrawn says which told facts are void once they are missing. Without tools, servers have not been heard yet.
func withdrawn(tools *toolset) func(key string) bool {
	return func(key string) bool {
		return !strings.HasPrefix(key, nestedFact) && (tools != nil || !strings.HasPrefix(key, serverFact))
	}
}

// facts lists what the model must know now. With tools, that takes in the instructions of the servers that it may use.
func (t *turn) facts(tools *toolset) []history.Fact {
	s := t.s
	library := s.knowledge()
	var facts []history.Fact
	add := func(key, text string) {
		if strings.TrimSpace(text) != "" {
			facts = append(facts, history.Fact{Key: key, Text: s.mask(text)})
		}
	}
	for _, doc := range library.Instructions {
		add("Instructions from "+doc.Path, doc.Text)
	}
	offered := tools
	if offered == nil {
		offered = s.tools()
	}
	if offered.available("skill") {
		add("Skills, to load with skill when one fits the task", list(library.Skills, func(k knowledge.Skill) string {
			return k.Name + ": " + k.Description
		}))
	}
	if offered.available("task") {
		add("Agents for task", list(library.Agents, func(a knowledge.Agent) string { return a.Name + ": " + a.Description }))
	}
	folders := s.folders()
	add("Working folder", folders[0])
	add("Further folders", strings.Join(folders[1:], "\n"))
	add("Date", time.Now().Format(time.DateOnly))
	add("Mode", s.modeFact())
	if tools != nil {
		for _, server := range tools.key.view.Servers {
			if tools.usable[server.Name] {
				add(fmt.Sprintf("%s%q", serverFact, server.Name), textfmt.Clip(s.mask(server.Instructions), maxInstructions))
			}
		}
	}
	return facts
}

func (s *Session) modeFact() string {
	s.mu.Lock()
	readOnly := s.state.Agent.ReadOnly
	s.mu.Unlock()
	switch mode := s.mode(); {
	case readOnly || mode == modePlan && s.origin != nil:
		return prompts.ReadOnly
	case mode == modePlan:
		return prompts.Plan
	default:
		return mode
	}
}

// touched takes in the instruction files that govern the places of a call. The model gets them at its next step.
func (t *turn) touched(locations []tool.Location) {
	s := t.s
	for _, location := range locations {
		for _, doc := range knowledge.Nested(s.places(s.project.current()), location.Path) {
			fact := history.Fact{Key: nestedFact + filepath.Dir(doc.Path), Text: s.mask(doc.Text)}
			s.mu.Lock()
			t.nested = append(slices.DeleteFunc(t.nested, func(f history.Fact) bool { return f.Key == fact.Key }), fact)
			s.mu.Unlock()
		}
	}
}
