package engine

import (
	"slices"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/record"
)

// Steer hands the running turn a message, which the model gets at its next step. With no turn it gives ErrIdle.
func (s *Session) Steer(prompt ...Block) error {
	if err := checkPrompt(prompt); err != nil {
		return err
	}
	idle := errs.New(ErrIdle, "no turn is running: send this as a prompt")
	t := s.turn.Load()
	if t == nil {
		return idle
	}
	prompt = maskBlocks(s.workspace, prompt)
	message := record.Steering{Parts: newConverter(s).parts(t.ctx, withoutData(prompt), s.Usage().ContextSize)}
	if slices.ContainsFunc(prompt, hasData) {
		message.Complete = func() []model.Part { return t.convert(prompt) }
	}
	taken, err := t.record.Steer(t.ctx, message, encodeEvent(Event{Type: EventSteered, Prompt: prompt}))
	if err == nil && !taken {
		return idle
	}
	return err
}

// withoutData replaces each attachment with a line that names it.
func withoutData(prompt []Block) []Block {
	prompt = slices.Clone(prompt)
	for i, b := range prompt {
		if hasData(b) {
			prompt[i] = Text(note.Part(unread(mediaOf(b))).Text)
		}
	}
	return prompt
}
