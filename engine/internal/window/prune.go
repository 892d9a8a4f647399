package history

import (
	"fmt"
	"slices"

	"bulkhead/engine/internal/model"
)

// smallResult is the size in tokens up to which a result is not worth dropping.
const smallResult = 100

// Prune drops the tool output that lies before the latest keep tokens, if that frees at least gain tokens. The results
// that the model has yet to see always stay. It reports whether it changed anything.
func (h *History) Prune(keep, gain int) bool {
	entries, recent, freed, seen := slices.Clone(h.entries), 0, 0, false
	for i, e := range slices.Backward(entries) {
		size := model.Tokens(e.Parts)
		recent += size
		seen = seen || e.Role == model.Assistant
		if !seen || recent <= keep || size <= smallResult || e.Parts[0].Kind != model.KindResult {
			continue
		}
		pruned, result := *e, e.Parts[0]
		result.Content = []model.Part{model.Text("[Old output, dropped to save context. Call again if you need it.]")}
		pruned.Parts = []model.Part{result}
		entries[i] = &pruned
		freed += size - model.Tokens(pruned.Parts)
	}
	if freed == 0 || freed < gain {
		return false
	}
	h.replace(entries)
	return true
}

// Shed puts a description in the place of every attachment, and returns how many there were.
func (h *History) Shed() (count int) {
	var shed func(parts []model.Part) []model.Part
	shed = func(parts []model.Part) []model.Part {
		parts = slices.Clone(parts)
		for i, p := range parts {
			if p.Kind == model.KindMedia {
				parts[i] = model.Text(describe(p) + " was left out, since the provider refused the request that held it.")
				count++
			} else {
				parts[i].Content = shed(p.Content)
			}
		}
		return parts
	}
	entries := make([]*entry, len(h.entries))
	for i, e := range h.entries {
		light := *e
		light.Parts = shed(e.Parts)
		entries[i] = &light
	}
	if count > 0 {
		h.replace(entries)
	}
	return count
}

func describe(media model.Part) string {
	return fmt.Sprintf("[attachment %s %s]", media.MIME, media.Name)
}

// Cut is a history divided for compaction.
type Cut struct {
	old, kept []*entry
	// task is what lies in old of the prompt that the model is working on, and of the messages that steered it.
	task []*entry
}

// Cut sets aside the latest whole steps that fit in keep tokens. Unless keep is zero, that includes a step whose results
// the model has yet to see, and in any case a prompt that has had no reply. It reports false when the model wrote nothing
// before them, and so there is nothing to summarize.
func (h *History) Cut(keep int) (Cut, bool) {
	at, size, replied, unseen := len(h.entries), 0, false, false
	for i, e := range slices.Backward(h.entries) {
		size += model.Tokens(e.Parts)
		replied = replied || e.Role == model.Assistant
		unseen = unseen || !replied && keep > 0 && e.Parts[0].Kind == model.KindResult
		if replied && size > keep && !unseen {
			break
		}
		if e.Prompt || e.Role == model.Assistant {
			at = i
		}
		unseen = unseen && !replied
	}
	c := Cut{old: h.entries[:at]}
	for _, e := range h.entries[at:] {
		if e.Facts == nil { // facts are told afresh
			c.kept = append(c.kept, e)
		}
	}
	working := len(h.entries) > 0 && h.entries[len(h.entries)-1].Role == model.User
	if working && !slices.ContainsFunc(c.kept, (*entry).opensTurn) {
		for _, e := range c.old {
			if e.opensTurn() {
				c.task = nil
			}
			if e.Prompt {
				c.task = append(c.task, e)
			}
		}
	}
	return c, slices.ContainsFunc(c.old, func(e *entry) bool { return e.Role == model.Assistant || e.Summary })
}

func (e *entry) opensTurn() bool { return e.Prompt && !e.Steering }

// Compact puts a summary in the place of c's older part. The prompt being worked on stays word for word.
func (h *History) Compact(c Cut, summary string) {
	h.replace(slices.Concat(c.task, []*entry{{Message: user(note(summary)), Summary: true}}, c.kept))
	if len(c.kept)+len(c.task) == 0 {
		h.Close("ready to go on")
	}
}
