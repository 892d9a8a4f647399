package history

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
)

func empty() *History {
	h, _ := Load(nil, 0)
	return h
}

func step(h *History, output string) {
	calls := h.AddReply(model.Message{Parts: []model.Part{{Kind: model.KindCall, Name: "edit", CallID: "same", Args: json.RawMessage(`{ "path": "<a>" }`)}}})
	h.AddResult(calls[0], []model.Part{model.Text(output)}, false)
}

func shape(h *History) string {
	var words []string
	for _, e := range h.entries {
		switch {
		case e.Prompt:
			words = append(words, e.Text())
		case e.Summary:
			words = append(words, "summary")
		case e.Facts != nil:
			words = append(words, "facts")
		default:
			words = append(words, string(e.Parts[0].Kind))
		}
	}
	return strings.Join(words, " ")
}

func TestItReadsBackAsItWasSent(t *testing.T) {
	h := empty()
	h.AddPrompt([]model.Part{model.Text("task")})
	step(h, "one")
	step(h, "two")
	loaded, err := Load(h.Drain())
	if err != nil || !reflect.DeepEqual(loaded.Messages(), h.Messages()) {
		t.Errorf("it differs: %v", err)
	}
	if m := h.Messages(); m[1].Parts[0].CallID == m[3].Parts[0].CallID {
		t.Error("a call's id is used twice")
	}
}

func TestPruneSparesWhatTheModelHasNotSeen(t *testing.T) {
	h, long := empty(), strings.Repeat("word ", 1000)
	h.AddPrompt([]model.Part{model.Text("task")})
	step(h, long)
	step(h, long)
	before := h.Messages()
	if h.Prune(0, 5000) || !h.Prune(0, 500) {
		t.Fatal("pruning must happen just when it frees enough")
	}
	text := func(m *model.Message) string { return model.JoinText(m.Parts[0].Content) }
	if after := h.Messages(); text(after[2]) == long || text(after[4]) != long || text(before[2]) != long {
		t.Error("want only the older result dropped, and in a copy")
	}
}

func TestCompact(t *testing.T) {
	for keep, want := range map[int]string{0: "task summary facts", 100: "task summary call result facts"} {
		h, facts := empty(), []Fact{{"Date", "today"}}
		h.Tell(facts, nil)
		h.AddPrompt([]model.Part{model.Text("task")})
		step(h, strings.Repeat("word ", 1000))
		step(h, "short")
		cut, ok := h.Cut(keep)
		h.Compact(cut, "gist")
		h.Tell(facts, nil)
		if got := shape(h); !ok || got != want || cut.Files()[0] != "<a>" {
			t.Errorf("keeping %d: got %q, want %q", keep, got, want)
		}
	}
}
