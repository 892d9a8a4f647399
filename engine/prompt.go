package engine

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/store"
)

// maxSteering is how many messages may wait for a turn's next step.
const maxSteering = 32

// Prompt stores a prompt, starts its turn and returns at once. The events after the cursor that it returns are the turn's,
// up to its EventTurnEnded. A prompt that starts with one of Commands runs that command. ctx bounds this call alone.
func (s *Session) Prompt(ctx context.Context, prompt ...Block) (Cursor, error) {
	t, err := s.submit(ctx, prompt)
	if err != nil {
		return 0, err
	}
	return t.from, nil
}

func (s *Session) submit(ctx context.Context, prompt []Block) (*turn, error) {
	if err := checkPrompt(prompt); err != nil {
		return nil, err
	}
	if err := s.enter(); err != nil {
		return nil, err
	}
	t := s.newTurn()
	if !s.turn.CompareAndSwap(nil, t) {
		t.release()
		return nil, fail(ErrBusy, "a turn is already running in this session: wait for it to end, or cancel it")
	}
	if err := t.begin(ctx, prompt); err != nil {
		s.turn.CompareAndSwap(t, nil)
		t.release()
		return nil, err
	}
	go t.run()
	return t, nil
}

// begin does what may refuse a prompt, and then stores it.
func (t *turn) begin(ctx context.Context, prompt []Block) error {
	s := t.s
	if err := s.drive(); err != nil {
		return err
	}
	settings := s.refresh()
	t.prompt = s.maskBlocks(prompt)
	if s.origin == nil {
		t.slash = parseSlash(t.prompt)
	}
	var err error
	// A command may need no model, and the model may be named by settings that this turn will ask to trust.
	if t.model, err = s.openModel(ctx); err != nil && t.slash == nil && settings.Untrusted == nil {
		return err
	}
	var parts []model.Part
	if t.slash == nil {
		parts = t.parts(t.prompt)
	}
	facts := t.facts(nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.loadHistory(); err != nil {
		return err
	}
	t.from = Cursor(s.journal.End())
	change := store.Change{Touch: true}
	if t.slash == nil {
		change.Checkpoints = t.open(parts, facts)
	}
	if err := s.commit(change, Event{Type: EventTurnStarted, Prompt: t.prompt}); err != nil {
		t.end(TurnEnd{Reason: StopError, Error: err.Error()})
		return err
	}
	return nil
}

// Steer hands the running turn a message, which the model gets at its next step. With no turn it gives ErrIdle.
func (s *Session) Steer(prompt ...Block) error {
	if err := checkPrompt(prompt); err != nil {
		return err
	}
	idle := fail(ErrIdle, "no turn is running: send this as a prompt")
	t := s.turn.Load()
	if t == nil {
		return idle
	}
	prompt = s.maskBlocks(prompt)
	parts := s.parts(prompt, s.Usage().ContextSize)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn.Load() != t || !t.steerable || t.ctx.Err() != nil {
		return idle
	}
	if len(s.state.Steering) >= maxSteering {
		return fail(ErrBusy, "%d messages already wait for the turn's next step: wait for it, or cancel it", maxSteering)
	}
	s.state.Steering = append(s.state.Steering, parts)
	return s.commit(store.Change{}, Event{Type: EventSteered, Prompt: prompt})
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
			return fail(ErrInvalid, "a prompt cannot hold a block of the type %.100q", b.Type)
		}
	}
	if !slices.ContainsFunc(prompt, func(b Block) bool { return b.Type != BlockText || strings.TrimSpace(b.Text) != "" }) {
		return fail(ErrInvalid, "the prompt is empty: write what you want done")
	}
	return nil
}

func (s *Session) maskBlocks(blocks []Block) []Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Text = s.mask(blocks[i].Text)
	}
	return blocks
}

// promptText returns what the user typed, without attachments.
func promptText(prompt []Block) string {
	var texts []string
	for _, b := range prompt {
		if b.Type == BlockText {
			texts = append(texts, b.Text)
		} else if b.Type == BlockLink {
			texts = append(texts, b.Name)
		}
	}
	return strings.Join(texts, " ")
}

func (t *turn) parts(prompt []Block) []model.Part {
	if t.model == nil {
		return t.s.parts(prompt, 0)
	}
	return t.s.parts(prompt, t.model.Info.ContextWindow)
}

// parts turns a prompt into what a model takes. Its texts share about half of the window, since nothing could later make
// room for a prompt that fills it. What is cut is kept in a file that the model can read in pages.
func (s *Session) parts(prompt []Block, window int) []model.Part {
	const usualWindow, maxText = 128_000, 4 << 20
	if window == 0 {
		window = usualWindow
	}
	parts := make([]model.Part, 0, len(prompt))
	for _, b := range prompt {
		if part := s.part(b); part.Kind != model.KindText || strings.TrimSpace(part.Text) != "" {
			parts = append(parts, part)
		}
	}
	limit := fairShare(parts, min(window*bytesPerToken/2, maxText))
	for i, p := range parts {
		if len(p.Text) > limit {
			parts[i].Text = history.Clip(p.Text, limit) + "\n[Too long for your context." + s.keep("prompt-*.txt", []byte(p.Text)) + "]"
		}
	}
	return parts
}

// fairShare returns the greatest length to which cutting each text would bring them all within budget.
func fairShare(parts []model.Part, budget int) int {
	sizes := make([]int, len(parts))
	for i, p := range parts {
		sizes[i] = len(p.Text)
	}
	slices.Sort(sizes)
	left := budget
	for i, size := range sizes {
		if share := left / (len(sizes) - i); size > share {
			return share
		}
		left -= size
	}
	return budget
}

func (s *Session) part(b Block) model.Part {
	switch {
	case len(b.Data) > 0 || b.Type == BlockImage || b.Type == BlockAudio:
		return s.fit(model.Part{Kind: model.KindMedia, MIME: b.MIME, Data: b.Data, Name: localName(b.URI)})
	case b.Type == BlockResource:
		return model.Text(fmt.Sprintf("<attachment source=%q>\n%s\n</attachment>", localName(b.URI), b.Text))
	case b.Type == BlockLink:
		return model.Text(fmt.Sprintf("[%s](%s)", b.Name, localName(b.URI)))
	}
	return model.Text(b.Text)
}

// fit makes media fit for a model. What none can take is described, and kept in a file for commands to work on.
func (s *Session) fit(media model.Part) model.Part {
	var part model.Part
	var err error
	func() {
		defer s.engine.recovered(&err) // image decoders meet bytes from anywhere
		part = model.Fit(media)
	}()
	if err != nil {
		part = model.Text("[An attachment could not be read: " + err.Error() + "]")
	}
	if part.Kind == model.KindText && len(media.Data) > 0 {
		part.Text += s.keep("attachment-*", media.Data)
	}
	return part
}

// keep saves what the model is not given whole, and returns a sentence that says where.
func (s *Session) keep(pattern string, data []byte) string {
	path, err := s.workspace.Save(pattern, data)
	if err != nil {
		return fmt.Sprintf(" It could not be saved: %v.", err)
	}
	return " The whole is in " + path
}

// localName gives a file URI as the path that tools take, with its range of lines if it has one.
func localName(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	}
	path := u.Path
	if len(path) > 2 && path[2] == ':' { // "/C:/…"
		path = path[1:]
	} else if u.Host != "" && u.Host != "localhost" {
		path = "//" + u.Host + path
	}
	if u.Fragment != "" {
		path += "#" + u.Fragment
	}
	return path
}
