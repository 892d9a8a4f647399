// Package history is what a model is sent of a session: a list of messages that only grows, until package window
// replaces it with a shorter one.
//
// It keeps the list valid: call ids are unique, Answer answers every open call, and no result can pass for a note. Each
// message records which facts it gave the model. So if compaction or undo removes the message, the facts are sent again.
package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/store"
)

// Entry is a message as it is stored: add fields, and rename none. It does not change once it is in a History.
type Entry struct {
	model.Message
	// Prompt marks what the user wrote, Steering a prompt that joined a running turn, and Summary what stands for
	// compacted messages.
	Prompt   bool `json:"prompt,omitempty"`
	Steering bool `json:"steering,omitempty"`
	Summary  bool `json:"summary,omitempty"`
	// Facts maps the key of each fact that the message tells to a digest of its text, or to "" for one withdrawn.
	Facts map[string]string `json:"facts,omitempty"`
	// Tool is the tool that gave a result, if the model called it by another name.
	Tool string `json:"tool,omitempty"`
	// Pin marks a message that carries text word for word across compactions.
	Pin *Pin `json:"pin,omitempty"`
}

// Pin says what a pinned message holds.
type Pin struct {
	Kind string `json:"kind"`
	// Title tells the model what the text is.
	Title string `json:"title"`
}

// Note returns a message that holds a note, and then parts.
func Note(text string, parts ...model.Part) *Entry {
	return &Entry{Message: user(append([]model.Part{model.Text(note.Wrap(text))}, parts...)...)}
}

// History is one chain of messages. It is not safe for concurrent use.
type History struct {
	entries  []*Entry
	messages []*model.Message // of entries, kept so that a step need not build the list
	tokens   int
	told     map[string]string
	callIDs  map[string]bool

	head, last int64 // the numbers of this chain's newest message, and of the session's
	unsaved    []store.Message
}

// Load decodes a stored chain. last is the highest number that any message of the session has.
func Load(chain []store.Message, last int64) (*History, error) {
	h := &History{last: last}
	h.clear()
	for _, m := range chain {
		var e Entry
		if err := json.Unmarshal(m.Data, &e); err != nil {
			return nil, fmt.Errorf("message %d of the stored history is damaged: %w", m.N, err)
		}
		h.index(&e)
		h.head = m.N
	}
	return h, nil
}

func (h *History) clear() {
	h.entries, h.messages, h.tokens, h.head = nil, nil, 0, 0
	h.told, h.callIDs = map[string]string{}, map[string]bool{}
}

func (h *History) index(e *Entry) {
	h.entries, h.messages = append(h.entries, e), append(h.messages, &e.Message)
	h.tokens += model.Tokens(e.Parts)
	for key, digest := range e.Facts {
		h.told[key] = digest
		if digest == "" {
			delete(h.told, key)
		}
	}
	for _, call := range e.Calls() {
		h.callIDs[call.CallID] = true
	}
}

func (h *History) add(e *Entry) {
	h.index(e)
	// Raw parts must read back byte for byte, or a resumed session would miss the provider's cache.
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // its raw parts are valid: see AddReply
	h.last++
	h.unsaved = append(h.unsaved, store.Message{N: h.last, Prev: h.head, Data: data.Bytes()})
	h.head = h.last
}

// Entries returns the messages with their marks. Neither the list nor its entries change afterwards.
func (h *History) Entries() []*Entry { return slices.Clip(h.entries) }

// Replace starts a new chain, in which each call must have its result. The old one stays in the store, for undo.
func (h *History) Replace(entries []*Entry) {
	h.clear()
	for _, e := range entries {
		h.add(e)
	}
}

// Messages returns the list to send. Neither it nor its messages change afterwards.
func (h *History) Messages() []*model.Message { return slices.Clip(h.messages) }

// Tokens estimates the size of the messages.
func (h *History) Tokens() int { return h.tokens }

// Head returns the number of the newest message, from which the chain can be loaded again.
func (h *History) Head() int64 { return h.head }

// Drain returns the messages added since the last Drain, and the highest number given so far.
func (h *History) Drain() (added []store.Message, last int64) {
	added, h.unsaved = h.unsaved, nil
	return added, h.last
}

func user(parts ...model.Part) model.Message { return model.Message{Role: model.User, Parts: parts} }

// AddPrompt adds what the user wrote.
func (h *History) AddPrompt(parts []model.Part) { h.add(&Entry{Message: user(parts...), Prompt: true}) }

// AddSteering adds what the user wrote during a turn.
func (h *History) AddSteering(parts []model.Part) {
	h.add(&Entry{Message: user(parts...), Prompt: true, Steering: true})
}

// AddNote adds words of our own for the model.
func (h *History) AddNote(text string) { h.add(Note(text)) }

// AddReply adds the model's message, and returns its calls, each with an id of its own.
func (h *History) AddReply(m model.Message) []model.Part {
	m.Role, m.Parts = model.Assistant, slices.Clone(m.Parts)
	for i := range m.Parts {
		p := &m.Parts[i]
		p.Opaque = compact(p.Opaque)
		if p.Kind != model.KindCall {
			continue
		}
		if args := compact(p.Args); args != nil {
			p.Args = args
		} else {
			p.Args, p.BadArgs = json.RawMessage("{}"), p.BadArgs+string(p.Args)
		}
		for n := len(h.callIDs); p.CallID == "" || h.callIDs[p.CallID]; n++ {
			p.CallID = fmt.Sprintf("call_%d_%d", h.last+1, n)
		}
		h.callIDs[p.CallID] = true
	}
	if blank(m.Text()) && len(m.Calls()) == 0 {
		m.Parts = append(m.Parts, model.Text("(no reply)"))
	}
	h.add(&Entry{Message: m})
	return m.Calls()
}

// compact returns raw as it will be read back from the store, or nil if it is not JSON.
func compact(raw json.RawMessage) json.RawMessage {
	var b bytes.Buffer
	if json.Compact(&b, raw) != nil {
		return nil
	}
	return b.Bytes()
}

// AddResult answers a call of the latest reply with what a tool gave.
func (h *History) AddResult(call model.Part, tool string, content []model.Part, isError bool) {
	content = slices.Clone(content)
	for i, p := range content {
		content[i] = note.Part(p)
	}
	e := &Entry{Message: user(model.Part{
		Kind: model.KindResult, CallID: call.CallID, Name: call.Name, Content: content, IsError: isError,
	})}
	if tool != call.Name {
		e.Tool = tool
	}
	h.add(e)
}

// Answer gives every call that lacks a result an error that says why.
func (h *History) Answer(why string) {
	answered := map[string]bool{}
	for _, e := range slices.Backward(h.entries) {
		for _, p := range e.Parts {
			answered[p.CallID] = answered[p.CallID] || p.Kind == model.KindResult
		}
		if e.Role != model.Assistant {
			continue
		}
		for _, call := range e.Calls() {
			if !answered[call.CallID] {
				h.AddResult(call, call.Name, []model.Part{model.Text(why)}, true)
			}
		}
		return
	}
}

// Close ends a turn that the model did not finish with a reply that says why. Without one, the next prompt would be
// merged into a message that was already sent, and some chat templates would refuse the order of roles.
func (h *History) Close(why string) {
	if n := len(h.entries); n > 0 && h.entries[n-1].Role == model.User {
		h.AddReply(model.Message{Parts: []model.Part{model.Text("(" + why + ")")}})
	}
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
