package engine

import (
	"context"
	"fmt"
	"maps"

	"bulkhead/engine/internal/command"
	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/undo"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
	"bulkhead/mcpsession"
)

// Command is a slash command. A prompt whose text starts with "/" and its Name runs it.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Hint describes its arguments, if it takes any.
	Hint string `json:"hint,omitempty"`
}

// Commands lists the slash commands: ours, those in Markdown files, and the prompts of the session's servers.
func (s *Session) Commands() []Command {
	var commands []Command
	for _, c := range command.List(s.views.Current()) {
		commands = append(commands, Command{c.Name, c.Description, c.Hint})
	}
	return commands
}

// runCommand runs the command that the prompt names, and reports whether it has answered the user. If not, it adds a prompt
// to the history: the command's, or the user's own if that names no command.
func (t *turn) runCommand() (answered bool, err error) {
	s := t.s
	if t.command.NeedsServers() {
		s.servers.awaitStart(t.ctx)
	}
	prompt := t.prompt
	if c, found := command.Find(s.views.Current(), t.command.Name); found {
		parts, err := c.Run(t.ctx, commandTurn{t}, t.command.Args)
		if err != nil || len(parts) == 0 {
			return true, err
		}
		prompt = append(commandBlocks(s.workspace, parts), prompt[1:]...)
	}
	if err := checkPrompt(prompt); err != nil {
		return true, fmt.Errorf("/%s gave an empty prompt", t.command.Name)
	}
	t.model, err = s.openModel(t.ctx)
	if err != nil {
		return true, err
	}
	return false, t.record.AddPrompt(t.convertPrompt(prompt))
}

// commandBlocks returns a command's prompt as blocks. It comes from a file or a server, so it is masked and escaped.
func commandBlocks(w *tool.Workspace, parts []model.Part) []Block {
	blocks := make([]Block, len(parts))
	for i, p := range parts {
		if p.Kind == model.KindMedia {
			blocks[i] = Block{Type: BlockResource, MIME: p.MIME, Data: w.MaskData(p.Data), URI: p.Name}
		} else {
			blocks[i] = Text(note.Data(w.Mask(p.Text)))
		}
	}
	return blocks
}

// commandTurn is a turn as package command sees it.
type commandTurn struct{ t *turn }

func (c commandTurn) View() *view.View           { return c.t.s.views.Current() }
func (c commandTurn) Guard() knowledge.Guard     { return c.t.s.views.Guard() }
func (c commandTurn) Tools() *toolset.Set        { return freshTools(c.t.ctx, c.t.s) }
func (c commandTurn) Servers() command.Servers   { return c.t.s.servers.scope }
func (c commandTurn) ForgetGrants() error        { return c.t.s.record.ForgetGrants() }
func (c commandTurn) Note(text string) error     { return c.t.s.record.AddNote(text) }
func (c commandTurn) Shorten(path string) string { return c.t.s.workspace.Shorten(path) }

func (c commandTurn) RemoveSaved(grants []permission.Grant) error {
	return c.t.s.project.Saved.Remove(grants)
}

func (c commandTurn) Compartment() *compartment.Compartment { return c.t.s.compartment }

func (c commandTurn) RefusedTo(identity string) ([]Rule, bool) {
	return c.t.s.engine.compartments.RefusedTo(identity)
}

func (c commandTurn) Say(format string, args ...any) {
	c.t.s.record.Stream(string(EventText), "", fmt.Sprintf(format, args...))
}

func (c commandTurn) OpenWindow() (window.Session, error) {
	if err := c.t.openModel(); err != nil {
		return nil, err
	}
	c.t.s.servers.awaitStart(c.t.ctx)
	return turnWindow(c), nil
}

func (c commandTurn) Contents() (command.Contents, error) {
	if _, err := c.OpenWindow(); err != nil {
		return command.Contents{}, err
	}
	t := c.t
	return command.Contents{
		Model: t.model.Info, System: t.systemPrompt(), Tools: t.s.tools.Current(), Facts: t.facts().List,
		HistoryTokens: t.s.record.TokensWithoutFacts(), Usage: t.s.record.Usage(),
	}, nil
}

func (c commandTurn) SwitchServer(name string, on bool) error {
	switches := map[string]bool{}
	maps.Copy(switches, c.t.s.Config().Servers)
	switches[name] = on
	return c.t.s.Configure(c.t.ctx, ConfigPatch{Servers: switches})
}

func (c commandTurn) GetPrompt(server mcptool.Server, name string, args map[string]string) ([]mcpsession.PromptMessage, error) {
	s := c.t.s
	ask := func(ctx context.Context, r Request) (Answer, error) { return s.client.ask(ctx, "", r) }
	e := &elicitor{client: s.client, mask: s.views.Mask, inTurn: true, ask: ask}
	return s.servers.scope.GetPrompt(c.t.ctx, server.Name, name, args, e.caller(server))
}

func (c commandTurn) Backward() command.Direction {
	s := c.t.s
	return command.Direction{
		Next: s.record.NextUndo,
		RestoreFiles: func(ctx context.Context, changes undo.Changes) (undo.Report, error) {
			return s.undo.Undo(ctx, changes, s.dir)
		},
		RestoreHistory: func(point *record.Checkpoint, note string) error { return s.record.Undo(point, note, c.t.window()) },
	}
}

func (c commandTurn) Forward() command.Direction {
	s := c.t.s
	return command.Direction{
		Next: s.record.NextRedo,
		RestoreFiles: func(ctx context.Context, changes undo.Changes) (undo.Report, error) {
			return s.undo.Redo(ctx, changes, s.dir)
		},
		RestoreHistory: func(point *record.Checkpoint, note string) error { return s.record.Redo(point, note, c.t.window()) },
	}
}
