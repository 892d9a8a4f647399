package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"
)

// The most that unanswered requests may add up to.
const (
	maxRequests     = 1024
	maxRequestBytes = 4 * maxMessage
)

// handler serves one method. What it returns is the answer, unless it has called request.answer itself.
type handler func(*agent, *request) (any, error)

// route returns a method's handler, or nil. An inline one runs in the read loop, so it must be quick, and everything that
// follows it sees what it did.
func route(method string) (h handler, inline bool) {
	switch method {
	case sdk.AgentMethodInitialize:
		return with((*agent).initialize), true
	case sdk.AgentMethodProvidersSet:
		return with((*agent).setProvider), true
	case sdk.AgentMethodProvidersDisable:
		return with((*agent).disableProvider), true
	case sdk.ProtocolMethodCancelRequest:
		return with((*agent).cancelRequest), true
	case sdk.AgentMethodMcpMessage:
		return with((*agent).tunnelNotification), true

	case sdk.AgentMethodAuthenticate:
		h = with((*agent).authenticate)
	case sdk.AgentMethodLogout:
		h = (*agent).logout
	case sdk.AgentMethodAuthStatus:
		h = (*agent).authStatus
	case sdk.AgentMethodProvidersList:
		h = (*agent).listProviders

	case sdk.AgentMethodSessionNew:
		h = with((*agent).newSession)
	case sdk.AgentMethodSessionLoad:
		h = with((*agent).loadSession)
	case sdk.AgentMethodSessionResume:
		h = with((*agent).resumeSession)
	case sdk.AgentMethodSessionFork:
		h = with((*agent).forkSession)
	case sdk.AgentMethodSessionClose:
		h = (*agent).closeSession
	case sdk.AgentMethodSessionDelete:
		h = (*agent).deleteSession
	case sdk.AgentMethodSessionArchive:
		h = (*agent).archiveSession
	case sdk.AgentMethodSessionUnarchive:
		h = (*agent).unarchiveSession
	case sdk.AgentMethodSessionList:
		h = with((*agent).listSessions)
	case sdk.AgentMethodSessionStatus:
		h = (*agent).sessionStatus
	case sdk.AgentMethodSessionSetTitle:
		h = with((*agent).setTitle)

	case sdk.AgentMethodSessionPrompt:
		h = with((*agent).prompt)
	case sdk.AgentMethodSessionCancel:
		h = (*agent).cancelTurn
	case "_session/steering":
		h = with((*agent).steer)

	case sdk.AgentMethodSessionOptions:
		h = with((*agent).sessionOptions)
	case sdk.AgentMethodSessionSetConfigOption:
		h = with((*agent).setOption)
	case sdk.AgentMethodSessionSetMode:
		h = with((*agent).setMode)

	case "_bulkhead/mcp/list":
		h = (*agent).listServers
	case "_bulkhead/mcp/call":
		h = with((*agent).callTool)
	case "_bulkhead/mcp/read":
		h = with((*agent).readResource)
	case "_bulkhead/tools/list":
		h = (*agent).listTools
	case "_bulkhead/tools/set":
		h = with((*agent).setTools)
	}
	return h, false
}

func isNotification(method string) bool {
	return method == sdk.AgentMethodSessionCancel || method == sdk.ProtocolMethodCancelRequest || method == sdk.AgentMethodMcpMessage
}

// with decodes a handler's parameters.
func with[P any](h func(*agent, *request, P) (any, error)) handler {
	return func(a *agent, r *request) (any, error) {
		var params P
		if r.params != nil {
			if err := json.Unmarshal(r.params, &params); err != nil {
				return nil, undecodable(r.method, err)
			}
		}
		r.params = nil // A prompt's request lives as long as its turn.
		return h(a, r, params)
	}
}

// empty is the result of a method that has none.
type empty struct{}

// request is a request or a notification from the editor.
//
// Those that name the same session form a lane: each starts when the one before has been answered or has stepped
// aside. So a cancel never overtakes its prompt, nor a load its close.
type request struct {
	agent        *agent
	ctx          context.Context // ends with $/cancel_request
	cancel       context.CancelFunc
	id           jsonrpc2.ID
	notification bool
	method       string
	session      string
	params       json.RawMessage

	answering, stepping sync.Once
	answered, aside     chan struct{}
}

// load is what the unanswered requests add up to.
type load struct{ requests, bytes int }

