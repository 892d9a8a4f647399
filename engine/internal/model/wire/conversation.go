package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/schema"
)

const (
	// drainGrace is how long the end of a body is awaited after its last event, to keep the connection.
	drainGrace = 100 * time.Millisecond
	// usageGrace is how long usage is awaited from a server that has finished a reply and leaves its stream open.
	usageGrace = 2 * time.Second
	// loadingPause is how often a server that is loading its model is asked again.
	loadingPause = 250 * time.Millisecond
)

var errStalled = errors.New("the provider fell silent")

type conversation struct {
	client  *Client
	target  *Target
	dialect Dialect
	history history

	// tools were last offered; encodedTools is their wire form, and names maps a changed name back.
	tools        []*model.Tool
	encodedTools []byte
	names        map[string]string
	// cached is how many tokens the provider's cache is likely to hold of the next request.
	cached int
}

// Converse starts a conversation with target in a dialect.
func (c *Client) Converse(target *Target, dialect Dialect) model.Conversation {
	return &conversation{
		client: c, target: target, dialect: dialect,
		history: history{info: &target.Info, dialect: dialect, rules: dialect.Rules(), textResults: target.TextResults},
	}
}

// Step implements model.Conversation.
func (c *conversation) Step(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	for start := time.Now(); ; {
		r := &Reply{emit: emit, tools: req.Tools}
		request := c.prepare(req)
		err := c.send(ctx, c.dialect.Body(request), r)
		fault, isFault := errors.AsType[*Fault](err)
		if isFault && fault.filtered() {
			r.Stop, err = model.StopRefusal, nil
		} else if isFault && len(r.blocks) == 0 {
			again := c.prepareRetry(ctx, fault, start)
			if again {
				continue
			}
		}
		reply := model.Reply{
			Message: model.Message{Role: model.Assistant, Origin: c.target.Info.ID, Parts: r.parts(err != nil, c.names)},
			Usage:   c.usage(ctx, request, r, err != nil),
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return reply, ctx.Err()
		case err != nil:
			return reply, c.target.Explain(err)
		case r.Stop == model.StopEnd && !slices.ContainsFunc(reply.Message.Parts, isContent):
			return reply, &model.Error{Kind: model.Transient, Message: c.target.Info.ID + " sent an empty reply.", BadReply: true}
		}
		reply.Stop = r.Stop
		return reply, nil
	}
}

// prepareRetry does what may get a refused request through, and reports whether to send it again.
func (c *conversation) prepareRetry(ctx context.Context, f *Fault, start time.Time) bool {
	if f.cause() == loading {
		return c.awaitModel(ctx, start)
	}
	return c.repair(f)
}

// awaitModel pauses for a server that is loading its model, and reports whether to ask again. Loading can take longer
// than all retries together, so it waits as long as the stall timeout, as it would for a server that holds the request
// open.
func (c *conversation) awaitModel(ctx context.Context, start time.Time) bool {
	if time.Since(start) > c.target.Stall {
		return false
	}
	select {
	case <-time.After(loadingPause):
		return true
	case <-ctx.Done():
		return false
	}
}

// repair drops an optional feature that the provider has refused, and reports whether it did. Each feature is dropped
// only once, so the retries end.
func (c *conversation) repair(f *Fault) bool {
	cause := f.cause()
	if cause != refusedContent && cause != needsResponses {
		return false
	}
	complaint := strings.ToLower(f.Message + " " + f.param)
	if c.dialect.Adapt(complaint) {
		c.history.encodeAgain()
		return true
	}
	// A signature holds only for the account and the exact history that it was made with.
	aboutReasoning := mentions(complaint, "signature", "thinking", "encrypted", "reasoning", "item was created under")
	if cause != refusedContent || !aboutReasoning {
		return false
	}
	return c.history.forgetReasoning()
}

func (c *conversation) prepare(req model.Request) *Request {
	c.encodeTools(req.Tools)
	info := &c.target.Info
	out := &Request{
		System: req.System, Tools: c.encodedTools, Turns: c.history.update(req.Messages, len(req.Tools) == 0),
		MaxOutput: info.MaxOutput, Limited: !c.target.GuessedOutput || req.MaxOutput > 0,
	}
	if strings.TrimSpace(req.System) == "" {
		out.System = ""
	}
	if slices.Contains(info.Efforts, req.Effort) {
		out.Effort = req.Effort
	}
	if req.MaxOutput > 0 {
		out.MaxOutput = min(out.MaxOutput, req.MaxOutput)
	}
	return out
}

func (c *conversation) encodeTools(tools []*model.Tool) {
	if slices.Equal(tools, c.tools) {
		return
	}
	c.tools, c.encodedTools, c.names = slices.Clone(tools), nil, map[string]string{}
	for i, t := range tools {
		name := toolName(t.Name)
		if name != t.Name {
			c.names[name] = t.Name
		}
		if i > 0 {
			c.encodedTools = append(c.encodedTools, ',')
		}
		fitted := model.Tool{Name: name, Description: t.Description, Schema: schema.Portable(t.Schema)}
		c.encodedTools = append(c.encodedTools, c.dialect.Tool(fitted)...)
	}
}

// send makes one request and reads its reply into r.
func (c *conversation) send(ctx context.Context, body Body, r *Reply) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	watchdog := time.AfterFunc(c.target.Stall, func() { hangUp(errStalled) })
	defer watchdog.Stop()

	url, header := c.dialect.Endpoint()
	header.Set("Accept", "text/event-stream")
	response, err := c.client.do(ctx, c.target, url, header, body)
	if err == nil {
		defer response.Body.Close()
		err = c.read(ctx, &watchedReader{response.Body, watchdog, c.target.Stall}, r)
	}
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

func (c *conversation) read(ctx context.Context, body *watchedReader, r *Reply) error {
	r.opened = true
	handle := c.dialect.Reader(r)
	var failure error
	err := readEvents(ctx, c.client.bodies, body, func(data []byte) error {
		r.events++
		failure = ctx.Err()
		if failure == nil {
			failure = handle(data)
		}
		if r.Stop != "" {
			body.timeout = min(body.timeout, usageGrace)
		}
		if failure == nil && r.Done {
			return errDone
		}
		return failure
	})
	_, notEvents := errors.AsType[*notEventsError](err)
	switch {
	case errors.Is(err, errDone):
		body.watchdog.Reset(drainGrace)
		_, _ = io.CopyN(io.Discard, body.r, 64<<10) // failing only costs the connection
		return nil
	case failure != nil, notEvents, errors.Is(err, errTooLarge):
		return err
	case r.Stop != "":
		// All that can be missing is the usage.
		return nil
	case err != nil:
		return fmt.Errorf("%w: %w", errCut, err)
	}
	return errCut
}

// watchedReader runs a timer only while it waits for data, so that a slow reader is not taken for a silent provider.
type watchedReader struct {
	r        io.Reader
	watchdog *time.Timer
	timeout  time.Duration
}

func (w *watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.timeout)
	defer w.watchdog.Stop()
	return w.r.Read(p)
}
