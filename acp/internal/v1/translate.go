package v1

import (
	"context"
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
	// maxHeldNotices is how many notices from between turns are kept to be repeated in the next turn.
	maxHeldNotices = 32
	// resendDelay is the time that an editor has, after an attach, to set up its view of the thread.
	resendDelay = 500 * time.Millisecond
)

// Session is the part of an *engine.Session that a Translator reads.
type Session interface {
	ID() string
	Info() engine.Info
	Usage() engine.Usage
	Config() engine.Config
	Model(context.Context) (engine.Model, error)
	Commands() []engine.Command
	Requests() []engine.Request
}

// Thread is the editor's side of a session. No method may wait for the editor.
type Thread interface {
	// Client describes the editor. It can change, because one editor is recognized only by its first prompt.
	Client() Client
	// Pickers returns the session's pickers with all their choices.
	Pickers() Pickers
	// Notify sends a notification.
	Notify(method string, params any)
	// Ask sends a question, and hands its answer to the session.
	Ask(Question)
	// StopAsking takes a question back, if it is unanswered.
	StopAsking(id string)
	// Prompting reports whether the editor is waiting for the answer to a prompt.
	Prompting() bool
	// ClaimMessage reports whether the editor sent the user's message in a live event, and so shows it already. It is
	// called once for each such event.
	ClaimMessage(engine.Event) bool
	// AnswerPrompt answers the prompt whose turn the event ends, and reports whether there was one.
	AnswerPrompt(engine.Event) bool
}

// Translator turns one session's events into messages for the editor. It remembers only what the editor is showing.
type Translator struct {
	ctx       context.Context
	session   Session
	sessionID sdk.SessionId
	thread    Thread

	mu          sync.Mutex            // guards the fields below, which timers use too; held while calling thread
	calls       map[string]*shownCall // those without a result yet
	chunkKind   chunkKind             // of the current message
	messageID   sdk.MessageId         // of the current message
	heldNotices []string
	picked      map[sdk.SessionConfigId]sdk.SessionConfigValueId // the value that each picker shows
	commands    []engine.Command
	resend      *time.Timer // set if the commands are to be sent a second time
}

// NewTranslator returns a translator for a thread that shows the given pickers. The caller must Close it.
func NewTranslator(ctx context.Context, session Session, thread Thread, shown Pickers) *Translator {
	return &Translator{
		ctx: ctx, session: session, sessionID: sdk.SessionId(session.ID()), thread: thread,
		calls: map[string]*shownCall{}, picked: shown.values(),
	}
}

// Close stops the translator's timers. It sends nothing afterwards.
func (tr *Translator) Close() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.resend != nil {
		tr.resend.Stop()
		tr.resend = nil
	}
	for id := range tr.calls {
		tr.dropCall(id)
	}
}

// ShowState sends what the answer to an attach has no field for: the commands, the title and the usage.
func (tr *Translator) ShowState() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.showCommands()
	if tr.thread.Client().MissesEarlyCommands {
		tr.resend = time.AfterFunc(resendDelay, tr.resendCommands)
	}
	if title := tr.session.Info().Title; title != "" {
		tr.send(titleUpdate(title))
	}
	if usage := tr.session.Usage(); usage.ContextUsed > 0 {
		tr.showUsage(usage)
	}
}

// Replay translates an event of the session's history.
func (tr *Translator) Replay(event engine.Event) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.showConversation(event, false)
}

// Live translates an event as it happens.
func (tr *Translator) Live(event engine.Event) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.showConversation(event, true)
	tr.showTransient(event)
}

// showConversation translates the events that make up the thread.
func (tr *Translator) showConversation(event engine.Event, live bool) {
	switch event.Type {
	case engine.EventText:
		tr.showChunk(agentChunk, event)
	case engine.EventThought:
		tr.showChunk(thoughtChunk, event)
	case engine.EventTurnStarted, engine.EventSteered:
		tr.showUserMessage(event, live)
	case engine.EventToolCall:
		tr.showCall(event.CallID, event.Call)
	case engine.EventToolResult:
		tr.showResult(event.CallID, event.Result)
	case engine.EventPlan:
		tr.send(planUpdate(event.Plan))
	case engine.EventRequest:
		tr.ask(event)
	case engine.EventRequestEnded:
		tr.thread.StopAsking(event.RequestID)
	case engine.EventTurnEnded:
		tr.endTurn(event)
	default:
	}
}

// showTransient translates the events that a replay leaves out. After one, ShowState gives their latest state.
func (tr *Translator) showTransient(event engine.Event) {
	switch event.Type {
	case engine.EventToolStarted:
		tr.showStart(event.CallID)
	case engine.EventToolOutput:
		tr.showOutput(event.CallID, event.Text)
	case engine.EventUsage:
		tr.showUsage(*event.Usage)
	case engine.EventTitle:
		tr.send(titleUpdate(event.Text))
	case engine.EventNotice:
		tr.showNotice(event)
	case engine.EventConfig, engine.EventTurnEnded: // Edited settings can change the default model with no event.
		tr.showPickers()
	case engine.EventCommands:
		tr.showCommands()
	case engine.EventURLDone:
		tr.completeElicitation(event.RequestID)
	case engine.EventServer, engine.EventCatalog:
		tr.showServer(event)
	default:
	}
}