// Handle implements jsonrpc2.Handler. The read loop calls it for each message in turn.
func (a *agent) Handle(_ context.Context, _ *jsonrpc2.Conn, m *jsonrpc2.Request) {
	r := &request{
		agent: a, id: m.ID, notification: m.Notif, method: m.Method, params: a.stream.takeParams(),
		answered: make(chan struct{}), aside: make(chan struct{}),
	}
	if r.notification && !isNotification(r.method) {
		a.log.Debug("ignored a notification", zap.String("method", r.method))
		return
	}
	r.ctx, r.cancel = context.WithCancel(a.ctx)
	r.session = unquote(member(r.params, "sessionId"))
	h, inline := route(r.method)
	switch {
	case h == nil:
		h = (*agent).unknownMethod
	case a.client.Load() == nil && r.method != sdk.AgentMethodInitialize:
		h = (*agent).tooEarly
	case inline:
	case a.admit(r, h):
		return
	default:
		h = (*agent).overloaded
	}
	r.serve(h)
	r.cancel()
	if !r.notification {
		a.out.awaitRoom(a.ctx)
	}
}

// admit starts r in its lane, unless too much is waiting.
func (a *agent) admit(r *request, h handler) bool {
	size := len(r.params)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended || a.load.requests >= maxRequests || a.load.bytes+size > maxRequestBytes {
		return false
	}
	a.load = load{a.load.requests + 1, a.load.bytes + size}
	var ahead <-chan struct{}
	if previous := a.lanes[r.session]; previous != nil {
		ahead = previous.aside
	}
	if r.session != "" {
		a.lanes[r.session] = r
	}
	if !r.notification {
		a.running[r.id] = r
	}
	a.requests.Go(func() {
		defer a.retire(r, size)
		if ahead != nil {
			<-ahead
		}
		r.serve(h)
		if !r.notification {
			a.out.awaitRoom(a.ctx) // It counts as load until then, which bounds the answers that wait.
		}
	})
	return true
}

func (a *agent) retire(r *request, size int) {
	r.cancel()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.load = load{a.load.requests - 1, a.load.bytes - size}
	if a.running[r.id] == r {
		delete(a.running, r.id)
	}
}

func (r *request) serve(h handler) {
	defer func() {
		if cause := recover(); cause != nil {
			r.answer(nil, r.agent.panicked(r.method, cause))
		}
	}()
	r.answer(h(r.agent, r))
}

// stepAside lets the session's next message start. A handler calls it before anything that can take long.
func (r *request) stepAside() {
	r.stepping.Do(func() {
		a := r.agent
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.lanes[r.session] == r {
			delete(a.lanes, r.session)
		}
		close(r.aside)
	})
}

// answer queues the response without blocking. Only the first call counts.
func (r *request) answer(result any, err error) {
	r.answering.Do(func() {
		defer close(r.answered)
		defer r.stepAside()
		if err != nil {
			r.agent.log.Debug("refused", zap.String("method", r.method), zap.Error(err))
		}
		if !r.notification {
			r.agent.out.sendJSON(r.response(result, err))
		}
	})
}

// response does not use the library's, which turns a negative id into another number.
func (r *request) response(result any, err error) []byte {
	line := []byte(`{"jsonrpc":"2.0","id":`)
	if r.id.IsString {
		line = appendString(line, r.id.Str)
	} else {
		line = fmt.Append(line, int64(r.id.Num))
	}
	var body []byte
	if err == nil {
		body, err = json.Marshal(result)
	}
	name := "result"
	if err != nil {
		name = "error"
		body, _ = json.Marshal(toRPC(err, r.session)) // Its fields are plain.
	}
	return fmt.Appendf(line, `,%q:%s}`, name, body)
}

func (a *agent) cancelRequest(_ *request, p struct{ RequestID json.RawMessage }) (any, error) {
	id := jsonrpc2.ID{Str: unquote(p.RequestID), IsString: true}
	if number := int64(0); json.Unmarshal(p.RequestID, &number) == nil {
		id = jsonrpc2.ID{Num: uint64(number)}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if target := a.running[id]; target != nil && validID(p.RequestID) {
		target.cancel()
	}
	return empty{}, nil
}

func (a *agent) unknownMethod(r *request) (any, error) {
	return nil, refusal(jsonrpc2.CodeMethodNotFound, "bulkhead has no method %.100q.", r.method)
}

func (a *agent) tooEarly(r *request) (any, error) {
	return nil, refusal(jsonrpc2.CodeInvalidRequest, "Send initialize before %s.", r.method)
}

// overloaded refuses a request that there is no room for, but still lets Stop through.
func (a *agent) overloaded(r *request) (any, error) {
	if r.method == sdk.AgentMethodSessionCancel {
		return a.cancelTurn(r)
	}
	return nil, refusal(jsonrpc2.CodeInvalidRequest, "Too much is waiting: the limit is %d requests or %d MiB. Try again when some are answered.",
		maxRequests, maxRequestBytes>>20)
}
