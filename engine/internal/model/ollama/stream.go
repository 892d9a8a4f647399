package ollama

import (
	"encoding/json"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

// ownThought marks reasoning that goes back to the model. It is what openaichat stores for Ollama's, so a session can
// move between the two.
const ownThought = `{"field":"reasoning"}`

type chunk struct {
	Message    message         `json:"message"`
	Done       bool            `json:"done"`
	DoneReason string          `json:"done_reason"`
	Input      int             `json:"prompt_eval_count"`
	Output     int             `json:"eval_count"`
	Error      json.RawMessage `json:"error"`
}

type reader struct {
	reply         *wire.Reply
	text, thought *wire.Block
	// tags finds the thoughts of a model whose template Ollama does not know for one that thinks.
	tags wire.ThinkTags
}

// Reader implements wire.Dialect.
func (d *Dialect) Reader(reply *wire.Reply) func([]byte) error {
	r := &reader{reply: reply}
	r.tags.Write = r.write
	reply.AtEnd(r.tags.Flush)
	return r.event
}

func (r *reader) event(data []byte) error {
	var c chunk
	if err := wire.Decode(data, &c); err != nil {
		return err
	}
	if wire.Present(c.Error) {
		return wire.ParseFault(data)
	}
	if c.Message.Thinking != "" {
		r.write(true, c.Message.Thinking)
		r.thought.Opaque = json.RawMessage(ownThought)
	}
	r.tags.Add(c.Message.Content)
	// A call arrives in one piece.
	for _, call := range c.Message.ToolCalls {
		b := r.reply.Open(model.KindCall)
		b.ID, b.Name, b.Whole = call.ID, call.Function.Name, true
		b.Write(string(call.Function.Arguments))
	}
	if c.Done {
		r.reply.Stop, r.reply.Done, r.reply.Usage = model.StopEnd, true, model.Usage{Input: c.Input, Output: c.Output}
		if c.DoneReason == "length" {
			r.reply.Stop = model.StopLength
		}
	}
	return nil
}

func (r *reader) write(thought bool, text string) {
	switch {
	case text == "":
	case thought:
		if r.thought == nil {
			r.thought = r.reply.Lead(model.KindReasoning)
		}
		r.thought.Write(text)
	default:
		if r.text == nil {
			r.text = r.reply.Open(model.KindText)
		}
		r.text.Write(text)
	}
}
