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
	reply  *wire.Reply
	blocks *wire.Unnumbered
}

// Reader implements wire.Dialect.
func (d *Dialect) Reader(reply *wire.Reply) func([]byte) error {
	return (&reader{reply: reply, blocks: wire.NewUnnumbered(reply)}).event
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
		r.blocks.Write(true, string(c.Message.Thinking))
		r.blocks.Thought.Opaque = json.RawMessage(ownThought)
	}
	// The content starts with thoughts in tags if Ollama does not know that the model's template has thinking.
	r.blocks.Add(string(c.Message.Content))
	// A call arrives in one piece.
	for _, call := range c.Message.ToolCalls {
		b := r.reply.Open(model.KindCall)
		b.ID, b.Name, b.Index, b.Whole = call.ID, call.Function.Name, &call.Function.Index, true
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
