package client

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxServerRequests is how many of a server's requests are worked on at once. Further
// ones are dropped, which is all that can be done with a server that floods us
// and does not read the answers.
const maxServerRequests = 64

// sink is the session as its transport sees it.
type sink struct{ s *Session }

func (k sink) Receive(msg jsonrpc.Message) { k.s.receive(msg, nil) }
func (k sink) Text(line []byte)            { k.s.config.Output.add(line) }
func (k sink) Broken(err error)            { k.s.end(err) }

// Dropped fails every request in flight, as it cannot be known whose answer it was.
func (k sink) Dropped(err error) {
	var ids []jsonrpc.ID
	k.s.mu.Lock()
	for id := range k.s.exchanges {
		ids = append(ids, id)
	}
	k.s.mu.Unlock()
	for _, id := range ids {
		k.s.complete(id, nil, err)
	}
}

// receive handles a message. origin is the call on whose own stream it came, if any.
func (s *Session) receive(msg jsonrpc.Message, origin *call) {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		if msg.Error == nil && msg.Result == nil {
			msg.Error = errors.New("the server's answer has neither a result nor an error")
		}
		if msg.Error != nil {
			msg.Result = nil
		}
		s.complete(msg.ID, msg.Result, refusal(msg.Error))
	case *jsonrpc.Request:
		switch {
		case s.life.Err() != nil: // a replaced connection has nothing more to say
		case msg.IsCall():
			s.serve(msg, origin)
		default:
			s.handleNotification(msg)
		}
	}
}

// handleNotification finishes before any later message is read.
func (s *Session) handleNotification(req *jsonrpc.Request) {
	var p struct {
		ProgressToken   json.RawMessage
		Progress, Total float64
		Message         string
		Level           string
		Data            json.RawMessage
		ElicitationID   string
		RequestID       any
		Notifications   filter
	}
	_ = json.Unmarshal(req.Params, &p) // what did decode is still of use
	switch strings.TrimPrefix(req.Method, "notifications/") {
	case "tools/list_changed":
		s.config.Stale(Tools)
	case "prompts/list_changed":
		s.config.Stale(Prompts)
	case "resources/list_changed":
		s.config.Stale(Resources)
	case "message":
		s.config.Output.log(p.Level, p.Data)
	case "progress":
		token, _ := strconv.ParseInt(strings.Trim(string(p.ProgressToken), `"`), 10, 64) // 0 is no call's
		s.progress(token, Progress{Done: p.Progress, Total: p.Total, Message: p.Message})
	case "elicitation/complete":
		s.visited(p.ElicitationID)
	case "cancelled":
		if id, err := jsonrpc.MakeID(p.RequestID); err == nil {
			s.cancelServerRequest(id)
			s.unsubscribed(id)
		}
	case "subscriptions/acknowledged":
		s.confirm(p.Notifications)
	}
}

// serve answers a server's request on a goroutine of its own.
func (s *Session) serve(req *jsonrpc.Request, origin *call) {
	s.mu.Lock()
	if len(s.serverRequests) >= maxServerRequests || s.serverRequests[req.ID] != nil {
		s.mu.Unlock()
		return
	}
	ctx, cancel := context.WithCancel(s.life)
	s.serverRequests[req.ID] = cancel
	s.mu.Unlock()
	if origin == nil && req.Method == methodElicit {
		origin = s.guessCall() // now, while the calls in flight are still the same
	}
	s.spawn(func() {
		result, err := s.answer(ctx, req.Method, req.Params, origin)
		if ctx.Err() == nil {
			s.sendOneWay(&jsonrpc.Response{ID: req.ID, Result: result, Error: err})
		}
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.serverRequests, req.ID)
	})
}

// cancelServerRequest stops work on a request that the server has cancelled.
func (s *Session) cancelServerRequest(id jsonrpc.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.serverRequests[id]; cancel != nil {
		cancel()
	}
}

// answer serves a request, whether it came as a message or inside a result.
func (s *Session) answer(ctx context.Context, method string, p json.RawMessage, c *call) (json.RawMessage, error) {
	switch method {
	case "ping":
		return json.RawMessage("{}"), nil
	case "roots/list":
		return listRoots(s.config.Roots())
	case methodElicit:
		return s.elicit(ctx, p, c)
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client does not support " + method}
}
