package command

import (
	"context"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/model"
)

type fileTurn interface {
	Guard() knowledge.Guard
}

// fileCommand returns the command that a Markdown file defines.
func fileCommand(file knowledge.Command) Command {
	return Command{
		Name: file.Name, Description: file.Description, Hint: file.Hint,
		Run: func(_ context.Context, t Turn, args string) ([]model.Part, error) {
			return []model.Part{model.Text(file.Expand(t.Guard(), args))}, nil
		},
	}
}
