package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/wellformed"
)

// Reply collects an answer as an adapter reads it.
type Reply struct {
	// Stop is set once the provider has said why the reply ends. If the stream ends before that, it was cut off.
	Stop  model.Stop
	Usage model.Usage
	// Done says that no further event matters.
	Done bool

	emit   func(model.Delta)
	opened bool // the provider has accepted the request
	blocks []*Block
	last   []func()
	// tools are those that were offered, and events counts the events that have been read.
	tools  []*model.Tool
	events int
}

// Block is a part that is still arriving.
type Block struct {
	// ID and Name belong to a call.
	ID, Name string
	Opaque   json.RawMessage
	// Index is the number that the API gave a call, if it gave one.
	Index *int
	// Whole says that a call is known to be complete, even with no arguments.
	Whole bool

	kind  model.Kind
	reply *Reply
	// text is as it came, and so may hold halves of surrogate pairs. Its first shown bytes have been emitted.
	text  strings.Builder
	shown int
	// event is the number of the event that opened the block.
	event int
	// restart is the offset in text of the last piece that repeated all the arguments before it, as some gateways send
	// them.
	restart int
}

// Open adds a block of text, reasoning or a call.
func (r *Reply) Open(kind model.Kind) *Block {
	b := &Block{kind: kind, reply: r, event: r.events}
	r.blocks = append(r.blocks, b)
	return b
}

// Lead adds a block before all others.
func (r *Reply) Lead(kind model.Kind) *Block {
	b := &Block{kind: kind, reply: r}
	r.blocks = slices.Insert(r.blocks, 0, b)
	return b
}

// AtEnd has f run when the stream has ended, well or not.
func (r *Reply) AtEnd(f func()) { r.last = append(r.last, f) }

// Write adds to a block's text, which the user sees at once, or to a call's arguments. A letter that is split
// between two writes is shown whole.
func (b *Block) Write(text string) {
	if b.kind == model.KindCall && strings.HasPrefix(text, b.Text()[b.restart:]) {
		b.restart = b.text.Len()
	}
	b.text.WriteString(text)
	b.show(wellformed.Finished(b.Text()[b.shown:]))
}

// show emits the text that follows what has been shown.
func (b *Block) show(text string) {
	b.shown += len(text)
	if text != "" && b.kind != model.KindCall && b.reply.emit != nil {
		b.reply.emit(model.Delta{Thought: b.kind == model.KindReasoning, Text: wellformed.Text(text)})
	}
}

// Kind returns what the block holds.
func (b *Block) Kind() model.Kind { return b.kind }

// Text returns what has been written.
func (b *Block) Text() string { return b.text.String() }

// Reset forgets a call's arguments.
func (b *Block) Reset() {
	b.text.Reset()
	b.shown, b.restart = 0, 0
}

// parts returns the finished parts. A failed reply keeps only what was shown. names maps wire names to the tools'.
func (r *Reply) parts(failed bool, names map[string]string) []model.Part {
	for _, f := range r.last {
		f()
	}
	r.dropRestated()
	var parts []model.Part
	for i, b := range r.blocks {
		p := model.Part{Kind: b.kind}
		if !failed {
			p.Opaque = b.Opaque
			b.show(b.Text()[b.shown:])
		}
		if b.kind != model.KindCall {
			p.Text = wellformed.Text(b.Text()[:b.shown])
			if p.Text != "" || b.kind == model.KindReasoning && p.Opaque != nil {
				parts = append(parts, p)
			}
			continue
		}
		p.CallID, p.Name = b.ID, b.Name
		if name, ok := names[b.Name]; ok {
			p.Name = name
		}
		p.Args, p.BadArgs = arguments(b.arguments())
		cut := r.Stop == model.StopLength && (p.BadArgs != "" || b.Text() == "" && !b.Whole && i == len(r.blocks)-1)
		if !failed && !cut && r.Stop != model.StopRefusal && b.Name != "" {
			parts = append(parts, p)
		}
	}
	return parts
}

// arguments returns what a model sent as a JSON object, or else {} and the text.
func arguments(text string) (args json.RawMessage, bad string) {
	text = wellformed.Text(text)
	raw := []byte(strings.TrimSpace(text))
	// Some servers encode the object twice.
	if len(raw) > 0 && raw[0] == '"' {
		var inner string
		if err := json.Unmarshal(raw, &inner); err == nil {
			raw = []byte(strings.TrimSpace(inner))
		}
	}
	if !Present(raw) {
		return json.RawMessage("{}"), ""
	}
	var compact bytes.Buffer
	if raw[0] != '{' || json.Compact(&compact, raw) != nil {
		return json.RawMessage("{}"), text
	}
	return wellformed.JSON(compact.Bytes()), ""
}
