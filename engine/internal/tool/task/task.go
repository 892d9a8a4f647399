// Package task holds the tool that hands a part of the work to a subagent.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

const (
	// maxDepth is how many levels of subagents there can be.
	maxDepth = 2
	// maxTitle is in characters.
	maxTitle = 60
)

// Runtime is what the tool needs of the engine.
type Runtime interface {
	// RunSubagent runs one turn in a new session, and returns its answer. If the turn does not finish, it returns the
	// answer so far and an error.
	RunSubagent(ctx context.Context, task Task) (answer string, err error)
}

// Task is the work of one subagent.
type Task struct {
	Agent         knowledge.Agent
	Title, Prompt string
	// Worktree gives it a git worktree and a branch of its own.
	Worktree bool
}

type arguments struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	Agent       string `json:"agent"`
	Worktree    bool   `json:"worktree"`
}

// New returns the task tool. library gives the kinds of subagent as they are now.
func New(w *tool.Workspace, library func() *knowledge.Library) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("task",
			"Has a subagent do a self-contained task and returns its report. It sees only the prompt. "+
				"Use it for broad searches and independent work; tasks in one reply run in parallel.",
			`{"type":"object","properties":{"description":{"type":"string","description":"A few words"},"prompt":{"type":"string"},`+
				`"agent":{"type":"string","description":"general (default), explore (only reads) or a listed one"},`+
				`"worktree":{"type":"boolean","description":"Work on a separate git branch"}},"required":["description","prompt"]}`),
		Kind: tool.KindThink, Parallel: true,
		Unavailable: func(in tool.Situation) string {
			return tool.Unless(in.Depth < maxDepth, fmt.Sprintf("subagents go at most %d deep", maxDepth))
		},
		WorthDescribing: func(in tool.Situation) bool { return in.Agents },
		Prepare:         tool.PrepareWith(func(args arguments) (*tool.Call, error) { return prepare(w, library().Agents, args) }),
	}
}

func prepare(w *tool.Workspace, agents []knowledge.Agent, args arguments) (*tool.Call, error) {
	if strings.TrimSpace(args.Prompt) == "" {
		return nil, errors.New("prompt is empty: give the subagent the whole of its task")
	}
	agent, err := tool.Pick("agent", cmp.Or(args.Agent, "general"), agents, func(a knowledge.Agent) string { return a.Name })
	if err != nil {
		return nil, err
	}
	title, _ := textfmt.Line(w.Mask(cmp.Or(args.Description, args.Prompt)), maxTitle)
	return &tool.Call{
		Title: agent.Name + ": " + title,
		Needs: []permission.Need{{Action: "task", Resource: agent.Name}},
		Run: tool.RunWith(func(ctx context.Context, r Runtime) (tool.Result, error) {
			// The model wrote the prompt, and may have quoted a file in it, so it must not pass for a note of bulkhead's.
			answer, err := r.RunSubagent(ctx, Task{Agent: agent, Title: title, Prompt: note.Data(args.Prompt), Worktree: args.Worktree})
			return tool.Text(answer), err
		}),
	}, nil
}
