package v1

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// An editor without terminals is sent a running call's content whole each time, so it gets only the end of the output,
// and not too often.
const (
	maxLiveOutput = 8 << 10
	liveInterval  = 100 * time.Millisecond
)

// callOrigin is _meta.bulkhead of a tool call.
type callOrigin struct {
	Server string `json:"server,omitempty"`
	Parent string `json:"parentToolCallId,omitempty"`
}

// terminalEvent is the value of the terminal_ keys in the _meta of a tool call, which are an extension of Zed's.
type terminalEvent struct {
	ID       sdk.ToolCallId `json:"terminal_id"`
	Cwd      string         `json:"cwd,omitempty"`
	Data     string         `json:"data,omitempty"`
	ExitCode *int           `json:"exit_code,omitempty"`
}

// withMeta returns meta, which may be nil, with one more key.
func withMeta[T callOrigin | terminalEvent](meta sdk.Meta, key string, value T) sdk.Meta {
	_ = meta.Set(key, value) // Both types always encode.
	return meta
}

// shownCall is a call that the editor shows as unfinished.
type shownCall struct {
	id             sdk.ToolCallId
	call           *engine.ToolCall
	terminal       bool // it is shown as a terminal
	restoreContent bool // a permission request has replaced its content
	streamed       bool // it has had live output

	// Without a terminal:
	tail      string      // the end of the live output
	tailStale bool        // tail has changed since it was sent
	throttle  *time.Timer // set while tail may not be sent again
}

func textContent(text string) sdk.ToolCallContent { return sdk.ToolContent(sdk.TextBlock(text)) }

// content returns the call's terminal or else its command, if it has one, and then diffs.
func (c *shownCall) content(diffs []engine.Diff) (content []sdk.ToolCallContent) {
	switch {
	case c.terminal:
		content = append(content, sdk.ToolTerminalRef(string(c.id)))
	case c.call.Command != "":
		content = append(content, textContent(textfmt.Fence("sh", c.call.Command)))
	}
	for _, d := range diffs {
		content = append(content, sdk.ToolCallContent{Diff: &sdk.ToolCallContentDiff{Path: d.Path, OldText: d.Old, NewText: d.New}})
	}
	return content
}

// describe returns the call as it is before it starts.
func (c *shownCall) describe(to Client) sdk.SessionUpdateToolCall {
	call := c.call
	u := sdk.SessionUpdateToolCall{
		ToolCallId: c.id, Title: cmp.Or(call.Title, call.Name, "Tool call"), Name: Optional(call.Name),
		Kind: cmp.Or(sdk.ToolKind(call.Kind), sdk.ToolKindOther), Status: sdk.ToolCallStatusPending, Content: c.content(call.Diffs),
	}
	if json.Valid(call.Input) { // A model's arguments may not be JSON.
		u.RawInput = call.Input
	}
	for _, l := range call.Locations {
		location := sdk.ToolCallLocation{Path: l.Path}
		if l.Line != 0 {
			location.Line = new(int64(l.Line))
		}
		u.Locations = append(u.Locations, location)
	}
	switch {
	case c.terminal:
		u.Title = call.Command // A terminal's title is the only place where its command shows.
	case to.RendersMarkdown && u.Kind != sdk.ToolKindEdit && u.Kind != sdk.ToolKindExecute: // Zed shows those two as plain text.
		u.Title = textfmt.Literal(u.Title)
	}
	return u
}

func (tr *Translator) showCall(id string, call *engine.ToolCall) {
	client := tr.thread.Client()
	c := &shownCall{id: sdk.ToolCallId(id), call: call, terminal: call.Command != "" && client.terminals()}
	tr.dropCall(id)
	tr.calls[id], tr.chunkKind = c, noChunk
	u := c.describe(client)
	client.adaptCall(&u)
	if call.Server != "" || call.Parent != "" {
		u.Meta = withMeta(u.Meta, "bulkhead", callOrigin{call.Server, call.Parent})
	}
	if c.terminal {
		u.Meta = withMeta(u.Meta, "terminal_info", terminalEvent{ID: c.id, Cwd: workingFolder(tr.session.Info())})
	}
	tr.send(sdk.SessionUpdate{ToolCall: &u})
}

