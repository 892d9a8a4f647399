package acp

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// An editor without terminals is sent a running call's content whole each time, so it gets only the end of the output,
// and not too often.
const (
	maxLiveOutput = 8 << 10
	liveInterval  = 100 * time.Millisecond
)

// toolUpdate is a tool_call, a tool_call_update or, with no Update, the subject of a permission request.
type toolUpdate struct {
	Update    string            `json:"sessionUpdate,omitempty"`
	ID        string            `json:"toolCallId"`
	Title     string            `json:"title,omitempty"`
	Name      string            `json:"name,omitempty"`
	Kind      string            `json:"kind,omitempty"`
	Status    string            `json:"status,omitempty"`
	Content   []toolContent     `json:"content,omitzero"`
	Locations []engine.Location `json:"locations,omitempty"`
	RawInput  json.RawMessage   `json:"rawInput,omitempty"`
	RawOutput json.RawMessage   `json:"rawOutput,omitempty"`
	Meta      toolMeta          `json:"_meta,omitzero"`
}

// toolContent is a block, a diff or a terminal.
type toolContent struct {
	Type       string  `json:"type"`
	Content    *block  `json:"content,omitempty"`
	Path       string  `json:"path,omitempty"`
	OldText    *string `json:"oldText,omitempty"`
	NewText    *string `json:"newText,omitempty"`
	TerminalID string  `json:"terminalId,omitempty"`
}

type toolMeta struct {
	Info     *terminalEvent `json:"terminal_info,omitempty"`
	Output   *terminalEvent `json:"terminal_output,omitempty"`
	Delta    *terminalEvent `json:"terminal_output_delta,omitempty"`
	Exit     *terminalEvent `json:"terminal_exit,omitempty"`
	Bulkhead struct {
		Server string `json:"server,omitempty"`
		Parent string `json:"parentToolCallId,omitempty"`
	} `json:"bulkhead,omitzero"`
}

