package engine

import (
	"errors"
	"sync"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/project"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/shell"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/view"
	"bulkhead/mcpsession"
)

// newSession builds a session's parts and ties them together. The session has none of its own servers yet.
func (e *Engine) newSession(row store.Session, o origin, a Attachment, place workplace) (*Session, error) {
	s := &Session{engine: e, id: row.ID, dir: place.dir(a.Cwd), place: place, origin: o, life: newLifetime(row.ID)}
	serversIn := place.spec
	if o.parent != nil && o.parent.project.Dir == a.Cwd {
		serversIn = o.parent.project.Tree // it uses its parent's servers, even from a worktree of its own
	}
	s.project = e.projects.Join(a.Cwd, serversIn)
	var err error
	s.record, err = e.openRecord(row, o.kind, s.project, a)
	if err != nil {
		s.project.Leave()
		return nil, err
	}
	s.notices = newNotifier(s.record, o.task)
	if o.kind == view.Subagent {
		s.main = o.parent.main
		s.client = o.parent.client
	} else {
		s.main = s
		s.client = newClient(s.id, s.record, s.notices, a.Client)
		s.undo = e.undo.Session(s.id, e.store.Folder(s.id))
	}
	if s.ownsCompartment() {
		s.compartment = e.compartments.New(compartment.Options{
			Project: s.project.Dir,
			Tell:    func(text string) { s.main.notices.send(LevelInfo, "%s", text) },
			Warn:    func(text string) { s.main.notices.send(LevelWarning, "%s", text) },
		})
	} else {
		s.compartment = o.parent.compartment
	}

	wired := make(chan struct{}) // the scope may report a change before the other parts exist
	defer close(wired)
	s.servers = e.openServers(s, a, wired)
	s.views = e.newViews(s)
	s.workspace = &tool.Workspace{
		Dir: s.dir, Home: e.paths.Home, Spill: e.outputFolder(s.main.id), Secrets: s.views.Secrets, Outside: s.compartment.Outside,
	}
	if place.checkouts == nil { // an editor has no buffers for a worktree, and may refuse paths outside its project
		s.workspace.Editor = s.client.editor
	}
	s.shell = shell.New(s.workspace, shell.Options{
		Keeper: e.keeper, Environ: s.project.ShellEnviron, Mask: s.views.Mask,
		JobEnded: func(summary string) { s.notices.send(LevelInfo, "%s", summary) },
	})
	s.tools = toolset.NewCache(s.views, builtinTools(s))
	s.close = sync.OnceValue(s.tearDown)
	return s, nil
}

// ownsCompartment is false for a subagent that works in its parent's folder, and so in its compartment.
func (s *Session) ownsCompartment() bool { return s.kind != view.Subagent || s.place.own != nil }

// openRecord returns a record that this process writes to, unless another process does or the session is ambient.
func (e *Engine) openRecord(row store.Session, kind view.Kind, p *project.Project, a Attachment) (*record.Record, error) {
	r, err := record.Open(e.store, row, record.Options{Dir: a.Cwd, AdditionalDirs: a.AdditionalDirs, Project: p.Dir, Log: e.log})
	if err != nil || kind == view.Ambient {
		return r, err
	}
	err = r.Acquire()
	if err == nil || errors.Is(err, ErrLocked) {
		err = r.Attach(a.AdditionalDirs)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// openServers gives the session a scope under its parent's, or else under its project's.
func (e *Engine) openServers(s *Session, a Attachment, wired <-chan struct{}) *servers {
	above := s.project.Scope
	if s.parent != nil {
		above = s.parent.servers.scope
	}
	scope := e.host.NewScope(above, mcpsession.ScopeOptions{
		Dir: s.dir, Roots: append([]string{s.dir}, a.AdditionalDirs...), Environ: s.project.ServerEnviron, Confiner: s.project,
		OnChange: func(c mcpsession.Change) {
			<-wired
			if s.life.closing() || s.kind == view.Subagent {
				return
			}
			s.servers.report(c)
			s.client.announceCommands(s.Commands())
		},
	})
	return &servers{scope: scope, record: s.record, notices: s.notices, life: s.life, compartments: e.compartments, hasParent: s.parent != nil}
}

func (e *Engine) newViews(s *Session) *view.Source {
	place := view.Place{
		Kind: s.kind, Dir: s.dir, Checkouts: s.place.checkouts, Paths: e.paths, Env: e.env,
		Outputs: e.outputFolder(s.main.id), OutputsOf: e.outputFolder, Confined: s.compartment.Readable,
	}
	owners := view.Owners{
		Project: s.project, Saved: s.project.Saved.Answers, Servers: s.servers.scope, Keys: e.keys,
		Choices: s.record.Choices, Client: s.client.abilities, Jobs: func() bool { return s.shell.HasJobs() },
	}
	if s.parent != nil {
		owners.Parent = s.parent.views
	}
	return view.NewSource(place, owners)
}

func gitRunner(s *Session) git.Runner {
	return git.Runner{Keeper: s.engine.keeper, Env: s.project.GitEnviron()}
}
