package openaichat

import (
	"cmp"
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type chunk struct {
	// An array spares an allocation for every chunk. A chunk with no choice has an empty one.
	Choices [1]struct {
		Delta delta `json:"delta"`
		// Message is how a server that cannot stream answers.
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
	Refusal          string          `json:"refusal"`
	ReasoningContent string          `json:"reasoning_content"`
	Reasoning        string          `json:"reasoning"`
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
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     int    `json:"index"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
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
	speech  *wire.Speech
	field   string
	details []detail
	calls   []openCall
	refused bool
}

type openCall struct {
	*wire.Block
	index *int
}

func (d *dialect) Reader(reply *wire.Reply) func([]byte) error {
	r := &reader{reply: reply, speech: wire.NewSpeech(reply)}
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
	if wire.Present(c.Error) || c.Object == "error" {
		return wire.ParseFault(data)
	}
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil && u.Prompt+u.Completion > 0 {
		read, written := max(u.Details.Cached, u.CacheHit), u.Details.CacheWrite
		// xAI leaves reasoning out of the completion, but not out of the total.
		output := max(u.Completion, u.Total-u.Prompt)
		r.reply.Usage = model.Usage{Input: max(u.Prompt-read-written, 0), Output: output, CacheRead: read, CacheWrite: written}
	}
	choice := &c.Choices[0]
	if wire.Present(choice.Error) {
		return wire.ParseFault(choice.Error)
	}
	if choice.Message != nil && r.speech.Text == nil && len(r.calls) == 0 {
		choice.Delta = *choice.Message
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

// finish trusts only the reasons that the reply itself cannot show: servers mix up "stop" and "tool_calls".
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
	r.speech.Write(true, thought)
	for _, piece := range d.ReasoningDetails {
		if r.detail(piece); thought == "" {
			r.speech.Write(true, piece.Text+piece.Summary)
		}
	}
	r.content(d.Content)
	if d.Refusal != "" {
		r.refused = true
		r.speech.Write(false, d.Refusal)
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
		r.speech.Add(wire.Unquote(raw))
		return
	}
	var pieces []struct {
		Text     string `json:"text"`
		Thinking []struct {
			Text string `json:"text"`
		} `json:"thinking"`
	}
	_ = wire.Decode(raw, &pieces) // the event was valid JSON, and other shapes hold no text
	for _, piece := range pieces {
		for _, thought := range piece.Thinking {
			r.speech.Write(true, thought.Text)
		}
		r.speech.Add(piece.Text)
	}
}

// detail joins the pieces of one signed thought, which must go back whole.
func (r *reader) detail(piece detail) {
	r.speech.Think()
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
	b := r.continued(d, args)
	if b == nil {
		b = r.reply.Open(model.KindCall)
		r.calls = append(r.calls, openCall{b, d.Index})
	}
	b.ID, b.Name = cmp.Or(b.ID, d.ID), cmp.Or(b.Name, d.Function.Name)
	if wire.Present(d.ExtraContent) {
		b.Opaque = wire.Encode(opaque{Extra: d.ExtraContent})
	}
	if b.Text() == "{}" && strings.TrimSpace(args) != "" {
		// That was a placeholder.
		b.Reset()
	}
	b.Write(args)
}

// continued returns the call that d adds to, or nil if it starts one. Servers leave out the index or the id, give
// every call the same, or repeat the name with every piece, so no one of them decides.
func (r *reader) continued(d *callDelta, args string) *wire.Block {
	var found *wire.Block
	for _, c := range r.calls {
		switch {
		case d.Index != nil && (c.index == nil || *c.index != *d.Index):
		case d.ID != "" && c.ID != "" && c.ID != d.ID && (d.Function.Name != "" || d.Index == nil):
		default:
			found = c.Block
		}
	}
	name := d.Function.Name
	switch {
	case found == nil && name == "" && d.ID == "" && len(r.calls) > 0:
		return r.calls[len(r.calls)-1].Block
	case found == nil || name == "" || found.Name == "":
		return found
	case name != found.Name:
		return nil
	}
	// The same name again: a new call only if the earlier one is complete. One that stays empty is a closing piece.
	if sofar := strings.TrimSpace(found.Text()); strings.HasSuffix(sofar, "}") && json.Valid([]byte(sofar)) && (args != "" || d.Index == nil) {
		return nil
	}
	return found
}

func (r *reader) end() {
	if r.speech.Thought != nil && (r.field != "" || len(r.details) > 0) {
		r.speech.Thought.Opaque = wire.Encode(opaque{Field: r.field, Details: r.details})
	}
}