type terminalEvent struct {
	ID       string `json:"terminal_id"`
	Cwd      string `json:"cwd,omitempty"`
	Data     string `json:"data,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}

// shownCall is a call that the editor shows as unfinished.
type shownCall struct {
	call     *engine.ToolCall
	terminal bool
	asked    bool // a permission request has replaced its content
	streamed bool

	tail    string
	unsent  bool
	cooling *time.Timer // set while no more output may be sent
}

func wrap(b block) toolContent { return toolContent{Type: "content", Content: &b} }

func appendDiffs(content []toolContent, diffs []engine.Diff) []toolContent {
	for _, d := range diffs {
		content = append(content, toolContent{Type: "diff", Path: d.Path, OldText: d.Old, NewText: &d.New})
	}
	return content
}

// preamble is the content that a call has from start to end: its terminal, or else its whole command.
func (c *shownCall) preamble(id string) []toolContent {
	switch {
	case c.terminal:
		return []toolContent{{Type: "terminal", TerminalID: id}}
	case c.call.Command != "":
		return []toolContent{wrap(textBlock(textfmt.Fence("sh", c.call.Command)))}
	}
	return []toolContent{}
}

func (c *shownCall) describe(id string, to *client) toolUpdate {
	call := c.call
	u := toolUpdate{
		ID: id, Title: cmp.Or(call.Title, call.Name, "Tool call"), Name: call.Name, Kind: cmp.Or(call.Kind, "other"), Status: "pending",
		Content: appendDiffs(c.preamble(id), call.Diffs), Locations: call.Locations, RawInput: ifValid(call.Input),
	}
	switch {
	case c.terminal:
		u.Title = call.Command // A terminal's title is the only place where its command shows.
	case to.rendersMarkdown && u.Kind != "edit" && u.Kind != "execute": // Zed takes those two as plain text.
		u.Title = textfmt.Literal(u.Title)
	}
	return u
}

// ifValid drops what is not JSON, as a model's arguments may not be.
func ifValid(raw json.RawMessage) json.RawMessage {
	if !json.Valid(raw) {
		return nil
	}
	return raw
}

func (tr *translator) announce(id string, call *engine.ToolCall) {
	c := &shownCall{call: call, terminal: call.Command != "" && tr.client.terminals()}
	tr.forget(id)
	tr.calls[id], tr.chunks = c, ""
	u := c.describe(id, tr.client)
	tr.thread.agent.client.Load().relabel(&u)
	u.Update, u.Meta.Bulkhead.Server, u.Meta.Bulkhead.Parent = "tool_call", call.Server, call.Parent
	if c.terminal {
		u.Meta.Info = &terminalEvent{ID: id, Cwd: tr.thread.session.Info().Cwd}
	}
	tr.out.send(u)
}

func change(id string) toolUpdate { return toolUpdate{Update: "tool_call_update", ID: id} }

func (tr *translator) started(id string) {
	c := tr.calls[id]
	if c == nil {
		return
	}
	u := change(id)
	if u.Status = "in_progress"; c.asked {
		u.Content = appendDiffs(c.preamble(id), c.call.Diffs)
	}
	tr.out.send(u)
}

func (tr *translator) output(id, text string) {
	c := tr.calls[id]
	if c == nil || text == "" {
		return
	}
	c.streamed = true
	if c.terminal {
		tr.write(id, text)
		return
	}
	c.tail, c.unsent = lastLines(c.tail+text, maxLiveOutput), true
	if c.cooling == nil {
		tr.showTail(id, c)
	}
}

// write adds to a call's terminal.
func (tr *translator) write(id, text string) {
	u := change(id)
	if data := (&terminalEvent{ID: id, Data: text}); tr.client.terminalOutput {
		u.Meta.Output = data
	} else {
		u.Meta.Delta = data
	}
	tr.out.send(u)
}

func (tr *translator) showTail(id string, c *shownCall) {
	u := change(id)
	u.Content = append(c.preamble(id), wrap(textBlock(textfmt.Fence("", c.tail))))
	tr.out.send(u)
	c.unsent = false
	c.cooling = time.AfterFunc(liveInterval, func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if c.cooling = nil; c.unsent && tr.calls[id] == c {
			tr.showTail(id, c)
		}
	})
}

// lastLines returns at most limit bytes from the end of text, from the start of a line if there is one.
func lastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
		text = rest
	}
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return strings.Clone(text)
}

func (tr *translator) forget(id string) {
	if c := tr.calls[id]; c != nil && c.cooling != nil {
		c.cooling.Stop()
	}
	delete(tr.calls, id)
}

func (tr *translator) conclude(id string, result *engine.ToolResult) {
	c := tr.calls[id]
	if c == nil {
		return // It began before a resume, so the editor has never seen it.
	}
	tr.forget(id)
	u := change(id)
	u.Status, u.Content, u.RawOutput = "completed", appendDiffs(c.preamble(id), result.Diffs), ifValid(result.MCP)
	if result.IsError {
		u.Status = "failed"
	}
	shown := len(result.Diffs) > 0 && !result.IsError
	if c.terminal {
		if !c.streamed {
			tr.write(id, joinText(result.Content))
		}
		u.Meta.Exit = &terminalEvent{ID: id, ExitCode: result.ExitCode}
		// Without an exit code, only the result says why the output stopped.
		shown = !c.streamed || result.ExitCode != nil
	}
	if !shown {
		u.Content = appendResult(u.Content, c.call, result.Content)
	}
	tr.out.send(u)
}

func joinText(blocks []engine.Block) string {
	texts := make([]string, 0, len(blocks))
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return strings.Join(texts, "\n")
}

// appendResult fences text, but for the kinds of call whose result is the model's prose: a subagent's report or a plan.
// A fetched page stays fenced, or an editor that renders it would load the images that it names.
func appendResult(content []toolContent, call *engine.ToolCall, blocks []engine.Block) []toolContent {
	prose := call.Kind == "think" || call.Kind == "switch_mode"
	for _, b := range blocks {
		if b.Type == engine.BlockText && b.Text == "" {
			continue
		}
		if b.Type == engine.BlockText && !prose {
			b.Text = textfmt.Fence("", b.Text)
		}
		content = append(content, wrap(toWire(b)))
	}
	return content
}
