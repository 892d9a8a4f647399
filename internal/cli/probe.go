package cli

import (
	"context"
	"errors"
	"slices"

	"bulkhead/engine"
	"bulkhead/mcpsession"
)

// probe runs check in a session that it then deletes. Only a real session has the environment, the trust and the keys
// that the user's own will have.
func (a *app) probe(ctx context.Context, dir string, check func(*engine.Session) error) error {
	s, err := a.engine.Create(ctx, engine.CreateOptions{Attachment: engine.Attachment{Cwd: dir}})
	if err != nil {
		return err
	}
	return errors.Join(check(s), a.engine.Delete(context.WithoutCancel(ctx), s.ID()))
}

// serverState is how a server fared.
type serverState struct {
	Name   string            `json:"name"`
	Status mcpsession.Status `json:"status"`
	Tools  []string          `json:"tools"`
	Error  string            `json:"error,omitempty"`
}

// tryServers waits until each server has connected or failed, which its own timeouts bound.
func tryServers(ctx context.Context, s *engine.Session) ([]serverState, error) {
	starting := func() bool {
		return slices.ContainsFunc(s.Servers(), func(server engine.Server) bool { return server.Status == string(mcpsession.Pending) })
	}
	if starting() {
		for _, err := range s.Events(ctx, s.Attached()) {
			if err != nil {
				return nil, err
			}
			if !starting() {
				break
			}
		}
	}
	tools := s.Tools(ctx)
	var states []serverState
	for _, server := range s.Servers() {
		state := serverState{server.Name, mcpsession.Status(server.Status), []string{}, server.Error}
		for _, tool := range tools {
			if tool.Server == server.Name && tool.ServerTool != "" {
				state.Tools = append(state.Tools, tool.ServerTool)
			}
		}
		states = append(states, state)
	}
	return states, ctx.Err()
}

// problem returns what is wrong with the server and how to fix it, or "".
func (s serverState) problem() string {
	switch s.Status {
	case mcpsession.NeedsAuth:
		return "it needs a sign-in: run \"bulkhead mcp login " + s.Name + "\""
	case mcpsession.Failed:
		return s.Error
	default:
		return ""
	}
}

// tryModel has the model say a word, with no tool to use. heard gets each notice on the way.
func tryModel(ctx context.Context, s *engine.Session, heard func(notice string)) error {
	if err := s.Configure(ctx, engine.ConfigPatch{Tools: map[string]bool{"*": false}}); err != nil {
		return err
	}
	cursor, err := s.Prompt(ctx, engine.Text("This is a test of the connection. Reply with the one word OK."))
	if err != nil {
		return err
	}
	var notice string
	for event, err := range s.Events(ctx, cursor) {
		switch {
		case err != nil && notice != "":
			return errors.New(notice) // it says why the request was being retried
		case err != nil:
			return err
		case event.Type == engine.EventNotice:
			notice = event.Text
			heard(notice)
		case event.Type == engine.EventTurnEnded && event.End.Error != "":
			return errors.New(event.End.Error)
		case event.Type == engine.EventTurnEnded:
			return nil
		}
	}
	return engine.ErrClosed
}
