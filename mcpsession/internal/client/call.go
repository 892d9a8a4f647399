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
	// busyPause is the wait before the next round, if the server has asked for no input.
	busyPause = 50 * time.Millisecond
)

// The methods of a Request.
const (
	CallTool     = "tools/call"
	ReadResource = "resources/read"
	GetPrompt    = "prompts/get"
)

// Request is a tool call, the reading of a resource or the filling of a prompt.
type Request struct {
	Method          string
	Name, URI       string
	Arguments       json.RawMessage // of a tool
	PromptArguments map[string]string
	Mirrors         []wire.Mirror
	AsTask          bool // the tool runs only as a task

	// Timeout is how long the server may go without an answer or a progress report.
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
	paused   int // how many questions the user is being asked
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
	s.addCall(c)
	raw, err := s.runRounds(c)
	s.removeCall(c)
	cancel(nil)
	note := c.finish()
	if err != nil && note != "" {
		err = fmt.Errorf("%w. %s", err, note)
	}
	return Result{raw, note}, err
}

func (s *Session) addCall(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastToken++
	c.token = s.lastToken
	s.calls[c.token] = c
}

func (s *Session) removeCall(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, c.token)
	s.forgetAbandoned()
	if c.ctx.Err() != nil {
		s.abandoned[c.Owner] = time.Now()
	}
}

// finish waits for the caller's callbacks that are running, and lets no more start.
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

// resetTimeout restarts the timeout, unless the user is being asked.
func (c *call) resetTimeout() {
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
	c.resetTimeout()
}

func (c *call) setNote(note string) {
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
	c.resetTimeout()
	if c.reports != nil {
		c.reports.Put(p)
	}
}

// sendCall sends one round of a call.
func (s *Session) sendCall(c *call, extra extraParams) (json.RawMessage, error) {
	meta := mcp.Meta{"progressToken": c.token}
	if s.modern() && s.logging {
		meta["io.modelcontextprotocol/logLevel"] = "info"
	}
	ex := &exchange{call: c, extra: extra}
	if s.Mirrors() {
		ex.header = wire.MirrorHeaders(c.Mirrors, c.Arguments)
	}
	switch c.Method {
	case ReadResource:
		return request(c.ctx, s, ex, s.sdk.ReadResource, &mcp.ReadResourceParams{Meta: meta, URI: c.URI})
	case GetPrompt:
		if len(c.PromptArguments) == 0 {
			ex.extra.Arguments = &struct{}{}
		}
		return request(c.ctx, s, ex, s.sdk.GetPrompt, &mcp.GetPromptParams{Meta: meta, Name: c.Name, Arguments: c.PromptArguments})
	default:
		return request(c.ctx, s, ex, s.sdk.CallTool, &mcp.CallToolParams{Meta: meta, Name: c.Name, Arguments: c.Arguments})
	}
}

// runRounds sends the call again and again, until the server has the input that it wants.
func (s *Session) runRounds(c *call) (json.RawMessage, error) {
	if c.AsTask && !s.modern() {
		return s.runTask(c)
	}
	var input extraParams
	visited := false
	for round := range MaxRounds {
		raw, err := s.sendCall(c, input)
		switch {
		case hasCode(err, codeVisitRequired) && !visited:
			visited = s.visitRequired(c, err)
			if !visited {
				return nil, err
			}
		case err != nil && round > 0:
			return nil, notRepeatable(err)
		case s.Mirrors() && hasCode(err, mcp.CodeHeaderMismatch): // elsewhere, the code may mean anything
			return nil, fmt.Errorf("%w: %w", ErrHeaderMismatch, err)
		case err != nil:
			return nil, err
		default:
			again, err := s.supplyInput(c, raw, &input)
			if !again {
				return raw, err
			}
		}
	}
	return nil, fmt.Errorf("the server asked for more input %d times without answering", MaxRounds)
}

// notRepeatable is for the error of a call's second or later request. Even if that request was unsent, the server has
// acted on the first.
func notRepeatable(err error) error {
	if errors.Is(err, wire.ErrUnsent) {
		return lostError(err.Error())
	}
	return err
}

// supplyInput sets input for another round if the result asks for one.
func (s *Session) supplyInput(c *call, raw json.RawMessage, input *extraParams) (again bool, err error) {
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
	err = json.Unmarshal(raw, &result)
	kind := result.ResultType
	switch {
	case kind == inputRequired && err != nil:
		return false, errors.New("the server asked for more input in a form that cannot be read")
	case kind == inputRequired:
	case kind == "" || kind == "complete" || !s.modern():
		return false, nil
	default:
		return false, fmt.Errorf("the server's answer is of the unknown kind %.40q", kind)
	}
	responses := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(result.InputRequests)) {
		need := result.InputRequests[key]
		responses[key], err = s.answer(c.ctx, need.Method, need.Params, c)
		if err != nil {
			return false, fmt.Errorf("the server's request for input failed: %w", err)
		}
	}
	*input = extraParams{RequestState: result.RequestState}
	if len(responses) > 0 {
		input.InputResponses = &responses
	}
	if len(result.InputRequests) == 0 {
		_ = wire.Sleep(c.ctx, busyPause) // checked below
	}
	if c.ctx.Err() != nil {
		return false, context.Cause(c.ctx)
	}
	return true, nil
}
