package engine

import (
	"slices"
	"strings"
	"sync"

	"bulkhead/engine/internal/facts"
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/overview"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
)

// conversation is what a session keeps of its exchange with a model from one turn to the next.
type conversation struct {
	model.Conversation
	// key identifies the model and its provider's settings.
	key string
}

// prepare brings the model, the facts and the size of the history up to date for the next request.
func (t *turn) prepare() error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	s := t.s
	s.views.ReloadSettings()
	if err := t.openModel(); err != nil {
		return err
	}
	s.notices.warnOnce("model", t.model.Info.Warning)
	ended := s.shell.Ended()
	t.endedJobs = append(t.endedJobs, ended...)
	if err := t.record.PrepareStep(t.facts(), strings.Join(ended, "\n")); err != nil {
		return err
	}
	return window.Fit(turnWindow{t})
}

// openModel opens the model that is chosen now, and starts a new conversation if it is another than before.
func (t *turn) openModel() (err error) {
	t.model, err = t.s.openModel(t.ctx)
	if err != nil {
		return err
	}
	key := t.model.Info.ID + t.model.Fingerprint
	if t.s.conversation.key != key {
		t.s.conversation = conversation{t.model.Converse(), key}
	}
	return nil
}

// facts returns all that the model must know at its next step.
func (t *turn) facts() record.Facts {
	all := facts.BeforeStep(t.factInput())
	all.List = append(all.List, t.nested.list()...)
	return all
}

func (t *turn) factInput() facts.Input {
	return facts.Input{Tools: t.s.tools.Current(), Overview: t.look(), Mask: t.s.views.Mask}
}

// look returns the overview of the session's folder, which is taken once in a turn.
func (t *turn) look() *overview.Overview {
	if t.overview != nil {
		return t.overview
	}
	s := t.s
	policy := s.views.Current().Policy()
	mayRead := s.tools.Current().Available("read")
	options := overview.Options{Dir: s.dir, Secrets: s.views.Secrets(), Visible: func(name string) bool {
		path, err := s.workspace.ResolveExactly(name)
		return mayRead && err == nil && policy.Within(path.Need("read", permission.Read))
	}}
	if s.kind != view.Subagent { // many subagents would each scan the same repository
		options.Git = new(gitRunner(s))
	}
	t.overview = overview.Start(t.ctx, options)
	return t.overview
}

// touched takes in the instruction files that govern the places of a call. The model gets them at its next step.
func (t *turn) touched(locations []tool.Location) {
	s := t.s
	for _, location := range locations {
		folders, problems := s.views.NestedInstructions(location.Path)
		s.main.notices.warnOfEach(s.views.Current().Unreported(problems))
		for _, folder := range folders {
			t.nested.put(facts.Nested(folder))
		}
	}
}

// nestedFacts holds the instructions of the folders that a turn's calls have touched.
type nestedFacts struct {
	mu    sync.Mutex // guards facts; no other lock is taken while it is held
	facts []history.Fact
}

func (n *nestedFacts) put(fact history.Fact) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.facts = slices.DeleteFunc(n.facts, func(old history.Fact) bool { return old.Key == fact.Key })
	n.facts = append(n.facts, fact)
}

func (n *nestedFacts) list() []history.Fact {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.facts)
}
