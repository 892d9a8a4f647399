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
	size, limit := len(r.params), load{maxRequests, maxRequestBytes}
	if r.method == sdk.AgentMethodSessionCancel || r.method == sdk.AgentMethodSessionClose {
		limit = load{2 * limit.requests, 2 * limit.bytes} // They are how a full queue is emptied.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended || a.load.requests >= limit.requests || a.load.bytes+size > limit.bytes {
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

func (a *agent) overloaded(*request) (any, error) {
	return nil, refusal(jsonrpc2.CodeInvalidRequest, "Too much is waiting: the limit is %d requests or %d MiB. Try again when some are answered.",
		maxRequests, maxRequestBytes>>20)
}
