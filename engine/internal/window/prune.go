package window

import (
	"fmt"
	"slices"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
)

// smallResult returns the size in tokens up to which a result is not worth dropping.
func smallResult(info model.Info) int { return min(max(info.ContextWindow/400, 100), 500) }

// prune puts a placeholder in the place of old tool output. It leaves what is recent, small or pinned, and the results
// that the model has yet to see.
func prune(entries []*history.Entry, info model.Info) []*history.Entry {
	pinned := map[*history.Entry]bool{}
	for _, p := range findPins(entries) {
		pinned[p.source] = true
	}
	entries = slices.Clone(entries)
	age, seen := 0, false
	for i, e := range slices.Backward(entries) {
		size := tokens(e)
		age += size
		seen = seen || e.Role == model.Assistant
		if !isResult(e) || !seen || age <= recent(info) || size <= smallResult(info) || pinned[e] {
			continue
		}
		pruned, result := *e, e.Parts[0]
		result.Content = []model.Part{model.Text(placeholder)}
		pruned.Parts = []model.Part{result}
		entries[i] = &pruned
	}
	return entries
}

const placeholder = "[Old output, dropped to save context. Call again if you need it.]"

func isResult(e *history.Entry) bool { return e.Parts[0].Kind == model.KindResult }

// withoutMedia puts a description in the place of every attachment, and says how many there were.
func withoutMedia(entries []*history.Entry) (_ []*history.Entry, count int) {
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
	entries = slices.Clone(entries)
	for i, e := range entries {
		light := *e
		light.Parts = shed(e.Parts)
		entries[i] = &light
	}
	return entries, count
}

func describe(media model.Part) string {
	return fmt.Sprintf("[attachment %s %s]", media.MIME, media.Name)
}
