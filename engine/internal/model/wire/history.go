package wire

import (
	"encoding/base64"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
)

// Turn is a run of messages of one role. The roles of turns alternate, and the first and last are the user's.
type Turn struct {
	Role model.Role
	// Results says that the turn answers calls, and Reasoned that it starts with reasoning which the model takes back.
	Results, Reasoned bool

	// messages ends at index end of the history.
	messages []*model.Message
	end      int
	// media holds the encoded size of each attachment that the model can take. dropped counts the oldest ones, which are
	// left out.
	media   []int
	dropped int
	// tokens estimates the turn, and textBytes its size without media.
	tokens, textBytes int
	encoded           []byte
}

// history keeps the encoded form of the messages that were last sent.
type history struct {
	info    *model.Info
	dialect Dialect
	rules   Rules
	// textResults moves the media of results to after them.
	textResults bool

	messages []*model.Message
	turns    []*Turn
	// toolless says that no tools are offered. Calls and results are then told as text, since some APIs refuse them.
	toolless bool
	// stale holds the messages whose reasoning the provider would not take back.
	stale map[*model.Message]bool
}

// update returns the turns of messages, and encodes only those that it has not seen.
func (h *history) update(messages []*model.Message, toolless bool) []*Turn {
	same := 0
	for toolless == h.toolless && same < min(len(messages), len(h.messages)) && messages[same] == h.messages[same] {
		same++
	}
	h.toolless = toolless
	h.messages = append(slices.Delete(h.messages, same, len(h.messages)), messages[same:]...)
	keep := len(h.turns)
	for keep > 0 && h.turns[keep-1].end > same {
		keep--
	}
	h.turns = slices.Delete(h.turns, keep, len(h.turns))
	from := 0
	if keep > 0 {
		from = h.turns[keep-1].end
	}
	for i := from; i < len(messages); i++ {
		h.add(messages[i], i+1)
	}
	if len(h.turns) == 0 || h.turns[len(h.turns)-1].Role != model.User {
		// Not every API continues after an assistant's message, so a user turn is added. Its end lies past the history,
		// so the next update discards it.
		h.add(&model.Message{Role: model.User, Parts: []model.Part{model.Text("Continue.")}}, len(messages)+1)
	}
	h.dropOldMedia()
	for i, t := range h.turns {
		if t.encoded == nil {
			t.encoded = h.dialect.Turn(t.Role, h.parts(i))
		}
	}
	return h.turns
}

func (h *history) add(m *model.Message, end int) {
	if m.Role == model.Assistant && !slices.ContainsFunc(m.Parts, isContent) {
		return
	}
	if len(h.turns) == 0 || h.turns[len(h.turns)-1].Role != m.Role {
		h.turns = append(h.turns, &Turn{Role: m.Role})
	}
	t := h.turns[len(h.turns)-1]
	t.messages, t.end, t.encoded = append(t.messages, m), end, nil
	t.tokens += model.Tokens(m.Parts)
	h.measure(t, m.Parts)
}

// isContent reports whether a part of an assistant's message is enough to make a message.
func isContent(p model.Part) bool {
	return p.Kind == model.KindCall || p.Kind == model.KindText && strings.TrimSpace(p.Text) != ""
}

func (h *history) measure(t *Turn, parts []model.Part) {
	for i := range parts {
		p := &parts[i]
		t.textBytes += len(p.Text) + len(p.Args) + len(p.Opaque)
		if p.Kind == model.KindMedia && t.Role == model.User && h.unreadable(p) == "" {
			t.media = append(t.media, base64.StdEncoding.EncodedLen(len(p.Data)))
		}
		h.measure(t, p.Content)
	}
}

// unreadable says why the model cannot take media, if it cannot.
func (h *history) unreadable(p *model.Part) string {
	switch p.MIME {
	case model.PDF:
		if !h.info.PDFs {
			return "this model cannot read PDFs"
		}
	case "image/png", "image/jpeg":
		if !h.info.Images {
			return "this model cannot see images"
		}
	default:
		return "this model cannot read that format"
	}
	return ""
}

// dropOldMedia leaves out the oldest attachments of a request that is over a limit. It drops enough to get down to half
// the limit, because each change to an old turn voids the provider's cache. From the last turn it drops only what it
// must.
func (h *history) dropOldMedia() {
	count, size, room := 0, 0, h.rules.MaxBytes
	for _, t := range h.turns {
		room -= t.textBytes
		for _, n := range t.media[t.dropped:] {
			count, size = count+1, size+n
		}
	}
	if count <= h.rules.MaxMedia && size <= room {
		return
	}
	for i, t := range h.turns {
		share := 2
		if i == len(h.turns)-1 {
			share = 1
		}
		for t.dropped < len(t.media) && (count > h.rules.MaxMedia/share || size > room/share) {
			count, size = count-1, size-t.media[t.dropped]
			t.dropped, t.encoded = t.dropped+1, nil
		}
	}
}

// forgetReasoning stops sending back the reasoning of the messages so far, and reports whether there was any.
func (h *history) forgetReasoning() bool {
	found := false
	stale := map[*model.Message]bool{}
	for _, t := range h.turns {
		for _, m := range t.messages {
			if h.own(m) && slices.ContainsFunc(m.Parts, func(p model.Part) bool { return len(p.Opaque) > 0 }) {
				found = true
			}
			stale[m] = true
		}
	}
	if found {
		h.stale = stale
		h.encodeAgain()
	}
	return found
}

func (h *history) encodeAgain() {
	for _, t := range h.turns {
		t.encoded = nil
	}
}

func (h *history) own(m *model.Message) bool {
	return m.Origin == h.info.ID && !h.stale[m] && !h.toolless
}