func (tr *Translator) send(update sdk.SessionUpdate) {
	tr.thread.Notify(sdk.ClientMethodSessionUpdate, sdk.SessionNotification{SessionId: tr.sessionID, Update: update})
}

// beginMessage takes the message's id from the cursor, so that no other message in the session has it.
func (tr *Translator) beginMessage(kind chunkKind, at engine.Cursor) {
	tr.chunkKind, tr.messageID = kind, sdk.MessageId("m"+strconv.FormatInt(int64(at), 10))
}

func (tr *Translator) showChunk(kind chunkKind, event engine.Event) {
	if tr.chunkKind != kind {
		tr.beginMessage(kind, event.Cursor)
	}
	tr.send(chunkUpdate(kind, tr.messageID, sdk.TextBlock(event.Text)))
}

func (tr *Translator) showUserMessage(event engine.Event, live bool) {
	tr.beginMessage(userChunk, event.Cursor)
	alreadyShown := false
	if live {
		alreadyShown = tr.thread.ClaimMessage(event)
	}
	if !alreadyShown {
		for _, b := range event.Prompt {
			tr.send(chunkUpdate(userChunk, tr.messageID, fromEngine(b)))
		}
	}
	if tr.heldNotices != nil && tr.thread.Prompting() {
		if !tr.thread.Client().ShowsIdleMessages { // This prompt may have revealed which editor it is.
			tr.showQuoted(event.Cursor, strings.Join(tr.heldNotices, "\n\n"))
		}
		tr.heldNotices = nil
	}
}

// endTurn answers the turn's prompt. It shows a failure as a message only if the user will not see it in that answer.
func (tr *Translator) endTurn(event engine.Event) {
	tr.chunkKind = noChunk
	errorHidden := event.End.Reason == engine.StopAuth && tr.thread.Client().HidesAuthErrors
	if errorHidden {
		tr.showQuoted(event.Cursor, event.End.Error)
	}
	answered := tr.thread.AnswerPrompt(event)
	switch {
	case answered, errorHidden:
	case event.End.Reason == engine.StopInterrupted:
		tr.showQuoted(event.Cursor, "bulkhead was stopped before this turn ended.")
	case event.End.Error != "":
		tr.showQuoted(event.Cursor, event.End.Error)
	}
}

func (tr *Translator) showNotice(event engine.Event) {
	text, client := strings.TrimSpace(event.Text), tr.thread.Client()
	if text == "" {
		return
	}
	if client.Notices {
		title, more, _ := strings.Cut(text, "\n")
		notice := &sdk.SessionUpdateNotice{Severity: sdk.NoticeSeverityInfo, Title: title, Description: Optional(strings.TrimSpace(more))}
		if event.Level == engine.LevelWarning {
			notice.Severity = sdk.NoticeSeverityWarning
		}
		tr.send(sdk.SessionUpdate{Notice: notice})
		return
	}
	mayBeHidden := !client.ShowsIdleMessages && !tr.thread.Prompting()
	if mayBeHidden && !slices.Contains(tr.heldNotices, text) {
		if len(tr.heldNotices) == maxHeldNotices {
			tr.heldNotices = tr.heldNotices[1:]
		}
		tr.heldNotices = append(tr.heldNotices, text)
	}
	tr.showQuoted(event.Cursor, text)
}

// showQuoted sends words of bulkhead's own as a message, quoted so that they are not taken for the model's.
func (tr *Translator) showQuoted(at engine.Cursor, text string) {
	tr.beginMessage(noChunk, at)
	lines := strings.Split(text, "\n")
	if tr.thread.Client().RendersMarkdown {
		for i, line := range lines {
			lines[i] = textfmt.Prose(line)
		}
	}
	tr.send(chunkUpdate(agentChunk, tr.messageID+"n", sdk.TextBlock("\n\n> "+strings.Join(lines, "  \n> ")+"\n\n")))
}

func (tr *Translator) showUsage(usage engine.Usage) {
	if usage.ContextSize > 0 {
		tr.send(usageUpdate(usage))
	}
}

// showPickers reads the session and not the event, so that an old event never takes a picker back to an earlier value.
func (tr *Translator) showPickers() {
	model, _ := tr.session.Model(tr.ctx) // A session without a model still has a mode.
	if maps.Equal(NewPickers(tr.session.Config(), model, nil).values(), tr.picked) {
		return
	}
	pickers := tr.thread.Pickers()
	picked := pickers.values()
	if picked[OptionMode] != tr.picked[OptionMode] {
		tr.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: pickers.Modes.CurrentModeId}})
	}
	tr.picked = picked
	tr.send(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: pickers.Options}})
}

func (tr *Translator) showCommands() {
	if commands := tr.session.Commands(); !slices.Equal(commands, tr.commands) {
		tr.commands = commands
		tr.send(CommandsUpdate(commands))
	}
}

func (tr *Translator) resendCommands() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.resend != nil {
		tr.send(CommandsUpdate(tr.commands))
	}
}

// showServer notifies only an editor that has asked for it, since a strict one takes an unknown notification for an error.
func (tr *Translator) showServer(event engine.Event) {
	if tr.thread.Client().ServerEvents {
		tr.thread.Notify("_bulkhead/mcp/changed", serverChange{string(tr.sessionID), event.Server, event.Type == engine.EventCatalog})
	}
}
