package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/provider"
	"bulkhead/engine/internal/prompts"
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
	return orNoSession(id, e.setTitle(id, title, nil))
}

// setTitle names a session, if only is nil or its present title.
func (e *Engine) setTitle(id, title string, only *string) error {
	if err := e.store.SetTitle(id, title, only); err != nil {
		return err
	}
	s := e.lookup(id)
	if s == nil {
		return nil
	}
	return s.update(func() []Event {
		s.info.Title = title
		return []Event{{Type: EventTitle, Text: title}}
	})
}

// draftTitle names an untitled session after the start of a prompt. It returns that title if a better one is needed.
func (s *Session) draftTitle(prompt string) (draft string) {
	if s.Info().Title != "" {
		return ""
	}
	title, cut := textfmt.Line(prompt, autoTitle)
	if title == "" || s.engine.setTitle(s.id, title, new("")) != nil || !cut {
		return ""
	}
	return title
}

// improveTitle asks the model for a title in the place of the draft. It runs after the first turn and not beside it,
// since a local server answers one request at a time.
func (s *Session) improveTitle(m *provider.Model, draft, prompt string) {
	ctx, cancel := context.WithTimeout(s.ctx, titleTimeout)
	defer cancel()
	defer s.engine.recovered(new(error)) // the draft stays
	reply, err := m.Converse().Step(ctx, window.SideRequest(m.Info, prompts.Title, textfmt.Clip(prompt, 2000)), func(model.Delta) {})
	s.spend(m.Info, reply.Usage)
	if err == nil {
		line, _, _ := strings.Cut(strings.TrimSpace(reply.Message.Text()), "\n")
		if title, _ := textfmt.Line(strings.Trim(line, "\"'`*#. "), autoTitle); title != "" && reply.Stop == model.StopEnd {
			err = s.engine.setTitle(s.id, title, &draft)
		}
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) { // not found: the user has named it meanwhile
		s.engine.log.Warn("no title from the model", zap.String("session", s.id), zap.Error(err))
	}
}
