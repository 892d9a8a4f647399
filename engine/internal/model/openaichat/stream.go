package openaichat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type chunk struct {
	// An array spares an allocation for every chunk. A chunk with no choice has an empty one.
	Choices [1]struct {
		Delta delta `json:"delta"`
		// Message is how a server that cannot stream answers. Some gateways close a stream with it too.
		Message      *delta          `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
	Groq  struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

type delta struct {
	Content          json.RawMessage `json:"content"`
	Refusal          wire.Piece      `json:"refusal"`
	ReasoningContent wire.Piece      `json:"reasoning_content"`
	Reasoning        wire.Piece      `json:"reasoning"`
	ReasoningDetails []detail        `json:"reasoning_details"`
	ToolCalls        []callDelta     `json:"tool_calls"`
}

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// detail is a piece of reasoning as OpenRouter passes it on, with the signature of the provider behind it.
type detail struct {
	Type      string     `json:"type"`
	ID        string     `json:"id,omitempty"`
	Format    string     `json:"format,omitempty"`
	Index     int        `json:"index"`
	Text      wire.Piece `json:"text,omitempty"`
	Summary   wire.Piece `json:"summary,omitempty"`
	Data      string     `json:"data,omitempty"`
	Signature string     `json:"signature,omitempty"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	CacheHit   int `json:"prompt_cache_hit_tokens"`
	Details    struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

type reader struct {
	reply   *wire.Reply
	blocks  *wire.Unnumbered
	field   string
	details []detail
	calls   []*wire.Block
	// listed are the calls of the latest whole message.
	listed  []callDelta
	refused bool
}

func (d *dialect) Reader(reply *wire.Reply) func([]byte) error {
	r := &reader{reply: reply, blocks: wire.NewUnnumbered(reply)}
	reply.AtEnd(r.end)
	return r.event
}

func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" {
		r.reply.Done = true
		r.finish("")
		return nil
	}
	var c chunk
	if err := wire.Decode(data, &c); err != nil {
		return err
	}
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil && u.Prompt+u.Completion > 0 {
		read, written := max(u.Details.Cached, u.CacheHit), u.Details.CacheWrite
		// xAI leaves reasoning out of the completion, but not out of the total.
		output := max(u.Completion, u.Total-u.Prompt)
		r.reply.Usage = model.Usage{Input: max(u.Prompt-read-written, 0), Output: output, CacheRead: read, CacheWrite: written}
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return wire.ParseFault(data)
	}
	choice := &c.Choices[0]
	if wire.Present(choice.Error) {
		return wire.ParseFault(choice.Error)
	}
	if choice.Message != nil {
		r.message(choice.Message, &choice.Delta)
	}
	r.delta(&choice.Delta)
	switch reason := choice.FinishReason; reason {
	case "":
	case "error", "network_error", "insufficient_system_resource":
		return &wire.Fault{Message: "the reply ended with " + reason}
	default:
		r.finish(reason)
	}
	return nil
}

// message puts a whole message's text in the place of d if nothing was streamed, and keeps its calls for the end.
func (r *reader) message(message, d *delta) {
	streamed := r.blocks.Text != nil || len(r.calls) > 0 || len(r.listed) > 0
	if len(message.ToolCalls) > 0 {
		r.listed = message.ToolCalls
	}
	if !streamed {
		message.ToolCalls = d.ToolCalls
		*d = *message
	}
}

// finish uses the finish reason only for what the reply's parts cannot show, such as a cut-off. Servers mix up "stop" and
// "tool_calls".
func (r *reader) finish(reason string) {
	switch {
	case r.refused || reason == "content_filter" || reason == "refusal":
		r.reply.Stop = model.StopRefusal
	case reason == "length" || reason == "max_tokens" || reason == "model_length":
		r.reply.Stop = model.StopLength
	case r.reply.Stop == "":
		r.reply.Stop = model.StopEnd
	}
}

func (r *reader) delta(d *delta) {
	if d.ReasoningContent != "" {
		r.field = "reasoning_content"
	} else if d.Reasoning != "" {
		r.field = "reasoning"
	}
	thought := cmp.Or(d.ReasoningContent, d.Reasoning)
	r.blocks.Write(true, string(thought))
	for _, piece := range d.ReasoningDetails {
		r.detail(piece)
		if thought == "" {
			r.blocks.Write(true, string(piece.Text+piece.Summary))
		}
	}
	r.content(d.Content)
	if d.Refusal != "" {
		r.refused = true
		r.blocks.Write(false, string(d.Refusal))
	}
	for i := range d.ToolCalls {
		r.call(&d.ToolCalls[i])
	}
}

