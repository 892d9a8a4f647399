package acp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
)

func TestServerEntries(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	entry := func(name string, more editor.Params) editor.Params {
		command := w.ServerCommand(name)
		more["name"], more["command"], more["args"] = name, command[0], command[1:]
		return more
	}
	s := ed.Session("")
	w.Must(ed.Call("session/new", editor.Params{"cwd": w.Project, "mcpServers": []any{
		entry("bare", editor.Params{}),
		entry("lua", editor.Params{"env": editor.Params{}}),
		entry("typed", editor.Params{"type": "stdio", "env": []editor.Params{{"name": "WORD", "value": "{env:HOME}"}}}),
		w.Remote("remote", "remote"),
		editor.Params{"name": "pigeon", "type": "pigeon"},
		editor.Params{"name": "hollow"},
	}}, s))
	for _, name := range []string{"bare", "lua", "typed", "remote"} {
		equal(t, "who answered", w.WhoAmI(s, name), name)
	}
	equal(t, "a variable", w.Turn(s, scripted.Call("typed_env", `{"name":"WORD"}`)).Result(0).Text, "{env:HOME}")
	servers, err := s.Servers()
	w.Must(err)
	var failed []string
	for _, server := range servers {
		if server.Status == "failed" && server.Error != "" {
			failed = append(failed, server.Name)
		}
	}
	equal(t, "failed servers", fmt.Sprint(failed), "[hollow pigeon]")
}

func TestHostCalls(t *testing.T) {
	w, ed, _ := embed(t, editor.Profile{Capabilities: json.RawMessage(`{"_meta":{"bulkhead":{"serverEvents":true}}}`)})
	s := w.Open(ed, w.Server("ctx", "alpha"))
	result, err := s.CallTool("ctx", "structured", nil)
	w.Must(err)
	contains(t, "the result", string(result), `"structuredContent"`)
	contains(t, "the result", string(result), `"trace"`)
	equal(t, "questions", len(ed.Permissions()), 1)
	result, err = s.ReadResource("ctx", "identity://self")
	w.Must(err)
	contains(t, "the resource", string(result), "alpha")
	servers, err := s.Servers()
	w.Must(err)
	equal(t, "servers", servers[0], editor.ServerStatus{Name: "ctx", Owner: "session", Status: "connected", PID: w.Living("alpha")[0]})
	w.Must(ed.Await("the server's event", func() bool {
		return slices.ContainsFunc(ed.Received("_bulkhead/mcp/changed"), func(m editor.Message) bool { return strings.Contains(string(m.Params), `"connected"`) })
	}))

	contains(t, "a model's call", string(w.Turn(s, scripted.Call("ctx_structured", `{}`)).Updates.ToolCalls()[0].RawOutput), `"trace"`)
	ed.OnPermission(func(editor.Permission) string { return editor.RejectOnce })
	_, err = s.CallTool("ctx", "whoami", nil)
	equal(t, "a rejected call's code", editor.Code(err), -32600)
}

func TestCommandsFollowAServersPrompts(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	await := func(name string) {
		t.Helper()
		w.Must(s.Await("the command "+name, func(us editor.Updates) bool {
			return slices.ContainsFunc(us.Last("available_commands_update").Commands, func(c sdk.AvailableCommand) bool { return strings.Contains(c.Name, name) })
		}))
	}
	await("greet")
	w.Turn(s, scripted.Call("ctx_grow", `{}`))
	await("sprouted")
}

func TestElicitation(t *testing.T) {
	w, ed, _ := embed(t, editor.Full())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	for _, c := range []struct {
		answer editor.Elicited
		want   string
	}{
		{editor.Elicited{Action: "accept", Content: editor.Params{"name": "Ada"}}, `accept {"name":"Ada"}`},
		{editor.Elicited{Action: "decline", Content: editor.Params{"name": "Ada"}}, "decline"},
		{editor.Elicited{Action: "_shrug"}, "cancel"},
	} {
		ed.OnElicitation(func(editor.Elicitation) editor.Elicited { return c.answer })
		turn := w.Turn(s, scripted.Call("ctx_elicit", `{}`))
		contains(t, "what the server got", turn.Result(0).Text, c.want)
		equal(t, "the server got the name", strings.Contains(turn.Result(0).Text, "Ada"), c.answer.Action == "accept")
		form := ed.Elicitations()[len(ed.Elicitations())-1]
		equal(t, "the form's call", form.SessionID+form.ToolCallID, s.ID+turn.Updates.ToolCalls()[0].ToolCallID)
		equal(t, "times that the form names its server", strings.Count(form.Message, "ctx"), 1)
	}

	ed.OnElicitation(func(editor.Elicitation) editor.Elicited { return editor.Elicited{Action: "accept"} })
	contains(t, "what the server got", w.Turn(s, scripted.Call("ctx_elicit", `{"url":"http://127.0.0.1/sign-in"}`)).Result(0).Text, "accept")
	visit := ed.Elicitations()[len(ed.Elicitations())-1]
	equal(t, "the visit", visit.Mode+" "+visit.URL, "url http://127.0.0.1/sign-in")
	done, err := ed.AwaitMessage("elicitation/complete")
	w.Must(err)
	equal(t, "what is complete", string(done.Params), `{"elicitationId":"`+visit.ID+`"}`)
}

