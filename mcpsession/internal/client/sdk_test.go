package client

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The tests in this file show the reasons for what the package does without the SDK. If one fails after an upgrade, that
// code can go.

// bareSession connects the SDK alone to a server whose results come from serve, which may also write to the connection.
func bareSession(t *testing.T, options *mcp.ClientOptions, serve func(mcp.Connection, *jsonrpc.Request) string) *mcp.ClientSession {
	t.Helper()
	ours, theirs := mcp.NewInMemoryTransports()
	server, err := theirs.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			msg, err := server.Read(context.Background())
			if err != nil {
				return
			}
			req := msg.(*jsonrpc.Request)
			result := `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`
			if req.Method != "server/discover" {
				result = serve(server, req)
			}
			_ = server.Write(context.Background(), &jsonrpc.Response{ID: req.ID, Result: json.RawMessage(result)})
		}
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), ours, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Close()
		<-done
	})
	return session
}

func TestSDKChangesOrRefusesResults(t *testing.T) {
	for result, kept := range map[string]string{
		`{"content":[],"structuredContent":{"z":1,"a":2}}`:                `{"z":1,"a":2}`,
		`{"content":[{"type":"hologram"},{"type":"text","text":"kept"}]}`: "kept",
	} {
		session := bareSession(t, nil, func(mcp.Connection, *jsonrpc.Request) string { return result })
		decoded, _ := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "x"})
		if encoded, _ := json.Marshal(decoded); strings.Contains(string(encoded), kept) {
			t.Errorf("the SDK keeps %s", kept)
		}
	}
}

func TestSDKLeavesOutParams(t *testing.T) {
	emptyForm := mcp.InputResponseMap{"form": &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}}
	for member, params := range map[string]mcp.Params{
		"cursor":       &mcp.ListToolsParams{Cursor: ""},
		"arguments":    &mcp.GetPromptParams{Arguments: map[string]string{}},
		"requestState": &mcp.CallToolParams{RequestState: ""},
		"content":      &mcp.CallToolParams{InputResponses: emptyForm},
		"task":         decodeCall(t, `{"name":"x","task":{}}`),
	} {
		if encoded, err := json.Marshal(params); err != nil || strings.Contains(string(encoded), member) {
			t.Errorf("the SDK sends %s (%v)", encoded, err)
		}
	}
}

func decodeCall(t *testing.T, text string) (params *mcp.CallToolParams) {
	if err := json.Unmarshal([]byte(text), &params); err != nil {
		t.Fatal(err)
	}
	return params
}

func TestSDKLetsAResultOvertakeANotification(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handled atomic.Bool
		options := &mcp.ClientOptions{ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) {
			time.Sleep(time.Millisecond)
			handled.Store(true)
		}}
		session := bareSession(t, options, func(conn mcp.Connection, _ *jsonrpc.Request) string {
			_ = conn.Write(t.Context(), &jsonrpc.Request{Method: "notifications/progress", Params: json.RawMessage(`{"progressToken":1,"progress":1}`)})
			return `{"content":[]}`
		})
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "x"})
		before := handled.Load()
		time.Sleep(time.Second)
		if err != nil || before || !handled.Load() {
			t.Errorf("handled before the result: %v; after it: %v (%v)", before, handled.Load(), err)
		}
	})
}

func TestSDKDoesNotRenewASubscription(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var subscriptions atomic.Int32
		options := &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}}
		bareSession(t, options, func(mcp.Connection, *jsonrpc.Request) string {
			subscriptions.Add(1)
			return "{}"
		})
		time.Sleep(time.Hour)
		if got := subscriptions.Load(); got != 1 {
			t.Errorf("%d subscriptions", got)
		}
	})
}
