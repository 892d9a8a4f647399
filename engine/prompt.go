package engine

import (
	"context"
	"slices"
	"strings"

	"bulkhead/engine/internal/command"
	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/facts"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/view"
	"bulkhead/internal/textfmt"
)

// Prompt stores a prompt, starts its turn and returns at once. The events after the cursor that it returns are the turn's,
// up to its EventTurnEnded. A prompt that starts with one of Commands runs that command. ctx bounds this call alone.
func (s *Session) Prompt(ctx context.Context, prompt ...Block) (Cursor, error) {
	t, err := startTurn(ctx, s, prompt)
	if err != nil {
		return 0, err
	}
	return t.from, nil
}

// startTurn stores a prompt, and runs its turn on a goroutine that the session's Close waits for.
func startTurn(ctx context.Context, s *Session, prompt []Block) (*turn, error) {
	if err := checkPrompt(prompt); err != nil {
		return nil, err
	}
	t, err := newTurn(s)
	if err != nil {
		return nil, err
	}
	claimed := s.turn.CompareAndSwap(nil, t)
	if !claimed {
		t.release()
		return nil, errs.New(ErrBusy, "a turn is already running in this session: wait for it to end, or cancel it")
	}
	if err := t.begin(ctx, prompt); err != nil {
		t.freeSession()
		t.release()
		return nil, err
	}
	go t.run()
	return t, nil
}

// begin does what may refuse a prompt, and then stores it.
func (t *turn) begin(ctx context.Context, prompt []Block) (err error) {
	s := t.s
	if err := s.acquire(); err != nil {
		return err
	}
	settings := s.reload().Settings
	t.prompt = maskBlocks(s.workspace, prompt)
	if s.kind != view.Subagent && t.prompt[0].Type == BlockText {
		t.command = command.Parse(t.prompt[0].Text)
	}
	t.model, err = s.openModel(ctx)
	// A command may need no model, and the model may be named by settings that this turn will ask to trust.
	mayLackModel := t.command != nil || settings.Untrusted != nil
	if err != nil && !mayLackModel {
		return err
	}
	if err := s.record.LoadHistory(); err != nil {
		return err
	}
	// A command's prompt enters the history in runCommand, and a prompt with attachments in addSlowPrompt.
	var ready *record.Prompt
	if t.command == nil && !slices.ContainsFunc(t.prompt, hasData) {
		ready = new(t.convertPrompt(t.prompt))
	}
	from, err := t.record.Begin(encodeEvent(Event{Type: EventTurnStarted, Prompt: t.prompt}), ready, t.command == nil)
	if err != nil {
		t.end(TurnEnd{Reason: StopError, Error: err.Error()})
		return err
	}
	t.from = Cursor(from)
	if ready != nil {
		t.shortenPrompt()
	}
	return nil
}

// addSlowPrompt adds a prompt with attachments to the history, and does nothing for another. Scaling images is slow, so this
// runs in the turn, where Stop reaches it. After a Stop the prompt is still added, with a file for each image that is left.
func (t *turn) addSlowPrompt() error {
	if t.command != nil || t.record.HasPrompt() {
		return nil
	}
	prompt := t.convertPrompt(t.prompt)
	t.shortenPrompt()
	return t.record.AddPrompt(prompt)
}

// convertPrompt returns blocks as they open the turn in the history.
func (t *turn) convertPrompt(blocks []Block) record.Prompt {
	summary, _ := textfmt.Line(promptText(t.prompt), autoTitle)
	parts := t.convert(blocks)
	t.look().Wait()
	return record.Prompt{Summary: summary, Parts: parts, Facts: facts.BeforePrompt(t.factInput())}
}

// convert returns blocks as the turn's model takes them.
func (t *turn) convert(blocks []Block) []model.Part {
	return newConverter(t.s).parts(t.ctx, blocks, t.windowSize())
}

// shortenPrompt frees a stored prompt, which may have many megabytes. It keeps enough to make a title from.
func (t *turn) shortenPrompt() {
	const enough = 16 << 10
	t.prompt = []Block{Text(textfmt.Clip(promptText(t.prompt), enough))}
}

// Cancel stops the running turn, if there is one. It does not wait: the turn's end is an event.
func (s *Session) Cancel() {
	if t := s.turn.Load(); t != nil {
		t.cancel()
	}
}

// Busy reports whether a turn is running.
func (s *Session) Busy() bool { return s.turn.Load() != nil }

func checkPrompt(prompt []Block) error {
	for _, b := range prompt {
		if !slices.Contains([]BlockType{BlockText, BlockImage, BlockAudio, BlockResource, BlockLink}, b.Type) {
			return errs.New(ErrInvalid, "a prompt cannot hold a block of the type %.100q", b.Type)
		}
	}
	if !slices.ContainsFunc(prompt, func(b Block) bool { return b.Type != BlockText || strings.TrimSpace(b.Text) != "" }) {
		return errs.New(ErrInvalid, "the prompt is empty: write what you want done")
	}
	return nil
}

func maskBlocks(w *tool.Workspace, blocks []Block) []Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Text = w.Mask(blocks[i].Text)
		blocks[i].Data = w.MaskData(blocks[i].Data)
	}
	return blocks
}

// promptText returns what the user typed, without attachments.
func promptText(prompt []Block) string {
	var texts []string
	for _, b := range prompt {
		switch b.Type {
		case BlockText:
			texts = append(texts, b.Text)
		case BlockLink:
			texts = append(texts, b.Name)
		}
	}
	return strings.Join(texts, " ")
}
