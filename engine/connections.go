package engine

import (
	"context"
	"errors"

	"bulkhead/engine/internal/compartment"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfmt"
)

// connections decides the connections of one confined command. It is a compartment.Gatekeeper.
type connections struct {
	s *Session
	// command is the title of the command's call.
	command string
}

func (c connections) Decide(connection permission.Need) permission.Decision {
	c.s.views.ReloadSettings()
	return c.s.views.Current().Policy().Decide(connection)
}

// Ask shows the question as a call of its own, in whatever turn is running, since a job connects long after its call has ended.
func (c connections) Ask(ctx context.Context, connection permission.Need) error {
	question := &invocation{
		s: c.s, turn: c.s.turn.Load(),
		shown:   ToolCall{Name: "network", Title: "Connect to " + connection.Resource, Kind: string(tool.KindFetch)},
		message: "The sandboxed command " + textfmt.Literal(c.command) + " wants to connect to " + connection.Resource + ".",
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if question.turn != nil { // Stop withdraws the question, also that of a job
		defer context.AfterFunc(question.turn.ctx, cancel)()
	}
	_, err := question.permit(ctx, question.shown, []permission.Need{connection})
	result := tool.Text("Allowed.")
	switch {
	case err == nil:
	case question.unasked:
		err = errors.New("no rule allows " + connection.String() + ", and nobody can be asked here")
	case ctx.Err() != nil:
		err = compartment.ErrUnanswered
	default:
		err = errors.New("the user did not allow it")
	}
	if err != nil {
		result = tool.Text("Refused: " + err.Error() + ".")
		result.IsError = true
	}
	if question.unasked || len(question.ids) > 0 {
		question.recordResult(ctx, result)
	}
	return err
}