func (tr *Translator) updateCall(c *shownCall, u sdk.SessionToolCallUpdate) {
	u.ToolCallId = c.id
	tr.send(sdk.SessionUpdate{ToolCallUpdate: &u})
}

func (tr *Translator) showStart(id string) {
	c := tr.calls[id]
	if c == nil {
		return
	}
	u := sdk.SessionToolCallUpdate{Status: sdk.PatchSet(sdk.ToolCallStatusInProgress)}
	if c.restoreContent {
		u.Content = sdk.PatchSet(c.content(c.call.Diffs))
	}
	tr.updateCall(c, u)
}

func (tr *Translator) showOutput(id, text string) {
	c := tr.calls[id]
	if c == nil || text == "" {
		return
	}
	c.streamed = true
	if c.terminal {
		tr.writeTerminal(c, text)
		return
	}
	c.tail, c.tailStale = lastLines(c.tail+text, maxLiveOutput), true
	if c.throttle == nil {
		tr.showTail(c)
	}
}

func (tr *Translator) writeTerminal(c *shownCall, text string) {
	key := "terminal_output_delta"
	if tr.thread.Client().TerminalOutput {
		key = "terminal_output"
	}
	tr.updateCall(c, sdk.SessionToolCallUpdate{Meta: sdk.PatchSet(withMeta(nil, key, terminalEvent{ID: c.id, Data: text}))})
}

func (tr *Translator) showTail(c *shownCall) {
	content := append(c.content(nil), textContent(textfmt.Fence("", c.tail)))
	tr.updateCall(c, sdk.SessionToolCallUpdate{Content: sdk.PatchSet(content)})
	c.tailStale = false
	c.throttle = time.AfterFunc(liveInterval, func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		c.throttle = nil
		if c.tailStale && tr.calls[string(c.id)] == c {
			tr.showTail(c)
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

// dropCall stops tracking a call. Nothing more is sent about it.
func (tr *Translator) dropCall(id string) {
	if c := tr.calls[id]; c != nil && c.throttle != nil {
		c.throttle.Stop()
	}
	delete(tr.calls, id)
}

func (tr *Translator) showResult(id string, result *engine.ToolResult) {
	c := tr.calls[id]
	if c == nil {
		return // It began before a resume, so the editor has never seen it.
	}
	tr.dropCall(id)
	u := sdk.SessionToolCallUpdate{Status: sdk.PatchSet(sdk.ToolCallStatusCompleted)}
	if result.IsError {
		u.Status = sdk.PatchSet(sdk.ToolCallStatusFailed)
	}
	if json.Valid(result.MCP) {
		u.RawOutput = sdk.PatchSet(result.MCP)
	}
	needsText := len(result.Diffs) == 0 || result.IsError
	if c.terminal {
		if !c.streamed {
			tr.writeTerminal(c, joinText(result.Content))
		}
		u.Meta = sdk.PatchSet(withMeta(nil, "terminal_exit", terminalEvent{ID: c.id, ExitCode: result.ExitCode}))
		// Without an exit code, only the result says why the output stopped.
		needsText = c.streamed && result.ExitCode == nil
	}
	content := c.content(result.Diffs)
	if needsText {
		content = appendResult(content, c.call, result.Content)
	}
	u.Content = sdk.PatchSet(content)
	tr.updateCall(c, u)
}

func joinText(blocks []engine.Block) string {
	texts := make([]string, 0, len(blocks))
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return strings.Join(texts, "\n")
}

// appendResult puts text in a code block, unless it is the model's prose: a subagent's report or a plan. A fetched page
// stays in one too, or an editor that renders it would load the images that it names.
func appendResult(content []sdk.ToolCallContent, call *engine.ToolCall, blocks []engine.Block) []sdk.ToolCallContent {
	kind := sdk.ToolKind(call.Kind)
	prose := kind == sdk.ToolKindThink || kind == sdk.ToolKindSwitchMode
	for _, b := range blocks {
		if b.Type == engine.BlockText && b.Text == "" {
			continue
		}
		if b.Type == engine.BlockText && !prose {
			b.Text = textfmt.Fence("", b.Text)
		}
		content = append(content, sdk.ToolContent(fromEngine(b)))
	}
	return content
}

func workingFolder(info engine.Info) string {
	if info.Worktree != nil {
		return info.Worktree.Cwd
	}
	return info.Cwd
}
