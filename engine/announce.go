package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/view"
)

const (
	// maxLiveOutput is how many bytes of a call's live output enter the journal.
	maxLiveOutput = 1 << 20
	// maxRawResult is the largest result of a server that enters the journal whole. Every reader decodes and encodes it, at
	// each replay too, and the end of the turn waits behind it.
	maxRawResult = 4 << 20
)

// describe takes what the user is shown from the prepared call.
func (v *invocation) describe() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shown.Title = v.s.views.Mask(v.call.Title)
	v.shown.Command = v.call.Command
	v.shown.Diffs = v.showDiffs(v.call.Diffs)
	for _, location := range v.call.Locations {
		v.shown.Locations = append(v.shown.Locations, Location(location))
	}
}

func (v *invocation) showDiffs(diffs []tool.Diff) (shown []Diff) {
	for _, d := range diffs {
		d.New = v.s.views.Mask(d.New)
		if d.Old != nil {
			d.Old = new(v.s.views.Mask(*d.Old))
		}
		shown = append(shown, Diff(d.Excerpt()))
	}
	return shown
}

// belongsIn reports whether a session's journal shows the call. A turn's call is in its own session's journal. A subagent's
// is in the user's too, unless it only reads. A call that asks the user is in both, even a host's. The caller holds v.mu.
func (v *invocation) belongsIn(s *Session, asks bool) bool {
	switch {
	case asks || v.ids[s] != "":
		return true
	case v.turn == nil:
		return false
	case s == v.s:
		return true
	}
	readOnly := []tool.Kind{tool.KindRead, tool.KindSearch, tool.KindThink}
	return v.call != nil && !slices.Contains(readOnly, tool.Kind(v.shown.Kind))
}

// announce gives the call an id in a session's journal, and returns the event that introduces it there. The caller holds v.mu.
func (v *invocation) announce(s *Session) record.Event {
	id := s.record.NextID("call")
	if v.ids == nil {
		v.ids = map[*Session]string{}
	}
	v.ids[s] = id
	call := v.shown
	call.Parent = v.parentIn(s)
	if s.kind == view.Subagent {
		s.task.Output(call.Title + "\n")
	}
	return encodeEvent(Event{Type: EventToolCall, CallID: id, Call: &call})
}

// parentIn returns the id, in a session's journal, of the nearest call that this one is a part of.
func (v *invocation) parentIn(s *Session) string {
	outer := cmp.Or(v.outer, v.s.task)
	if outer == nil {
		return ""
	}
	outer.mu.Lock()
	id := outer.ids[s]
	outer.mu.Unlock()
	if id != "" {
		return id
	}
	return outer.parentIn(s)
}

// progress is what publish commits. Its zero value only announces the call.
type progress struct {
	event *Event
	// asks says that the user is about to be asked about the call.
	asks bool
	// result goes into the history, in the same commit as event.
	result *record.Result
}

// publish commits to each journal that shows the call, and first announces the call where that is still due. The caller
// holds v.mu.
func (v *invocation) publish(p progress) (err error) {
	for _, s := range slices.Compact([]*Session{v.s, v.s.main}) {
		if v.belongsIn(s, p.asks) {
			err = cmp.Or(err, v.publishIn(s, p))
		}
	}
	if v.announced != nil {
		v.announced()
	}
	return err
}

func (v *invocation) publishIn(s *Session, p progress) error {
	var events []record.Event
	if v.ids[s] == "" {
		events = append(events, v.announce(s))
	}
	if p.event != nil {
		p.event.CallID = v.ids[s]
		events = append(events, encodeEvent(*p.event))
	}
	if p.result != nil && s == v.s {
		return s.record.AddResult(*p.result, events...)
	}
	return s.record.Emit(events...)
}

// ask puts a request about the call to the user.
func (v *invocation) ask(ctx context.Context, r Request) (Answer, error) {
	v.mu.Lock()
	err := v.publish(progress{asks: true})
	id := v.ids[v.s.main]
	v.mu.Unlock()
	if err != nil {
		return Answer{}, err
	}
	return v.s.client.ask(ctx, id, r)
}

// recordStart commits that the call runs.
func (v *invocation) recordStart() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.publish(progress{event: &Event{Type: EventToolStarted}})
}

// Output implements tool.Runtime.
func (v *invocation) Output(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ended || v.streamed > maxLiveOutput {
		return
	}
	if room := maxLiveOutput - v.streamed; len(text) > room {
		text = tool.Head(text, room) + "\n[The live output ends here. The result has its last lines.]\n"
	}
	v.streamed += len(text)
	for s, id := range v.ids {
		s.record.Stream(string(EventToolOutput), id, text)
	}
}

// recordResult commits the call's result, to the journal and the history at once. It returns the result as its caller gets
// it: bounded for the model, and whole for a script or a host.
func (v *invocation) recordResult(ctx context.Context, result tool.Result) tool.Result {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ended = true
	if v.turn == nil && len(v.ids) == 0 {
		return result
	}
	bounded := v.bound(ctx, result)
	shown := &ToolResult{
		IsError: result.IsError, Unasked: v.unasked, Diffs: v.showDiffs(result.Diffs), ExitCode: result.ExitCode, MCP: v.showRaw(result.Raw),
	}
	for _, part := range bounded.Content {
		shown.Content = append(shown.Content, blockOf(part))
	}
	p := progress{event: &Event{Type: EventToolResult, Result: shown}}
	if v.source != nil {
		p.result = &record.Result{Call: *v.source, Tool: v.shown.Name, Content: bounded.Content, IsError: bounded.IsError}
		result = bounded
	}
	_ = v.publish(p) // the next step stops if the store fails
	return result
}

// showRaw returns a server's result as the journal has it, or nil if it is left out.
func (v *invocation) showRaw(raw json.RawMessage) json.RawMessage {
	if len(raw) > maxRawResult {
		return nil
	}
	masked := json.RawMessage(v.s.views.Mask(string(raw)))
	if !json.Valid(masked) {
		return nil
	}
	return masked
}