func TestEditorThatCannotAskIsNotAsked(t *testing.T) {
	w, ed, _ := embed(t, editor.Profile{Capabilities: json.RawMessage(`{"elicitation":{"form":null}}`)})
	turn := w.Turn(w.Open(ed, w.Server("ctx", "alpha")), scripted.Call("ctx_elicit", `{}`))
	contains(t, "what the server got", turn.Result(0).Text, "decline")
}

// tunnelled is the parameters of mcp/message.
type tunnelled struct {
	ServerID, RequestID, Method string
	Params                      struct {
		Name string
		Meta struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

// serveMCP makes the editor an MCP server that answers with the id that it is called by. Its tool "slow" reports
// progress and waits to be cancelled.
func serveMCP(ed *editor.Editor, modern bool, cancelled chan<- struct{}) {
	ed.Handle("mcp/message", func(ctx context.Context, raw json.RawMessage) (any, error) {
		var m tunnelled
		if err := json.Unmarshal(raw, &m); err != nil {
			return nil, err
		}
		result := func(text string) (any, error) {
			return json.RawMessage(`{"result":{"resultType":"complete",` + text + `}}`), nil
		}
		switch {
		case m.Method == "server/discover" && modern:
			return result(`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`)
		case m.Method == "initialize" && !modern:
			return result(`"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"ide","version":"1"}`)
		case m.Method == "tools/list":
			return result(`"tools":[{"name":"whoami","inputSchema":{"type":"object"}},{"name":"slow","inputSchema":{"type":"object"}},
				{"name":"inner","inputSchema":{"type":"object"}},{"name":"outer","inputSchema":{"type":"object"}}]`)
		case m.Params.Name == "whoami":
			return result(`"content":[{"type":"text","text":"answered-by-` + m.ServerID + `"}]`)
		case m.Params.Name == "outer":
			return nil, &editor.Error{Code: -32603, Message: "the plugin is unloaded"}
		case m.Params.Name == "slow":
			err := ed.Notify("mcp/message", editor.Params{
				"serverId": m.ServerID, "requestId": m.RequestID, "method": "notifications/progress",
				"params": editor.Params{"progressToken": m.Params.Meta.ProgressToken, "progress": 1, "message": "indexing"},
			})
			<-ctx.Done()
			close(cancelled)
			return nil, err
		}
		return json.RawMessage(`{"error":{"code":-32601,"message":"the server has no such thing"}}`), nil
	})
}

func TestMCPOverACP(t *testing.T) {
	for name, modern := range map[string]bool{"discovery": true, "handshake": false} {
		t.Run(name, func(t *testing.T) {
			w, ed, _ := embed(t, editor.Plain())
			cancelled := make(chan struct{})
			serveMCP(ed, modern, cancelled)
			s, other := w.Open(ed, editor.OverACP("ide", "alpha")), w.Open(ed, editor.OverACP("ide", "beta"))
			equal(t, "who answered", w.WhoAmI(s, "ide")+" "+w.WhoAmI(other, "ide"), "alpha beta")
			turn := w.Turn(s, scripted.Call("ide_inner", `{}`), scripted.Call("ide_outer", `{}`))
			contains(t, "the server's error", turn.Result(0).Text, "the server has no such thing")
			contains(t, "the editor's error", turn.Result(1).Text, "the plugin is unloaded")

			slow := w.Start(s, scripted.Call("ide_slow", `{}`))
			w.Must(s.Await("progress", func(us editor.Updates) bool {
				return strings.Contains(us.Last("tool_call_update").Content.Text(), "indexing")
			}))
			w.Must(s.Cancel())
			equal(t, "stop reason", slow.End().StopReason, "cancelled")
			select {
			case <-cancelled:
			case <-w.Context().Done():
				t.Error("the editor was not told of the cancel")
			}
			w.Reopen(ed, s.ID, editor.OverACP("ide", "gamma"))
			equal(t, "who answered after a change of id", w.WhoAmI(s, "ide"), "gamma")
		})
	}
}

func TestCloseDoesNotWaitForAnEditorsServer(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	ed.Ignore("mcp/message")
	s := w.Open(ed, editor.OverACP("ide", "alpha"))
	_, err := ed.AwaitMessage("mcp/message")
	w.Must(err)
	w.Must(s.Close())
	equal(t, "withdrawn requests", len(ed.Received("$/cancel_request")), len(ed.Received("mcp/message")))
}
