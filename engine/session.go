package engine

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/project"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/shell"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/undo"
	"bulkhead/engine/internal/view"
)

// Session is an open session. It is safe for concurrent use.
type Session struct {
	// A session has no lock of its own. These fields are set once, and each part guards its own state.
	engine  *Engine
	id, dir string
	place   workplace
	origin
	// main is the session that the user talks to: this one, or the one that a subagent works for.
	main *Session

	life        *lifetime
	record      *record.Record
	project     *project.Project
	views       *view.Source
	tools       *toolset.Cache
	client      *client // main's
	notices     *notifier
	servers     *servers
	workspace   *tool.Workspace
	shell       *shell.Shell
	compartment *compartment.Compartment
	undo        *undo.Session // nil unless this is main
	close       func() error

	turn         atomic.Pointer[turn] // the running turn; atomic, so that Cancel never waits
	conversation conversation         // used by the running turn alone
}

// origin is how a session came to be.
type origin struct {
	kind   view.Kind
	parent *Session    // of a Child or a Subagent
	task   *invocation // the call that a Subagent serves
}

// childOf returns the origin of a stored session. Either argument may be nil.
func childOf(parent *Session, task *invocation) origin {
	switch {
	case task != nil:
		return origin{view.Subagent, parent, task}
	case parent != nil:
		return origin{kind: view.Child, parent: parent}
	}
	return origin{kind: view.Top}
}

// Close cancels the turn and waits for it, closes the children, and returns when the session's commands and servers are
// gone. The history stays. It is safe to call again.
func (s *Session) Close() error { return s.close() }

// Done is closed when Close has finished.
func (s *Session) Done() <-chan struct{} { return s.life.done }

func (s *Session) tearDown() error {
	s.life.stop()
	err := closeAll(s.engine.sessions.childrenOf(s))
	var jobs sync.WaitGroup
	jobs.Go(s.shell.Close)
	s.servers.scope.Close()
	jobs.Wait()
	if s.ownsCompartment() {
		s.compartment.Close()
	}
	if s.kind != view.Subagent {
		s.undo.Close()
	}
	s.project.Leave()
	s.place.close()
	if s.place.closing != "" {
		s.notices.send(LevelInfo, "%s", s.place.closing)
	}
	err = errors.Join(err, s.record.Close())
	s.conversation = conversation{} // a client may keep its closed session for a long time
	s.engine.sessions.remove(s)
	close(s.life.done)
	return err
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Info describes the session.
func (s *Session) Info() Info {
	info := infoOf(s.record.Row())
	info.Worktree = worktreeInfo(s.place.spec)
	return info
}

// Usage says how full the context is and what has been spent, as of the model's last reply.
func (s *Session) Usage() Usage { return Usage(s.record.Usage()) }

// Events yields the events after a cursor, past and then live. It ends after the last one once the session has closed,
// or with ctx's error. It drops nothing, and a slow reader delays nobody.
func (s *Session) Events(ctx context.Context, after Cursor) iter.Seq2[Event, error] {
	return decodeEvents(s.record.Follow(ctx, int64(after)))
}

// acquire makes this process the session's writer, if it is not yet. Another process may have changed the record until now.
func (s *Session) acquire() error {
	defer s.servers.applySwitches()
	return s.record.Acquire()
}

// reload reads the settings and the project's knowledge again, and tells the user what is wrong in them.
func (s *Session) reload() *view.View {
	v := s.views.Reload()
	s.servers.reconfine(v.Settings)
	if s.kind == view.Subagent {
		s.main.notices.warnOfEach(v.Unreported(v.Library.Problems)) // its own rules may refuse more files than main's
		return v
	}
	s.notices.warnOnce("knowledge", v.Library.Problems...)
	var problems []string
	for _, problem := range v.Settings.Problems {
		problems = append(problems, problem.String())
	}
	s.notices.warnOnce("settings", problems...)
	s.notices.warnOnce("saved answers", v.Saved.Problem)
	s.client.announceCommands(s.Commands())
	return v
}
