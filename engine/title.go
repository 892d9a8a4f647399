package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/window"
	"bulkhead/internal/textfmt"
)

const (
	// A title that we make has at most autoTitle characters, and one that the user gives maxTitle.
	autoTitle = 60
	maxTitle  = 500
	// titleTimeout bounds the request for a title.
	titleTimeout = time.Minute
)

// SetTitle names a session, open or not.
func (e *Engine) SetTitle(_ context.Context, id, title string) error {
	title, _ = textfmt.Line(title, maxTitle)
	return record.ExplainNotFound(id, e.setTitle(id, title, nil))
}

// setTitle names a session. If replacing is set, it does so only while that is the session's title.
func (e *Engine) setTitle(id, title string, replacing *string) error {
	if err := e.store.SetTitle(id, title, replacing); err != nil {
		return err
	}
	s := e.sessions.find(id)
	if s == nil {
		return nil
	}
	return s.record.Retitled(title)
}

// draftTitle names an untitled session after the start of the prompt. It returns that title if it had to be cut, and so
// needs improving.
func (t *turn) draftTitle() (draft string) {
	s := t.s
	title, cut := textfmt.Line(promptText(t.prompt), autoTitle)
	if title == "" || s.Info().Title != "" {
		return ""
	}
	err := s.engine.setTitle(s.id, title, new(""))
	if err != nil || !cut {
		return ""
	}
	return title
}

// improveTitle asks the model for a title in the place of the draft. It runs after the first turn and not beside it,
// since a local server answers one request at a time.
func (t *turn) improveTitle(draft string) {
	s := t.s
	ctx, cancel := context.WithTimeout(s.life.ctx, titleTimeout)
	defer cancel()
	defer s.engine.recoverPanic(new(error)) // the draft stays
	title, err := t.askForTitle(ctx)
	if err == nil && title != "" {
		err = s.engine.setTitle(s.id, title, &draft)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) { // not found: the user has named it meanwhile
		s.engine.log.Warn("no title from the model", zap.String("session", s.id), zap.Error(err))
	}
}

// askForTitle returns "" if the reply is no use.
func (t *turn) askForTitle(ctx context.Context) (string, error) {
	request := window.SideRequest(t.model.Info, prompts.Title, textfmt.Clip(promptText(t.prompt), 2000))
	reply, err := t.model.Converse().Step(ctx, request, func(model.Delta) {})
	t.spend(reply.Usage)
	if err != nil || reply.Stop != model.StopEnd {
		return "", err
	}
	line, _, _ := strings.Cut(strings.TrimSpace(reply.Message.Text()), "\n")
	title, _ := textfmt.Line(strings.Trim(line, "\"'`*#. "), autoTitle)
	return title, nil
}
