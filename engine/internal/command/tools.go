package command

import (
	"cmp"
	"context"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/toolset"
)

type toolsTurn interface {
	speaker
	// Tools returns the session's tools, after waiting for starting servers.
	Tools() *toolset.Set
}

func toolsCommand() Command {
	return Command{
		Name: "tools", Description: "Show the tools, and what took any away",
		Run: func(_ context.Context, t Turn, _ string) ([]model.Part, error) {
			showTools(t)
			return nil, nil
		},
	}
}

func showTools(t toolsTurn) {
	t.Say("| Tool | From | Status |\n|---|---|---|\n")
	tools := t.Tools()
	counts := map[string]int{}
	for _, entry := range tools.Entries {
		from := cmp.Or(entry.Server, "built in")
		counts[from]++
		switch {
		case counts[from] <= maxListed:
			t.Say("| `%s` | %s | %s |\n", entry.Name, cell(from), cell(toolStatus(entry)))
		case counts[from] == maxListed+1:
			t.Say("| … | %s | more are not shown |\n", cell(from))
		}
	}
	for _, server := range tools.View.Servers.Servers {
		if counts[server.Name] == 0 {
			t.Say("| none | %s | the server's status is %s |\n", cell(server.Name), server.Status)
		}
	}
}

func toolStatus(entry *toolset.Entry) string {
	switch {
	case !entry.Available:
		return "not available: " + entry.Reason
	case entry.CodeMode:
		return "available through execute"
	case entry.Undescribed:
		return "available, but not described to the model, whose context is small. Switch it on by name to change that"
	}
	return "available"
}
