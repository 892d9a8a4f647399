package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/mcpsession/internal/serial"
	"bulkhead/mcpsession/internal/wire"
)

const (
	// MaxRounds is how often one call is sent, when the server keeps asking for input.
	MaxRounds = 20
	// maxReports is how many progress reports wait for a slow caller. A further
	// one replaces the last.
	maxReports = 64
	// busyPause spaces the rounds in which a server asks for nothing but another try.
	busyPause = 50 * time.Millisecond
)

// Request is a tool call, the reading of a resource or the filling of a prompt.
type Request struct {
	Method    string
	Name, URI string
	Arguments json.RawMessage
	Mirrors   []wire.Mirror
	AsTask    bool // the tool runs only as a task

	// Timeout is how long the server may go without a sign of life.
	Timeout time.Duration
	// Owner is equal for calls whose questions go to one user.
	Owner      int
	Progress   func(Progress)
	Elicit     func(context.Context, Question) (Answer, error)
	ElicitDone func(id string)
}

// Progress is a server's report on a call.
type Progress struct {
	Done, Total float64
	Message     string
}

// Result is the outcome of a call.
type Result struct {
	Raw json.RawMessage
	// Note, if set, is something that the user should know about the call.
	Note string
}

// call is a Request in flight.
type call struct {
	Request
	token   int64
	ctx     context.Context
	reports *serial.Queue[Progress]
	asking  sync.WaitGroup

	mu       sync.Mutex // guards the rest, and orders asking.Add before asking.Wait
	deadline *time.Timer
	paused   int // questions before the user
	over     bool
	note     string
}

// Call performs a request, with whatever rounds of questions the server needs.
// An error that matches wire.ErrUnsent permits sending it again.
func (s *Session) Call(ctx context.Context, r Request) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &call{Request: r, ctx: ctx}
	c.deadline = time.AfterFunc(r.Timeout, func() {
		cancel(fmt.Errorf(`no answer or progress in %v; raise the server's "timeout.execution" if it needs longer`, r.Timeout))
	})
	if r.Progress != nil {
		c.reports = serial.New(r.Progress, func(waiting []Progress, p Progress) []Progress {
			return append(waiting[:min(len(waiting), maxReports-1)], p)
		})
	}
	s.enter(c)
	raw, err := s.converse(c)
	s.leave(c)
	cancel(nil)
	note := c.finish()
	if err != nil && note != "" {
		err = fmt.Errorf("%w. %s", err, note)
	}
	return Result{raw, note}, err
}

func (s *Session) enter(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastToken++
	c.token = s.lastToken
	s.calls[c.token] = c
}

func (s *Session) leave(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, c.token)
	s.forgetAbandoned()
	if c.ctx.Err() != nil {
		s.abandoned[c.Owner] = time.Now()
	}
}

// finish waits for the caller's functions, and lets no more of them start.
func (c *call) finish() (note string) {
	c.mu.Lock()
	c.over, note = true, c.note
	c.deadline.Stop()
	c.mu.Unlock()
	c.asking.Wait()
	if c.reports != nil {
		c.reports.Close()
	}
	return note
}

// extend restarts the timeout, unless the user is being asked.
func (c *call) extend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.over && c.paused == 0 {
		c.deadline.Reset(c.Timeout)
	}
}

// waitOnUser runs f with the timeout suspended, unless the call is over.
func (c *call) waitOnUser(f func()) {
	c.mu.Lock()
	if c.over {
		c.mu.Unlock()
		return
	}
	c.paused++
	c.deadline.Stop()
	c.asking.Add(1)
	c.mu.Unlock()
	defer c.asking.Done()
	f()
	c.mu.Lock()
	c.paused--
	c.mu.Unlock()
	c.extend()
}

func (c *call) remark(note string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note = note
}

func (s *Session) progress(token int64, p Progress) {
	s.mu.Lock()
	c := s.calls[token]
	s.mu.Unlock()
	if c == nil {
		return
	}
	c.extend()
	if c.reports != nil {
		c.reports.Put(p)
	}
}

