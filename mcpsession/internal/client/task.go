package client

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK does not know tasks, so these are registered with it as custom methods.
const (
	methodTaskResult = "tasks/result"
	methodTaskCancel = "tasks/cancel"
)

type taskParams struct {
	mcp.ParamsBase
	TaskID string `json:"taskId"`
}

// runTask starts a task of revision 2025-11-25 and waits for its result.
func (s *Session) runTask(c *call) (json.RawMessage, error) {
	raw, err := s.sendCall(c, extraParams{Task: &struct{}{}})
	if err != nil {
		return nil, err
	}
	var created struct{ Task struct{ TaskID string } }
	if err := json.Unmarshal(raw, &created); err != nil || created.Task.TaskID == "" {
		return raw, nil // the server has answered at once
	}
	id := created.Task.TaskID
	raw, err = s.requestTask(c.ctx, &exchange{call: c}, methodTaskResult, id)
	if err != nil && c.ctx.Err() != nil {
		s.spawn(func() {
			ctx, cancel := context.WithTimeout(s.life, oneWayTimeout)
			defer cancel()
			_, _ = s.requestTask(ctx, &exchange{}, methodTaskCancel, id) // the caller has gone
		})
	}
	return raw, notRepeatable(err)
}

func (s *Session) requestTask(ctx context.Context, ex *exchange, method, id string) (json.RawMessage, error) {
	send := func(ctx context.Context, params *taskParams) (*mcp.ResultBase, error) {
		return mcp.CallCustomMethod[*taskParams, *mcp.ResultBase](ctx, s.sdk, method, params)
	}
	return request(ctx, s, ex, send, &taskParams{TaskID: id})
}
