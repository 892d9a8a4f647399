package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/fetch"
	"bulkhead/engine/internal/tool/files"
	"bulkhead/engine/internal/tool/search"
)

// builtin is one of our own tools.
type builtin struct {
	*tool.Tool
	// useless, if set, says why a session has no use for the tool, or "" when it has.
	useless func(*toolset) string
}

// listBuiltins returns the session's own tools, in the order that the model is given them.
func (s *Session) listBuiltins() []builtin {
	var all []builtin
	web := []*tool.Tool{fetch.New(s.workspace, s.engine.bodies, s.engine.web)}
	for _, t := range slices.Concat(files.New(s.workspace), search.New(s.workspace, s.gitRunner), s.shell.Tools(), web) {
		all = append(all, builtin{t, uselessIf(t.Name)})
	}
	return append(all,
		s.todoTool(),
		s.taskTool(),
		s.exitPlanTool(),
		s.questionTool(),
		s.skillTool(),
		s.listResourcesTool(),
		s.readResourceTool(),
		s.executeTool(),
	)
}

func (s *Session) gitRunner() git.Runner {
	return git.Runner{Keeper: s.engine.keeper, Env: s.engine.childEnviron(s.project.current(), nil)}
}

// uselessIf returns the condition of a tool that another one, or the model, makes pointless.
func uselessIf(name string) func(*toolset) string {
	switch name {
	case "apply_patch":
		return func(ts *toolset) string {
			if ts.switches.named(name) {
				return ""
			}
			if !ts.key.patches {
				return "the model is not trained on it"
			}
			return unless(ts.available("edit"), "edit is not available")
		}
	case "job":
		return func(ts *toolset) string { return unless(ts.available("bash"), "bash is not available") }
	}
	return nil
}

// worthDescribing reports whether a tool's definition is worth its place in a request. On a small window some are only
// once the session has a use for them. They can be called all the same.
func (ts *toolset) worthDescribing(name string) bool {
	if !ts.key.small || ts.switches.named(name) {
		return true
	}
	switch name {
	case "todo":
		return false
	case "task":
		return ts.key.agents
	case "job":
		return ts.key.jobs
	case "exit_plan":
		return ts.key.planning
	case "execute":
		return len(ts.entries) > maxOffered || slices.ContainsFunc(ts.entries, func(e *toolEntry) bool { return e.CodeMode })
	}
	return true
}

// sessionCall is a prepared call of a tool that works on the session itself.
type sessionCall struct {
	title string
	// needs is what rules judge. Without any, the call is harmless unless a rule names its tool.
	needs []permission.Need
	run   func(ctx context.Context, v *invocation) (tool.Result, error)
}

// sessionTool makes a tool whose arguments are an A, and whose calls get the whole of their invocation.
func sessionTool[A any](name, description, schema string, kind tool.Kind, prepare func(A) (sessionCall, error)) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec(name, description, schema),
		Kind: kind,
		Prepare: func(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
			args, err := tool.Decode[A](raw)
			if err != nil {
				return nil, err
			}
			call, err := prepare(args)
			if err != nil {
				return nil, err
			}
			return call.asCall(name), nil
		},
	}
}

func (c sessionCall) asCall(name string) *tool.Call {
	if c.needs == nil {
		c.needs = []permission.Need{{Action: name}}
	}
	return &tool.Call{Title: c.title, Needs: c.needs, Run: func(ctx context.Context, r tool.Runtime) (tool.Result, error) {
		return c.run(ctx, r.(*invocation)) //nolint:forcetypeassert // invoke is the only caller of Run
	}}
}

// pick finds the item of that name, or says which there are.
func pick[T any](what, name string, items []T, nameOf func(T) string) (found T, err error) {
	i := slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(nameOf(item), name) })
	if i < 0 {
		return found, fmt.Errorf("there is no %s %q. There are:\n%s", what, name, list(items, nameOf))
	}
	return items[i], nil
}
