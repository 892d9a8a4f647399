package acp

import (
	"context"
	"encoding/json"
	"errors"

	"go.uber.org/zap"

	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

// Ask implements v1.Thread. It sends the question at once, so that it keeps its place among the updates, and waits for
// the answer on another goroutine.
func (t *thread) Ask(q v1.Question) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asking[q.ID] != nil {
		return // An earlier follower has asked.
	}
	ctx, cancel := context.WithCancel(t.ctx)
	call := t.agent.conn.StartCall(q.Method, q.Params)
	t.asking[q.ID] = func() {
		call.Abandon()
		cancel()
	}
	t.agent.background.Go(func() {
		defer t.StopAsking(q.ID)
		var result json.RawMessage
		if err := call.Wait(ctx, &result); err != nil {
			t.agent.log.Debug("no answer", zap.String("method", q.Method), zap.Error(err))
		}
		if err := t.session.Answer(q.ID, q.Answer(result)); err != nil && !errors.Is(err, engine.ErrNoRequest) {
			t.agent.log.Warn("the editor's answer was refused", zap.String("method", q.Method), zap.Error(err))
			_ = t.session.Answer(q.ID, engine.Answer{Choice: engine.Dismiss}) // It fails only if the request has ended.
		}
	})
}

// StopAsking implements v1.Thread.
func (t *thread) StopAsking(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stop := t.asking[id]; stop != nil {
		delete(t.asking, id)
		stop()
	}
}
