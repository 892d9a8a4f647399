package history

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/textfmt"
)

// Fact is something that the model must know and that can change, such as the date or a server's instructions. Facts
// are messages and not part of the system prompt, so that a change does not void the provider's cache.
type Fact struct {
	// Key names the fact to the model: "Instructions from AGENTS.md".
	Key  string
	Text string
	// Quoted marks text that is not our own. It goes in a code fence, like any text of several lines, so that the model
	// cannot mistake it for further facts.
	Quoted bool
}

// body returns what follows the key and its colon.
func (f Fact) body() string {
	if f.Quoted || strings.Contains(f.Text, "\n") {
		return "\n" + textfmt.Fence("", f.Text)
	}
	return " " + f.Text
}

// FactTokens estimates the size of the messages that tell facts.
func (h *History) FactTokens() (tokens int) {
	for _, e := range h.entries {
		if e.Facts != nil {
			tokens += model.Tokens(e.Parts)
		}
	}
	return tokens
}

// AddFacts adds one message with the facts that the model has not been told in their present words. If an earlier fact is
// missing from facts and gone reports true for its key, the message says that it no longer holds.
func (h *History) AddFacts(facts []Fact, gone func(key string) bool) {
	var lines []string
	digests, present := map[string]string{}, map[string]bool{}
	for _, f := range facts {
		sum := sha256.Sum256([]byte(f.Text))
		digest := hex.EncodeToString(sum[:8])
		if present[f.Key] {
			continue
		}
		present[f.Key] = true
		switch h.told[f.Key] {
		case digest:
			continue
		case "":
			lines = append(lines, f.Key+":"+f.body())
		default:
			lines = append(lines, f.Key+" (replaces the earlier):"+f.body())
		}
		digests[f.Key] = digest
	}
	for _, key := range slices.Sorted(maps.Keys(h.told)) {
		if !present[key] && gone(key) {
			lines = append(lines, key+": removed, and no longer in force.")
			digests[key] = ""
		}
	}
	if len(lines) > 0 {
		e := Note(strings.Join(lines, "\n"))
		e.Facts = digests
		h.add(e)
	}
}
