// Package command holds the slash commands: bulkhead's own, those in Markdown files, and the prompts of MCP servers.
//
// A command either answers the user itself or returns a prompt for the model. Each has a file, with an interface for the
// little that it needs of its turn. To add one, write that file and add a line to builtins.
package command

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/textfmt"
)

const (
	// maxListed is how many tools of one server, or files of one kind, an answer lists by name.
	maxListed = 200
	// maxCell bounds a cell of a table, in characters.
	maxCell = 500
)

// Command is a slash command.
type Command struct {
	Name, Description string
	// Hint describes its arguments, if it takes any.
	Hint string
	// Run returns a prompt for the model, or none if it has answered the user itself.
	Run func(ctx context.Context, t Turn, args string) (prompt []model.Part, err error)
}

// Turn is all that commands need of the turn that runs them.
type Turn interface {
	compactTurn
	contextTurn
	mcpTurn
	toolsTurn
	permissionsTurn
	sandboxTurn
	undoTurn
	fileTurn
	promptTurn
}

// speaker is how a command answers.
type speaker interface {
	// Say shows Markdown to the user. The model does not see it.
	Say(format string, args ...any)
}

func builtins() []Command {
	return []Command{
		compactCommand(),
		contextCommand(),
		mcpCommand(),
		toolsCommand(),
		permissionsCommand(),
		sandboxCommand(),
		undoCommand(),
		redoCommand(),
	}
}

// List returns the commands of a session with that view. Of two with one name, only the first is listed.
func List(v *view.View) []Command {
	all := builtins()
	for _, file := range v.Library.Commands {
		all = append(all, fileCommand(file))
	}
	for _, server := range v.Servers.Servers {
		for _, prompt := range server.Prompts {
			all = append(all, promptCommand(server, prompt))
		}
	}
	seen := map[string]bool{}
	var unique []Command
	for _, c := range all {
		if !seen[c.Name] {
			unique = append(unique, c)
		}
		seen[c.Name] = true
	}
	return unique
}

// Find returns the command of that name, in any letter case.
func Find(v *view.View, name string) (Command, bool) {
	commands := List(v)
	i := slices.IndexFunc(commands, func(c Command) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return Command{}, false
	}
	return commands[i], true
}

// Line is a prompt that looks like a command. It may yet be a path, or a sentence.
type Line struct{ Name, Args string }

// Parse returns nil unless text starts with a slash.
func Parse(text string) *Line {
	text, ok := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !ok {
		return nil
	}
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return &Line{Name: text}
	}
	return &Line{text[:end], strings.TrimSpace(text[end:])}
}

// NeedsServers reports whether the name has the form of a server's prompt, which is known only once the server has started.
func (l *Line) NeedsServers() bool { return strings.Contains(l.Name, ":") }

// cell makes text fit in a cell of a Markdown table.
func cell(text string) string {
	line, _ := textfmt.Line(text, maxCell)
	return strings.ReplaceAll(line, "|", `\|`)
}

// firstListed returns as many of items as an answer lists.
func firstListed[T any](items []T) []T { return items[:min(len(items), maxListed)] }
