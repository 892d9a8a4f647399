package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
	"bulkhead/mcpsession"
)

// maxTunnelBacklog is how many messages from an editor's MCP server may wait to be read.
const maxTunnelBacklog = 1024

// tunnel is an mcpsession.Conn to a server inside the editor. ACP carries MCP a request at a time: each request of
// ours is an mcp/message call, and the server's notifications each belong to one that is still open.
type tunnel struct {
	agent    *agent
	serverID sdk.McpServerAcpId
	ctx      context.Context // ends with Close
	close    context.CancelFunc
	inbox    chan json.RawMessage
	waiters  sync.WaitGroup

	mu   sync.Mutex                    // guards open; taken before agent.mu
	open map[string]context.CancelFunc // by the request's id in MCP
}

// mcpMessage is a JSON-RPC message of MCP, as mcpsession reads and writes it.
type mcpMessage struct {
	Version string                     `json:"jsonrpc"`
	ID      json.RawMessage            `json:"id,omitempty"`
	Method  string                     `json:"method,omitempty"`
	Params  map[string]json.RawMessage `json:"params,omitzero"`
	Result  json.RawMessage            `json:"result,omitempty"`
	Error   *sdk.UnstableMcpError      `json:"error,omitempty"`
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
	t := &tunnel{agent: a, serverID: sdk.McpServerAcpId(serverID), inbox: make(chan json.RawMessage, maxTunnelBacklog), open: map[string]context.CancelFunc{}}
	t.ctx, t.close = context.WithCancel(a.conn.Context())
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
	var m mcpMessage
	if err := json.Unmarshal(message, &m); err != nil {
		return err
	}
	if m.Method != "" && m.ID != nil {
		return t.request(ctx, m)
	}
	if m.Method == "notifications/cancelled" {
		t.mu.Lock()
		defer t.mu.Unlock()
		if cancel := t.open[string(m.Params["requestId"])]; cancel != nil {
			cancel()
		}
	}
	return nil
}

// request sends an MCP request to the editor. Its answer comes to the inbox later.
func (t *tunnel) request(ctx context.Context, m mcpMessage) error {
	a := t.agent
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if !a.conn.AwaitRoom(ctx) {
		return context.Canceled
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return io.ErrClosedPipe
	}
	// Sessions may share a server, so MCP's own ids are not unique enough.
	requestID := sdk.UnstableMcpRequestId(strconv.FormatUint(a.lastTunnelled.Add(1), 10))
	a.mu.Lock()
	a.tunnelled[requestID] = t
	a.mu.Unlock()
	waiting, stop := context.WithCancel(t.ctx)
	id := m.ID
	t.open[string(id)] = stop
	call := a.conn.StartCall(sdk.ClientMethodMcpMessage,
		sdk.UnstableMessageMcpRequest{ServerId: t.serverID, RequestId: requestID, Method: m.Method, Params: m.Params})
	t.waiters.Go(func() {
		defer stop()
		answer := awaitAnswer(waiting, call)
		answer.ID = id
		t.removeRequest(id, requestID)
		if waiting.Err() == nil {
			select {
			case t.inbox <- answer.encode():
			case <-waiting.Done():
			}
		}
	})
	return nil
}

// awaitAnswer returns the server's response, without its id. A failure of the editor's own becomes an MCP error too.
func awaitAnswer(ctx context.Context, call *rpc.Call) mcpMessage {
	var raw json.RawMessage
	if err := call.Wait(ctx, &raw); err != nil {
		return mcpMessage{Error: &sdk.UnstableMcpError{Code: rpc.CodeInternalError, Message: err.Error()}}
	}
	var answer sdk.UnstableMessageMcpResponse
	if err := answer.UnmarshalJSON(raw); err != nil {
		return mcpMessage{Error: &sdk.UnstableMcpError{Code: rpc.CodeInternalError, Message: "the editor's answer has neither a result nor an error"}}
	}
	if answer.Error != nil {
		return mcpMessage{Error: &answer.Error.Error}
	}
	return mcpMessage{Result: answer.Result.Result}
}

func (t *tunnel) removeRequest(id json.RawMessage, requestID sdk.UnstableMcpRequestId) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, string(id))
	t.agent.mu.Lock()
	defer t.agent.mu.Unlock()
	delete(t.agent.tunnelled, requestID)
}

func (t *tunnel) Close() error {
	t.mu.Lock()
	t.close()
	t.mu.Unlock()
	t.waiters.Wait()
	return nil
}

// tunnelNotification runs in the read loop, so that a notification stays ahead of its request's answer.
func (a *agent) tunnelNotification(r *rpc.Request, m sdk.UnstableMessageMcpNotification) (any, error) {
	if !r.Notification {
		return nil, rpc.Errorf(rpc.CodeMethodNotFound, "mcp/message reaches the agent only as a notification.")
	}
	a.mu.Lock()
	t := a.tunnelled[m.RequestId]
	a.mu.Unlock()
	if t == nil || t.serverID != m.ServerId || m.Method == "" {
		return nil, nil // Its request has ended.
	}
	select {
	case t.inbox <- mcpMessage{Method: m.Method, Params: m.Params}.encode():
	default:
		a.log.Warn("dropped a notification from an editor's MCP server", zap.String("method", m.Method))
	}
	return nil, nil
}
