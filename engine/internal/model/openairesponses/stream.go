package openairesponses

import (
	"cmp"
	"encoding/json"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
)

type event struct {
	Type         string          `json:"type"`
	OutputIndex  *int            `json:"output_index"`
	ItemID       string          `json:"item_id"`
	SummaryIndex int             `json:"summary_index"`
	Delta        wire.Piece      `json:"delta"`
	Item         *outputItem     `json:"item"`
	Response     *response       `json:"response"`
	Error        json.RawMessage `json:"error"`
}

// place tells the items of a reply apart: by index or, since llama.cpp gives none and ends all its items together, by id.
type place struct {
	index int
	id    string
}

func (e *event) place() place {
	switch {
	case e.OutputIndex != nil:
		return place{index: *e.OutputIndex}
	case e.Item != nil:
		return place{id: cmp.Or(e.Item.ID, e.Item.CallID)}
	}
	return place{id: e.ItemID}
}

type response struct {
	Output     []outputItem    `json:"output"`
	Error      json.RawMessage `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached     int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

type outputItem struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Status    string          `json:"status"`
	Phase     string          `json:"phase"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Encrypted string          `json:"encrypted_content"`
	Summary   []outputText    `json:"summary"`
	Content   []outputText    `json:"content"`
}

type outputText struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

type reader struct {
	reply *wire.Reply
	open  map[place]*wire.Block
	// summary is the index of the paragraph of reasoning being written.
	summary int
	// reasoned says that the reply has reasoning which goes back, so that the ids of what follows must too.
	reasoned, refused bool
}

func (d *dialect) Reader(reply *wire.Reply) func([]byte) error {
	return (&reader{reply: reply, open: map[place]*wire.Block{}}).event
}

func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" {
		return nil
	}
	var e event
	if err := wire.Decode(data, &e); err != nil {
		return err
	}
	if e.Response != nil {
		r.count(e.Response)
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.ParseFault(data)
	}
	switch strings.TrimPrefix(e.Type, "response.") {
	case "output_text.delta":
		r.block(e.place(), model.KindText).Write(string(e.Delta))
	case "refusal.delta":
		r.refused = true
		r.block(e.place(), model.KindText).Write(string(e.Delta))
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		b := r.block(e.place(), model.KindReasoning)
		if e.SummaryIndex != r.summary && b.Text() != "" {
			b.Write("\n\n")
		}
		r.summary = e.SummaryIndex
		b.Write(string(e.Delta))
	case "function_call_arguments.delta":
		r.block(e.place(), model.KindCall).Write(string(e.Delta))
	case "output_item.added":
		// Some compatible servers give every item the same index.
		delete(r.open, e.place())
		r.item(e.place(), e.Item, false)
	case "output_item.done":
		r.item(e.place(), e.Item, true)
	case "completed", "incomplete", "done":
		r.finish(cmp.Or(e.Response, &response{}))
	case "failed":
		if e.Response == nil || !wire.Present(e.Response.Error) {
			return &wire.Fault{Message: "the response failed"}
		}
		return wire.ParseFault(e.Response.Error)
	}
	return nil
}

func (r *reader) block(at place, kind model.Kind) *wire.Block {
	if b := r.open[at]; b == nil || b.Kind() != kind {
		r.open[at] = r.reply.Open(kind)
	}
	return r.open[at]
}

// item reads a finished item: the fields that deltas do not carry, and its text if no deltas came.
func (r *reader) item(at place, item *outputItem, done bool) {
	if item == nil {
		return
	}
	kind := model.KindText
	switch item.Type {
	case "function_call":
		kind = model.KindCall
	case "reasoning":
		kind = model.KindReasoning
	case "message":
	default:
		return
	}
	b := r.block(at, kind)
	b.ID, b.Name = cmp.Or(item.CallID, b.ID), cmp.Or(item.Name, b.Name)
	if at.id == "" {
		b.Index = &at.index
	}
	if !done {
		return
	}
	if args := wire.Unquote(item.Arguments); kind == model.KindCall && args != "" {
		b.Reset()
		b.Write(args)
	} else if b.Text() == "" {
		b.Write(r.text(item))
	}
	b.Whole = item.Status != "incomplete"
	kept := opaque{Encrypted: item.Encrypted, Phase: item.Phase}
	if kind == model.KindReasoning {
		r.reasoned = item.Encrypted != ""
	}
	if r.reasoned {
		kept.Item = item.ID
	}
	if kept != (opaque{}) {
		b.Opaque = wire.Encode(kept)
	}
}

func (r *reader) text(item *outputItem) string {
	var texts []string
	for _, t := range append(item.Summary, item.Content...) {
		texts = append(texts, t.Text+t.Refusal)
		r.refused = r.refused || t.Refusal != ""
	}
	return strings.Join(texts, "\n\n")
}

// count takes the usage of any event that has it, since a response that fails has been paid for too.
func (r *reader) count(response *response) {
	u := response.Usage
	if u.Input+u.Output == 0 {
		return
	}
	read, written := u.Details.Cached, u.Details.CacheWrite
	r.reply.Usage = model.Usage{Input: max(u.Input-read-written, 0), Output: u.Output, CacheRead: read, CacheWrite: written}
}

// output reads the final list of items. It takes all of them if nothing was streamed, and otherwise only the missing
// calls.
func (r *reader) output(items []outputItem) {
	streamed, position := len(r.open) > 0, 0
	for i, item := range items {
		switch {
		case !streamed:
			r.item(place{index: i}, &item, true)
		case item.Type == "function_call":
			r.reply.Restate(position, item.CallID, item.Name, wire.Unquote(item.Arguments))
			position++
		}
	}
}

func (r *reader) finish(response *response) {
	r.output(response.Output)
	r.reply.Stop, r.reply.Done = model.StopEnd, true
	if reason := response.Incomplete.Reason; r.refused || reason == "content_filter" {
		r.reply.Stop = model.StopRefusal
	} else if reason != "" {
		r.reply.Stop = model.StopLength
	}
}
