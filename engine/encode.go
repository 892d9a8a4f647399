package engine

import (
	"encoding/json"
	"iter"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
)

// emit commits events that come with no other change. If the store fails, the next commit tries again.
func emit(r *record.Record, events ...Event) {
	encoded := make([]record.Event, len(events))
	for i, e := range events {
		encoded[i] = encodeEvent(e)
	}
	_ = r.Emit(encoded...)
}

func encodeEvent(e Event) record.Event {
	encoded := record.Event{Type: string(e.Type), CallID: e.CallID, RequestID: e.RequestID}
	if e.Request != nil {
		encoded.RequestID = e.Request.ID
	}
	e.Type, e.CallID = "", "" // the store has columns for these
	data, err := json.Marshal(e)
	if err != nil {
		return encodeEvent(Event{Type: EventNotice, Level: LevelWarning, Text: "An event could not be recorded: " + err.Error()})
	}
	encoded.Data = data
	return encoded
}

func decodeEvent(stored store.Event) Event {
	e := Event{Cursor: Cursor(stored.Cursor), Type: EventType(stored.Type), CallID: stored.Call, Text: stored.Text}
	if len(stored.Data) == 0 {
		return e
	}
	if err := json.Unmarshal(stored.Data, &e); err != nil {
		return Event{Cursor: e.Cursor, Type: EventNotice, Level: LevelWarning, Text: "A stored event is damaged: " + err.Error()}
	}
	return e
}

func decodeEvents(events iter.Seq2[store.Event, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for stored, err := range events {
			if !yield(decodeEvent(stored), err) {
				return
			}
		}
	}
}
