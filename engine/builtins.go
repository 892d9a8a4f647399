package engine

import (
	"slices"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/execute"
	"bulkhead/engine/internal/tool/fetch"
	"bulkhead/engine/internal/tool/files"
	"bulkhead/engine/internal/tool/plan"
	"bulkhead/engine/internal/tool/question"
	"bulkhead/engine/internal/tool/resource"
	"bulkhead/engine/internal/tool/search"
	"bulkhead/engine/internal/tool/skill"
	"bulkhead/engine/internal/tool/task"
	"bulkhead/engine/internal/tool/todo"
	"bulkhead/engine/internal/toolset"
)

// builtinTools returns bulkhead's own tools for a session, in the order that the model is given them. Each gets only the
// parts of the session that it needs.
func builtinTools(s *Session) []*tool.Tool {
	w := s.workspace
	tools := func() *toolset.Set { return s.tools.Current() }
	library := func() *knowledge.Library { return s.views.Current().Library }
	mode := func() permission.Mode { return s.views.Current().Mode() }
	return slices.Concat(
		files.New(w),
		search.New(w, func() git.Runner { return gitRunner(s) }),
		s.shell.Tools(),
		[]*tool.Tool{
			fetch.New(w, s.engine.bodies, s.engine.web),
			todo.New(w, s.record),
			task.New(w, library),
			plan.New(mode),
			question.New(w),
			skill.New(library, s.views.Guard),
			resource.NewList(tools),
			resource.NewRead(tools),
			execute.New(w, s.engine.keeper, tools),
		},
	)
}
