package window

import (
	"slices"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/internal/textfmt"
)

// cut is a history divided for compaction.
type cut struct {
	// old is the start of all, which a summary replaces, and kept the rest without its facts, which are told afresh.
	all, old, kept []*history.Entry
	// task is what lies in old of the prompt that the model is working on, and of the messages that steered it.
	task []*history.Entry
}

// divide sets aside the latest whole steps that fit in keep tokens and in a third of the history. It reports false when
// the model wrote nothing before them, and so there is nothing to summarize.
func divide(entries []*history.Entry, keep int) (cut, bool) {
	at := cutPoint(entries, min(keep, tokens(entries...)/3+1))
	c := cut{all: entries, old: entries[:at]}
	for _, e := range entries[at:] {
		if e.Facts == nil {
			c.kept = append(c.kept, e)
		}
	}
	if len(c.kept) > 0 && tokens(c.kept[0]) > keep {
		c.kept[0] = shortened(c.kept[0], keep)
	}
	working := len(entries) > 0 && entries[len(entries)-1].Role == model.User
	if working && !slices.ContainsFunc(c.kept, opensTurn) {
		for _, e := range c.old {
			if opensTurn(e) {
				c.task = nil
			}
			if e.Prompt {
				c.task = append(c.task, e)
			}
		}
	}
	return c, slices.ContainsFunc(c.old, func(e *history.Entry) bool { return e.Role == model.Assistant || e.Summary })
}

// shortened returns a reply that is only text with about that many tokens of its ends, and any other entry as it is.
func shortened(e *history.Entry, keep int) *history.Entry {
	if e.Role != model.Assistant || len(e.Calls()) > 0 {
		return e
	}
	text := textfmt.Clip(e.Text(), max(bytesOf(keep), minResult))
	return &history.Entry{Message: model.Message{Role: model.Assistant, Parts: []model.Part{model.Text(text)}}}
}

// cutPoint returns where the kept part starts. It always has a prompt that has had no reply. Unless keep is zero, it has
// the last reply too if the model has yet to see what answers it: results, or a note such as that it was cut off.
func cutPoint(entries []*history.Entry, keep int) int {
	at, size, replied, unseen := len(entries), 0, false, false
	for i, e := range slices.Backward(entries) {
		size += tokens(e)
		replied = replied || e.Role == model.Assistant
		unseen = unseen || !replied && keep > 0 && answersReply(entries, i)
		if replied && size > keep && !unseen {
			break
		}
		if e.Prompt || e.Role == model.Assistant {
			at = i
		}
		unseen = unseen && !replied
	}
	return at
}

func answersReply(entries []*history.Entry, i int) bool {
	e := entries[i]
	return !e.Prompt && e.Facts == nil && i > 0 && entries[i-1].Role == model.Assistant
}

func opensTurn(e *history.Entry) bool { return e.Prompt && !e.Steering }

// pins lists what is pinned in the old part, but for the task, which stays as it is.
func (c cut) pins() []pin {
	return slices.DeleteFunc(findPins(c.all), func(p pin) bool {
		return slices.Contains(c.kept, p.source) || slices.Contains(c.task, p.source)
	})
}

// join returns the history in which the pins and the summary stand for the old part.
func (c cut) join(pins []*history.Entry, summary *history.Entry) []*history.Entry {
	summary.Summary = true
	entries := slices.Concat(pins, c.task, []*history.Entry{summary}, c.kept)
	if len(c.task)+len(c.kept) == 0 {
		// Without a reply, the next prompt would be merged with the summary.
		ready := model.Message{Role: model.Assistant, Parts: []model.Part{model.Text("(ready to go on)")}}
		entries = append(entries, &history.Entry{Message: ready})
	}
	return entries
}
