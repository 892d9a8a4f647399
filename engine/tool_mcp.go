package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/mcpsession"
)

// serverTool wraps a tool of that very server. No other of the same name can get its calls.
func (s *Session) serverTool(name string, info mcpsession.ServerInfo, t mcpsession.Tool) *tool.Tool {
	server, identity := info.Name, info.Identity
	need := permission.Need{Action: name, Tool: server + "_" + t.Name, Class: permission.MCP, Server: identity}
	if t.ReadOnly {
		need.Class = permission.MCPRead
	}
	return &tool.Tool{
		Tool:     model.Tool{Name: name, Description: note.Escape(cmp.Or(t.Description, t.Title)), Schema: t.InputSchema},
		Kind:     tool.KindOther,
		Parallel: t.ReadOnly,
		Prepare: func(_ context.Context, args json.RawMessage) (*tool.Call, error) {
			run := func(ctx context.Context, v *invocation) (tool.Result, error) {
				result, err := s.scope.CallTool(ctx, server, t.Name, args, v.caller(identity))
				if err != nil {
					return tool.Result{}, err
				}
				return tool.Result{Content: mcptool.Result(result), IsError: result.IsError, Raw: result.Raw}, nil
			}
			return sessionCall{server + ": " + t.Name, []permission.Need{need}, run}.asCall(name), nil
		},
	}
}

// caller routes what a server sends during the call to this call, and to this session's user.
func (v *invocation) caller(identity string) mcpsession.Caller {
	c := v.s.elicitor(v.turn != nil, v.ask)
	c.Identity = identity
	c.Progress = func(p mcpsession.Progress) { v.Output(v.s.mask(mcptool.Progress(p))) }
	return c
}

// elicitor returns a Caller that puts a server's questions to the user through ask. One that the client cannot show is
// declined, and the user is told.
func (s *Session) elicitor(inTurn bool, ask func(context.Context, Request) (Answer, error)) mcpsession.Caller {
	d := s.driver()
	var requestIDs sync.Map // ours, by the server's id of a visit to a URL
	return mcpsession.Caller{
		Elicit: func(ctx context.Context, e mcpsession.Elicitation) (mcpsession.ElicitResult, error) {
			client := s.abilities()
			r, able := Request{Kind: RequestForm, Server: e.Server, Message: s.mask(e.Message), Schema: e.Schema}, client.Forms
			if e.URL != "" {
				r.Kind, r.URL, able = RequestURL, e.URL, client.URLs
			}
			if !able || !inTurn && !client.Attended || !d.driving() {
				d.notice(LevelWarning, "MCP server %q has a question that cannot be shown here, so it was declined: %s", e.Server, r.Message)
				return mcpsession.ElicitResult{Action: string(Decline)}, nil
			}
			if r.ID = d.nextID("request"); e.URL != "" {
				requestIDs.Store(e.ID, r.ID)
			}
			answer, err := ask(ctx, r)
			return mcpsession.ElicitResult{Action: string(answer.Choice), Content: answer.Content}, err
		},
		ElicitDone: func(id string) {
			value, _ := requestIDs.LoadAndDelete(id)
			if requestID, ok := value.(string); ok {
				d.emit(Event{Type: EventURLDone, RequestID: requestID})
			}
		},
	}
}
