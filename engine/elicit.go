package engine

import (
	"context"
	"sync"

	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

// elicitor puts the questions that a server asks during one call to the user.
type elicitor struct {
	client *client
	mask   func(string) string
	inTurn bool
	ask    func(context.Context, Request) (Answer, error)

	urlRequests sync.Map // our request's id, by the server's id for a visit to a URL
}

func (e *elicitor) caller(server mcptool.Server) mcpsession.Caller {
	return mcpsession.Caller{Identity: server.Identity, Elicit: e.elicit, ElicitDone: e.urlDone}
}

// elicit declines a question that the client cannot show, and tells the user so.
func (e *elicitor) elicit(ctx context.Context, q mcpsession.Elicitation) (mcpsession.ElicitResult, error) {
	r := Request{Kind: RequestForm, Server: q.Server, Message: e.mask(q.Message), Schema: q.Schema}
	canShow := e.client.abilities().Forms
	if q.URL != "" {
		r.Kind, r.URL = RequestURL, q.URL
		canShow = e.client.abilities().URLs
	}
	if !canShow || !e.client.reachable(e.inTurn) {
		e.client.notices.send(LevelWarning, "MCP server %q has a question that cannot be shown here, so it was declined: %s", q.Server, r.Message)
		return mcpsession.ElicitResult{Action: string(Decline)}, nil
	}
	r.ID = e.client.record.NextID("request")
	if q.URL != "" {
		e.urlRequests.Store(q.ID, r.ID)
	}
	answer, err := e.ask(ctx, r)
	return mcpsession.ElicitResult{Action: string(answer.Choice), Content: answer.Content}, err
}

func (e *elicitor) urlDone(id string) {
	value, _ := e.urlRequests.LoadAndDelete(id)
	if requestID, ok := value.(string); ok {
		emit(e.client.record, Event{Type: EventURLDone, RequestID: requestID})
	}
}
