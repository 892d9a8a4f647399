package anthropic

import (
	"cmp"
	"encoding/json"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
	Block piece           `json:"content_block"`
	Delta piece           `json:"delta"`
	Usage usage           `json:"usage"`
	Error json.RawMessage `json:"error"`
}

// piece is the start of a block, or an addition to one or to the message.
type piece struct {
	Type        string          `json:"type"`
	Text        wire.Piece      `json:"text"`
	Thinking    wire.Piece      `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON wire.Piece      `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type reader struct {
	reply *wire.Reply
	open  map[int]*openBlock
}

type openBlock struct {
	*wire.Block
	signature string
	// preset says that a call's arguments came with its start, as some compatible servers send them. Deltas replace them.
	preset bool
}

func (d *dialect) Reader(reply *wire.Reply) func([]byte) error {
	return (&reader{reply: reply, open: map[int]*openBlock{}}).event
}

func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" {
		return nil
	}
	var e event
	if err := wire.Decode(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.ParseFault(data)
	}
	switch e.Type {
	case "message_start":
		r.count(e.Message.Usage)
	case "content_block_start":
		r.start(e.Index, &e.Block)
	case "content_block_delta":
		if b := r.open[e.Index]; b != nil {
			b.add(&e.Delta)
		}
	case "message_delta":
		r.count(e.Usage)
		switch e.Delta.StopReason {
		case "":
		case "max_tokens", "model_context_window_exceeded":
			r.reply.Stop = model.StopLength
		case "refusal":
			r.reply.Stop = model.StopRefusal
		default:
			r.reply.Stop = model.StopEnd
		}
	case "message_stop":
		r.reply.Stop, r.reply.Done = cmp.Or(r.reply.Stop, model.StopEnd), true
	}
	return nil
}

// count updates the usage. An event has running totals, and may leave any of them out.
func (r *reader) count(u usage) {
	was := r.reply.Usage
	r.reply.Usage = model.Usage{
		Input: cmp.Or(u.Input, was.Input), Output: cmp.Or(u.Output, was.Output),
		CacheRead: cmp.Or(u.CacheRead, was.CacheRead), CacheWrite: cmp.Or(u.CacheWrite, was.CacheWrite),
	}
}

func (r *reader) start(index int, p *piece) {
	b := &openBlock{}
	switch p.Type {
	case "text":
		b.Block = r.reply.Open(model.KindText)
	case "thinking":
		b.Block = r.reply.Open(model.KindReasoning)
	case "redacted_thinking":
		b.Block = r.reply.Open(model.KindReasoning)
		b.Opaque = wire.Encode(opaque{Redacted: p.Data})
	case "tool_use":
		b.Block = r.reply.Open(model.KindCall)
		b.ID, b.Name, b.Index = p.ID, p.Name, &index
		b.preset = len(p.Input) > len("{}")
		if b.preset {
			b.Write(string(p.Input))
		}
	default:
		// Blocks of tools that the provider runs itself are not ours to answer.
		delete(r.open, index)
		return
	}
	r.open[index] = b
	b.add(p)
}

func (b *openBlock) add(p *piece) {
	if b.preset && p.PartialJSON != "" {
		b.preset = false
		b.Reset()
	}
	b.Write(string(p.Text + p.Thinking + p.PartialJSON))
	if p.Signature != "" {
		b.signature += p.Signature
		b.Opaque = wire.Encode(opaque{Signature: b.signature})
	}
}
