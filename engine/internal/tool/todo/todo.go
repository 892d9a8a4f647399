// Package todo holds the tool with which a model keeps the todo list that the user sees.
package todo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

// A list has at most maxEntries entries of maxContent characters.
const (
	maxEntries = 100
	maxContent = 500
)

// Store keeps the list.
type Store interface {
	SetPlan([]record.PlanEntry) error
}

type arguments struct {
	Todos []record.PlanEntry `json:"todos"`
}

// New returns the todo tool.
func New(w *tool.Workspace, store Store) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("todo",
			"Replaces the todo list that the user sees. For work of three or more steps; update it as each is done.",
			`{"type":"object","properties":{"todos":{"type":"array","items":{"type":"object","properties":{"content":{"type":"string"},`+
				`"status":{"type":"string","enum":["pending","in_progress","completed"]}},"required":["content","status"]}}},"required":["todos"]}`),
		Kind:            tool.KindThink,
		WorthDescribing: func(tool.Situation) bool { return false },
		Prepare: tool.PrepareWith(func(args arguments) (*tool.Call, error) {
			if err := normalize(w, args.Todos); err != nil {
				return nil, err
			}
			run := func(context.Context, tool.Runtime) (tool.Result, error) {
				return tool.Text("Updated."), store.SetPlan(args.Todos)
			}
			return &tool.Call{Title: "Update the plan", Needs: tool.Harmless("todo"), Run: run}, nil
		}),
	}
}

// normalize checks the entries, and rewrites each as one line with a status in its usual spelling.
func normalize(w *tool.Workspace, entries []record.PlanEntry) error {
	if entries == nil || len(entries) > maxEntries {
		return fmt.Errorf("todos must be a list of at most %d entries", maxEntries)
	}
	for i := range entries {
		entry := &entries[i]
		entry.Content, _ = textfmt.Line(w.Mask(entry.Content), maxContent)
		entry.Status = cmp.Or(strings.ReplaceAll(strings.ToLower(entry.Status), "-", "_"), "pending")
		if entry.Content == "" || !slices.Contains([]string{"pending", "in_progress", "completed"}, entry.Status) {
			return fmt.Errorf("entry %d needs content, and a status of pending, in_progress or completed", i+1)
		}
	}
	return nil
}

// Text renders a list for the model.
func Text(plan []record.PlanEntry) string {
	return textfmt.List(plan, func(e record.PlanEntry) string { return "[" + e.Status + "] " + e.Content })
}