// content takes a string, or the list of text and thinking that Mistral sends.
func (r *reader) content(raw json.RawMessage) {
	if !wire.Present(raw) {
		return
	}
	if raw[0] == '"' {
		r.blocks.Add(wire.Unquote(raw))
		return
	}
	var pieces []struct {
		Text     wire.Piece `json:"text"`
		Thinking []struct {
			Text wire.Piece `json:"text"`
		} `json:"thinking"`
	}
	_ = wire.Decode(raw, &pieces) // the event was valid JSON, and other shapes hold no text
	for _, piece := range pieces {
		for _, thought := range piece.Thinking {
			r.blocks.Write(true, string(thought.Text))
		}
		r.blocks.Add(string(piece.Text))
	}
}

// detail joins the pieces of one signed thought, which must go back whole.
func (r *reader) detail(piece detail) {
	r.blocks.Think()
	if n := len(r.details); n > 0 {
		last := &r.details[n-1]
		if last.Type == piece.Type && last.Index == piece.Index && last.Data == "" && last.Signature == "" {
			last.Text, last.Summary = last.Text+piece.Text, last.Summary+piece.Summary
			last.ID, last.Format = cmp.Or(last.ID, piece.ID), cmp.Or(last.Format, piece.Format)
			last.Data, last.Signature = piece.Data, piece.Signature
			return
		}
	}
	r.details = append(r.details, piece)
}

func (r *reader) call(d *callDelta) {
	args := wire.Unquote(d.Function.Arguments)
	b, name := r.continued(d, args)
	if b == nil {
		b, name = r.reply.Open(model.KindCall), d.Function.Name
		b.Index = d.Index
		r.calls = append(r.calls, b)
	}
	b.ID, b.Name = cmp.Or(b.ID, d.ID), name
	d.keepExtra(b)
	if b.Text() == "{}" && strings.TrimSpace(args) != "" {
		// That was a placeholder.
		b.Reset()
	}
	b.Write(args)
}

func (d *callDelta) keepExtra(b *wire.Block) {
	if wire.Present(d.ExtraContent) {
		b.Opaque = wire.Encode(opaque{Extra: d.ExtraContent})
	}
}

// continued returns the call that d adds to and the name that it then has, or nil if d starts a call.
func (r *reader) continued(d *callDelta, args string) (*wire.Block, string) {
	b, name := r.addressed(d, args), d.Function.Name
	switch {
	case b == nil:
		return nil, ""
	case name == "" || b.Name == "":
		return b, b.Name + name
	case name == b.Name:
		// This starts a new call only if the earlier one is complete. If the piece stays empty, it was just the end of
		// the earlier one.
		if (args != "" || d.Index == nil) && b.Complete() {
			return nil, ""
		}
		return b, name
	}
	joined, ok := r.reply.JoinName(b.Name, name)
	if !ok || b.Complete() {
		return nil, ""
	}
	return b, joined
}

// addressed returns the latest call that d's index and id allow it to belong to, or nil. It looks at both, because
// servers may leave either out, give every call the same one, or change it with every piece.
func (r *reader) addressed(d *callDelta, args string) *wire.Block {
	named := d.Function.Name != ""
	for _, b := range slices.Backward(r.calls) {
		otherIndex := d.Index != nil && (b.Index == nil || *b.Index != *d.Index)
		otherID := d.ID != "" && b.ID != "" && b.ID != d.ID && (named || d.Index == nil)
		if !otherIndex && !otherID {
			return b
		}
	}
	for _, b := range slices.Backward(r.calls) {
		if !named && (d.ID == "" || d.ID == b.ID && args != "") {
			return b
		}
	}
	return nil
}

func (r *reader) end() {
	for i, d := range r.listed {
		if b := r.reply.Restate(i, d.ID, d.Function.Name, wire.Unquote(d.Function.Arguments)); b != nil {
			d.keepExtra(b)
		}
	}
	for i := range r.details {
		d := &r.details[i]
		d.Text, d.Summary = d.Text.Whole(), d.Summary.Whole()
	}
	if r.blocks.Thought != nil && (r.field != "" || len(r.details) > 0) {
		r.blocks.Thought.Opaque = wire.Encode(opaque{Field: r.field, Details: r.details})
	}
}
