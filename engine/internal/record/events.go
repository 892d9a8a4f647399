package record

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"bulkhead/engine/internal/store"
)

// Event is an entry for the journal. Package engine defines the events; a record only needs to know what each opens or ends.
type Event struct {
	Type string
	// CallID and RequestID name the call or the request that the event is about, if any.
	CallID, RequestID string
	// Data is the JSON of the event's other fields.
	Data []byte
}

// The types of event that a record tracks, or writes itself.
const (
	typeTurnStarted  = "turn_started"
	typeTurnEnded    = "turn_ended"
	typeToolCall     = "tool_call"
	typeToolResult   = "tool_result"
	typeRequest      = "request"
	typeRequestEnded = "request_ended"
	typeNotice       = "notice"
	typeTitle        = "title"
	typeConfig       = "config"
	typePlan         = "plan"
	typeUsage        = "usage"
)

// payload has the fields of engine.Event that the record's own events use.
type payload struct {
	Text      string      `json:"text,omitempty"`
	Level     string      `json:"level,omitempty"`
	RequestID string      `json:"requestId,omitempty"`
	Result    *result     `json:"result,omitempty"`
	Plan      []PlanEntry `json:"plan,omitempty"`
	Usage     *Usage      `json:"usage,omitempty"`
	Config    *Config     `json:"config,omitempty"`
	End       *turnEnd    `json:"end,omitempty"`
}

type result struct {
	Content []block `json:"content"`
	IsError bool    `json:"isError"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type turnEnd struct {
	Reason string `json:"reason"`
}

func newEvent(eventType string, p payload) Event {
	data, _ := json.Marshal(p) // holds nothing that can fail to encode
	return Event{Type: eventType, Data: data}
}

// Emit commits events that come with no other change.
func (r *Record) Emit(events ...Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.commit(store.Change{}, events...)
}

// Stream adds text to the journal's open event, which costs no write.
func (r *Record) Stream(eventType, callID, text string) { r.journal.Stream(eventType, callID, text) }

// Follow yields the events after a cursor, past and then live, until the record is closed.
func (r *Record) Follow(ctx context.Context, after int64) iter.Seq2[store.Event, error] {
	return r.journal.Follow(ctx, after)
}

// Read is Follow without the waiting.
func (r *Record) Read(ctx context.Context, after int64) iter.Seq2[store.Event, error] {
	return r.journal.Read(ctx, after)
}

// NextID returns an id, for a call or a request, that the session has not used.
func (r *Record) NextID(prefix string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Serial++
	return fmt.Sprintf("%s_%d", prefix, r.state.Serial)
}
