package acp

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

const (
	// maxHeldNotices is how many notices from between turns are kept to be said again.
	maxHeldNotices = 32
	// viewDelay is the time that an editor has, after an attach, to set up its view of the thread.
	viewDelay = 500 * time.Millisecond
)

// translator turns one session's events into updates, the same way for a replay as for a live turn. It remembers only
// what the editor is showing now.
type translator struct {
	thread *thread
	client *client

	mu       sync.Mutex // guards the fields below, which the timers of running calls use too
	out      *updates
	calls    map[string]*shownCall // those without a result yet
	chunks   string                // the kind of chunk that the current message is made of
	message  string                // its id
	held     []string
	picked   map[string]string // the value that each picker shows
	commands []engine.Command
	reminder *time.Timer // set while the commands are due to be sent again
}

func newTranslator(t *thread, shown attachResult) *translator {
	return &translator{
		thread: t, client: t.agent.client.Load(), out: t.updates(),
		calls: map[string]*shownCall{}, picked: shown.picked(),
	}
}

// greet sends what the answer to an attach has no field for.
func (tr *translator) greet() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	s := tr.thread.session
	tr.showCommands()
	if tr.client.missesEarlyCommands {
		tr.reminder = time.AfterFunc(viewDelay, tr.remind)
	}
	if title := s.Info().Title; title != "" {
		tr.out.title(title)
	}
	if usage := s.Usage(); usage.ContextUsed > 0 {
		tr.out.usage(usage)
	}
}

func (tr *translator) remind() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.reminder != nil {
		tr.out.commands(tr.commands)
	}
}

func (tr *translator) close() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.reminder != nil {
		tr.reminder.Stop()
		tr.reminder = nil
	}
	for id := range tr.calls {
		tr.forget(id)
	}
}

func (tr *translator) translate(event engine.Event, live bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			_ = tr.thread.agent.panicked("an update", cause) // The session goes on without it.
		}
	}()
	if tr.conversation(event, live); live {
		tr.passing(event)
	}
}

// conversation translates the events that make up the thread.
func (tr *translator) conversation(event engine.Event, live bool) {
	switch event.Type {
	case engine.EventText:
		tr.chunk(agentChunk, event)
	case engine.EventThought:
		tr.chunk(thoughtChunk, event)
	case engine.EventTurnStarted, engine.EventSteered:
		tr.userMessage(event, live)
	case engine.EventToolCall:
		tr.announce(event.CallID, event.Call)
	case engine.EventToolResult:
		tr.conclude(event.CallID, event.Result)
	case engine.EventPlan:
		tr.out.plan(event.Plan)
	case engine.EventRequest:
		tr.ask(event)
	case engine.EventRequestEnded:
		tr.thread.stopAsking(event.RequestID)
	case engine.EventTurnEnded:
		tr.turnEnded(event)
	default:
	}
}

// passing translates the events that matter only as they happen. After a replay, greet gives their latest state.
func (tr *translator) passing(event engine.Event) {
	switch event.Type {
	case engine.EventToolStarted:
		tr.started(event.CallID)
	case engine.EventToolOutput:
		tr.output(event.CallID, event.Text)
	case engine.EventUsage:
		tr.out.usage(*event.Usage)
	case engine.EventTitle:
		tr.out.title(event.Text)
	case engine.EventNotice:
		tr.notice(event)
	case engine.EventConfig, engine.EventTurnEnded: // Edited settings can change the default model with no event.
		tr.showConfig()
	case engine.EventCommands:
		tr.showCommands()
	case engine.EventURLDone:
		tr.urlDone(event.RequestID)
	case engine.EventServer, engine.EventCatalog:
		tr.serverChanged(event)
	default:
	}
}

// begin starts a message. Its id comes from the cursor, so that no other in the session has it.
func (tr *translator) begin(kind string, at engine.Cursor) {
	tr.chunks, tr.message = kind, "m"+strconv.FormatInt(int64(at), 10)
}

func (tr *translator) chunk(kind string, event engine.Event) {
	if tr.chunks != kind {
		tr.begin(kind, event.Cursor)
	}
	tr.out.text(kind, tr.message, event.Text)
}

func (tr *translator) userMessage(event engine.Event, live bool) {
	tr.begin(userChunk, event.Cursor)
	if !live || !tr.thread.sentByEditor(event) {
		for _, b := range event.Prompt {
			tr.out.userBlock(tr.message, b)
		}
	}
	if tr.held != nil && tr.thread.prompting() {
		if !tr.thread.agent.editorIs(avante) { // It has shown them.
			tr.aside(event.Cursor, strings.Join(tr.held, "\n\n"))
		}
		tr.held = nil
	}
}

// turnEnded tells of a failure here only if the answer to a prompt will not.
func (tr *translator) turnEnded(event engine.Event) {
	tr.chunks = ""
	switch {
	case event.End.Reason == engine.StopAuth && tr.client.hidesAuthErrors:
		tr.aside(event.Cursor, event.End.Error)
		tr.thread.settle(event)
	case tr.thread.settle(event):
	case event.End.Reason == engine.StopInterrupted:
		tr.aside(event.Cursor, "bulkhead was stopped before this turn ended.")
	case event.End.Error != "":
		tr.aside(event.Cursor, event.End.Error)
	}
}

func (tr *translator) notice(event engine.Event) {
	text := strings.TrimSpace(event.Text)
	if text == "" {
		return
	}
	if tr.client.notices {
		title, more, _ := strings.Cut(text, "\n")
		severity := sdk.NoticeSeverityInfo
		if event.Level == engine.LevelWarning {
			severity = sdk.NoticeSeverityWarning
		}
		tr.out.send(sdk.SessionUpdateNotice{SessionUpdate: "notice", Severity: severity, Title: title, Description: optional(strings.TrimSpace(more))})
		return
	}
	mayBeHidden := !tr.client.showsIdleMessages && !tr.thread.prompting()
	if mayBeHidden && !slices.Contains(tr.held, text) {
		tr.held = append(tr.held[max(len(tr.held)+1-maxHeldNotices, 0):], text)
	}
	tr.aside(event.Cursor, text)
}

// aside says something of ours as a message, quoted so that it is not taken for the model's words.
func (tr *translator) aside(at engine.Cursor, text string) {
	tr.begin("", at)
	lines := strings.Split(text, "\n")
	if tr.client.rendersMarkdown {
		for i, line := range lines {
			lines[i] = textfmt.Prose(line)
		}
	}
	tr.out.text(agentChunk, tr.message+"n", "\n\n> "+strings.Join(lines, "  \n> ")+"\n\n")
}

// showConfig reads the session and not the event, so that it never takes a picker back to a value that it has left.
func (tr *translator) showConfig() {
	t := tr.thread
	if model, _ := t.session.Model(t.ctx); maps.Equal(pickers(t.session.Config(), model, nil).picked(), tr.picked) {
		return
	}
	options := t.agent.optionsOf(t.ctx, t.session)
	if options.picked()[optionMode] != tr.picked[optionMode] {
		tr.out.send(sdk.SessionCurrentModeUpdate{SessionUpdate: "current_mode_update", CurrentModeId: options.Modes.CurrentModeId})
	}
	tr.picked = options.picked()
	tr.out.send(optionList{"config_option_update", options.ConfigOptions})
}

func (tr *translator) showCommands() {
	if now := tr.thread.session.Commands(); !slices.Equal(now, tr.commands) {
		tr.commands = now
		tr.out.commands(now)
	}
}
