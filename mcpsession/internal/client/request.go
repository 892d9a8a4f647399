package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/internal/wellformed"
	"bulkhead/mcpsession/internal/wire"
)

// exchange is one request and its outcome. It reaches the bridge in the context that is given to the SDK.
type exchange struct {
	call    *call // nil unless it is made for a caller
	extra   extraParams
	header  http.Header
	opening bool // the SDK made the request itself, to open the session, and reads its result

	// Guarded by Session.mu.
	id     jsonrpc.ID
	method string
	result json.RawMessage
	err    error
}

type exchangeKey struct{}

func withExchange(ctx context.Context, ex *exchange) context.Context {
	return context.WithValue(ctx, exchangeKey{}, ex)
}

// exchangeOf returns nil if ctx has none.
func exchangeOf(ctx context.Context) *exchange {
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	return ex
}

// extraParams is the parameters that the SDK's types do not have, or leave out when they are empty.
type extraParams struct {
	Task           *struct{}                   `json:"task,omitempty"`
	Cursor         *string                     `json:"cursor,omitempty"`
	Arguments      *struct{}                   `json:"arguments,omitempty"`
	RequestState   *string                     `json:"requestState,omitempty"`
	InputResponses *map[string]json.RawMessage `json:"inputResponses,omitempty"`
}

// addTo returns params, which is an object, with the extra parameters that are set.
func (e extraParams) addTo(params json.RawMessage) (json.RawMessage, error) {
	if e == (extraParams{}) {
		return params, nil
	}
	extra, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(params, &members), json.Unmarshal(extra, &members)); err != nil {
		return nil, err
	}
	var merged bytes.Buffer
	err = wellformed.Encode(&merged, members)
	return merged.Bytes(), err
}

// request calls a method of the SDK's session. It returns the result as the server wrote it, but for what is not Unicode.
func request[P, R any](ctx context.Context, s *Session, ex *exchange, method func(context.Context, P) (R, error), params P) (json.RawMessage, error) {
	_, err := method(withExchange(ctx, ex), params)
	return s.outcome(ctx, ex, err)
}

// outcome ends an exchange once the SDK has returned sdkErr. It prefers what the bridge recorded, which is more exact.
func (s *Session) outcome(ctx context.Context, ex *exchange, sdkErr error) (json.RawMessage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.exchanges, ex.id)
	switch {
	case sdkErr == nil || !ex.opening && ex.result != nil:
		return ex.result, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.life.Err() != nil && (!ex.id.IsValid() || errors.Is(ex.err, wire.ErrUnsent)):
		return nil, wire.Unsent(s.Err())
	case ex.err != nil:
		return nil, ex.err
	case s.life.Err() != nil:
		// Not wrapped: the session may have ended because another request was unsent, but this one was sent.
		return nil, lostError(s.Err().Error())
	}
	return nil, sdkErr
}

// ErrLost matches the error of a request that was in flight when its session
// ended. Nobody knows whether the server acted on it.
var ErrLost = errors.New("the connection ended during the request")

type lostError string

func (l lostError) Error() string      { return string(l) }
func (lostError) Is(target error) bool { return target == ErrLost }

// errResultKept ends the SDK's wait for a result that is not for it to decode. No caller sees it.
var errResultKept = errors.New("the result is kept as the server wrote it")

// complete records the response to a request and wakes the SDK, if it still waits for that request.
func (s *Session) complete(id jsonrpc.ID, result json.RawMessage, err error) {
	s.mu.Lock()
	ex := s.exchanges[id]
	if ex != nil {
		delete(s.exchanges, id)
		ex.result, ex.err = result, err
	}
	s.mu.Unlock()
	if ex == nil {
		return
	}
	response := &jsonrpc.Response{ID: id, Result: result, Error: err}
	if err == nil && !ex.opening {
		response.Result, response.Error = nil, errResultKept
	}
	select {
	case s.responses <- response:
	case <-s.life.Done():
	}
}
