package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"bulkhead/mcpsession"
)

// maxTunnelBacklog is how many messages may wait for an editor's MCP server to be read.
const maxTunnelBacklog = 1024

// tunnel is an mcpsession.Conn to a server inside the editor. ACP carries MCP a request at a time: each request of
// ours is an mcp/message call, and the server's notifications each belong to one that is still open.
type tunnel struct {
	agent    *agent
	serverID string
	ctx      context.Context // ends with Close
	close    context.CancelFunc
	inbox    chan json.RawMessage
	waiters  sync.WaitGroup

	mu   sync.Mutex                    // guards open; taken before agent.mu
	open map[string]context.CancelFunc // by the request's id in MCP
}

// tunnelled is the parameters of mcp/message, in either direction.
type tunnelled struct {
	ServerID  string          `json:"serverId"`
	RequestID string          `json:"requestId"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params,omitempty"`
}

// mcpMessage is a message as the MCP client reads it.
type mcpMessage struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc2.Error `json:"error,omitempty"`
}

func (m mcpMessage) encode() json.RawMessage {
	m.Version = "2.0"
	raw, _ := json.Marshal(m) // Each raw part came out of valid JSON.
	return raw
}

func (a *agent) dial(serverID string) (mcpsession.Conn, error) {
	if serverID == "" {
		return nil, errors.New(`a server of type "acp" needs a "serverId"`)
	}
	t := &tunnel{agent: a, serverID: serverID, inbox: make(chan json.RawMessage, maxTunnelBacklog), open: map[string]context.CancelFunc{}}
	t.ctx, t.close = context.WithCancel(a.ctx)
	return t, nil
}

func (t *tunnel) Read(ctx context.Context) (json.RawMessage, error) {
	select {
	case m := <-t.inbox:
		return m, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-t.ctx.Done():
		return nil, io.EOF
	}
}

// Write drops any notification but a cancellation, because ACP has no way to carry it.
func (t *tunnel) Write(ctx context.Context, message json.RawMessage) error {
	e := openEnvelope(message)
	method := unquote(e.method)
	if method != "" && e.id != nil {
		return t.request(ctx, string(e.id), tunnelled{ServerID: t.serverID, Method: method, Params: e.params})
	}
	if method == "notifications/cancelled" {
		t.mu.Lock()
		defer t.mu.Unlock()
		if cancel := t.open[string(member(e.params, "requestId"))]; cancel != nil {
			cancel()
		}
	}
	return nil
}

func (t *tunnel) request(ctx context.Context, id string, m tunnelled) error {
	a := t.agent
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if !a.out.awaitRoom(ctx) {
		return context.Canceled
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return io.ErrClosedPipe
	}
	// Sessions may share a server, so MCP's own ids are not unique enough.
	m.RequestID = strconv.FormatUint(a.lastCall.Add(1), 10)
	a.mu.Lock()
	a.inFlight[m.RequestID] = t
	a.mu.Unlock()
	waiting, stop := context.WithCancel(t.ctx)
	t.open[id] = stop
	call := a.dispatch(sdk.ClientMethodMcpMessage, m)
	t.waiters.Go(func() {
		defer stop()
		answer := outcome(waiting, call)
		answer.ID = json.RawMessage(id)
		t.retire(id, m.RequestID)
		if waiting.Err() == nil {
			select {
			case t.inbox <- answer.encode():
			case <-waiting.Done():
			}
		}
	})
	return nil
}

// outcome waits for the editor, and puts any failure of its own in MCP's terms.
func outcome(ctx context.Context, c *call) mcpMessage {
	var answer mcpMessage
	err := c.wait(ctx, &answer)
	switch {
	case err != nil:
		return mcpMessage{Error: &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}}
	case answer.Result != nil:
		return mcpMessage{Result: answer.Result}
	case answer.Error != nil:
		return mcpMessage{Error: answer.Error}
	}
	return mcpMessage{Error: &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: "the editor's answer has neither a result nor an error"}}
}

func (t *tunnel) retire(id, requestID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, id)
	t.agent.mu.Lock()
	defer t.agent.mu.Unlock()
	delete(t.agent.inFlight, requestID)
}

func (t *tunnel) Close() error {
	t.mu.Lock()
	t.close()
	t.mu.Unlock()
	t.waiters.Wait()
	return nil
}

// tunnelNotification runs in the read loop, so that a notification stays ahead of its request's answer.
func (a *agent) tunnelNotification(r *request, m tunnelled) (any, error) {
	if !r.notification {
		return nil, refusal(jsonrpc2.CodeMethodNotFound, "mcp/message reaches the agent only as a notification.")
	}
	a.mu.Lock()
	t := a.inFlight[m.RequestID]
	a.mu.Unlock()
	if t == nil || t.serverID != m.ServerID || m.Method == "" {
		return nil, nil // Its request has ended.
	}
	select {
	case t.inbox <- mcpMessage{Method: m.Method, Params: m.Params}.encode():
	default:
		a.log.Warn("dropped a notification from an editor's MCP server", zap.String("method", m.Method))
	}
	return nil, nil
}