// converse sends the call until the server has the input that it wants.
func (s *Session) converse(c *call) (json.RawMessage, error) {
	p := params{Name: c.Name, URI: c.URI, Arguments: c.Arguments}
	p.Meta = mcp.Meta{"progressToken": c.token}
	if s.modern() && s.logging {
		p.Meta["io.modelcontextprotocol/logLevel"] = "info"
	}
	if c.AsTask && !s.modern() {
		return s.runTask(c, &p)
	}
	visited := false
	for round := range MaxRounds {
		raw, err := s.request(c.ctx, &exchange{method: c.Method, mirrors: c.Mirrors, call: c}, &p)
		switch {
		case hasCode(err, codeVisitRequired) && !visited:
			if visited = s.visitRequired(c, err); !visited {
				return nil, err
			}
		case err != nil && round > 0:
			return nil, begun(err)
		case s.Mirrors() && hasCode(err, mcp.CodeHeaderMismatch): // elsewhere, the code may mean anything
			return nil, fmt.Errorf("%w: %w", ErrHeaderMismatch, err)
		case err != nil:
			return nil, err
		default:
			if again, err := s.supplyInput(c, raw, &p); !again {
				return raw, err
			}
		}
	}
	return nil, fmt.Errorf("the server asked for more input %d times without answering", MaxRounds)
}

// begun keeps a later step's error from permitting a repeat of the whole call.
func begun(err error) error {
	if errors.Is(err, wire.ErrUnsent) {
		return lost(err.Error())
	}
	return err
}

// supplyInput fills p for another round if the result asks for one.
func (s *Session) supplyInput(c *call, raw json.RawMessage, p *params) (again bool, err error) {
	const inputRequired = "input_required"
	var result struct {
		ResultType    string
		RequestState  *string
		InputRequests map[string]struct {
			Method string
			Params json.RawMessage
		}
	}
	if !s.modern() && !bytes.Contains(raw, []byte(inputRequired)) {
		return false, nil
	}
	unreadable := json.Unmarshal(raw, &result) != nil
	switch kind := result.ResultType; {
	case kind == inputRequired && unreadable:
		return false, errors.New("the server asked for more input in a form that cannot be read")
	case kind == inputRequired:
	case kind == "" || kind == "complete" || !s.modern():
		return false, nil
	default:
		return false, fmt.Errorf("the server's answer is of the unknown kind %.40q", kind)
	}
	p.RequestState, p.InputResponses = result.RequestState, map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(result.InputRequests)) {
		need := result.InputRequests[key]
		if p.InputResponses[key], err = s.answer(c.ctx, need.Method, need.Params, c); err != nil {
			return false, fmt.Errorf("the server's request for input failed: %w", err)
		}
	}
	if len(result.InputRequests) == 0 {
		wire.Sleep(c.ctx, busyPause)
	}
	if c.ctx.Err() != nil {
		return false, context.Cause(c.ctx)
	}
	return true, nil
}

// runTask starts a task of revision 2025-11-25 and waits for its result.
func (s *Session) runTask(c *call, p *params) (json.RawMessage, error) {
	p.Task = &struct{}{}
	raw, err := s.request(c.ctx, &exchange{method: c.Method, call: c}, p)
	var created struct{ Task struct{ TaskID string } }
	if err != nil || json.Unmarshal(raw, &created) != nil || created.Task.TaskID == "" {
		return raw, err // the server may answer at once
	}
	task := &params{TaskID: created.Task.TaskID}
	raw, err = s.request(c.ctx, &exchange{method: "tasks/result", call: c}, task)
	if err != nil && c.ctx.Err() != nil {
		s.spawn(func() {
			ctx, cancel := context.WithTimeout(s.life, postTime)
			defer cancel()
			_, _ = s.request(ctx, &exchange{method: "tasks/cancel"}, task) // the caller has gone
		})
	}
	return raw, begun(err)
}
