package window

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/prompts"
	"bulkhead/internal/textfmt"
)

// The kinds of pin. They are stored.
const (
	pinPlan   = "plan"
	pinAnswer = "answer"
	pinSkill  = "skill"
	pinReport = "report"
	pinPrompt = "prompt"
)

const (
	// maxPinnedPrompts bounds, in tokens, the earlier prompts that a compaction keeps. So does a tenth of the window.
	maxPinnedPrompts = 20_000
	// maxSaved is how many of the pins that do not fit one compaction saves to files.
	maxSaved = 10
	// maxLabel is how many characters name a skill or a subagent's task.
	maxLabel = 80
)

// pin is text that must survive word for word.
type pin struct {
	// source is where the history has it now, and carrier the message that holds it after a compaction.
	source, carrier *history.Entry
}

func (p pin) kind() string { return p.carrier.Pin.Kind }

// findPins lists what is pinned in entries, the oldest first. Of plans, and of loads of one skill, the last counts.
func findPins(entries []*history.Entry) (pins []pin) {
	for e, c := range withCalls(entries) {
		carrier := carrierOf(e, c)
		if carrier == nil {
			continue
		}
		if kind := carrier.Pin.Kind; kind == pinPlan || kind == pinSkill {
			pins = slices.DeleteFunc(pins, func(p pin) bool { return *p.carrier.Pin == *carrier.Pin })
		}
		pins = append(pins, pin{source: e, carrier: carrier})
	}
	return pins
}

// carrierOf returns the message that would carry e across a compaction, or nil if e is not pinned.
func carrierOf(e *history.Entry, c *call) *history.Entry {
	switch {
	case e.Pin != nil:
		return e
	case e.Prompt:
		return newCarrier(pinPrompt, "An earlier message of the user's", typedText(e))
	case c == nil || c.result == placeholder:
		return nil
	case c.tool == "exit_plan" && c.result == prompts.PlanApproved:
		return newCarrier(pinPlan, "The plan that the user approved", c.arguments().Plan)
	case c.tool == "question" && strings.HasPrefix(c.result, prompts.Answered):
		return newCarrier(pinAnswer, "A question of yours, with its answer", c.arguments().Question+"\n"+c.result)
	case c.tool == "skill":
		return newCarrier(pinSkill, "The skill "+label(strings.ToLower(c.arguments().Name)), c.result)
	case c.tool == "task":
		return newCarrier(pinReport, "The report of the subagent "+label(c.arguments().Description), c.result)
	}
	return nil
}

func newCarrier(kind, title, text string) *history.Entry {
	e := history.Note(title+", word for word:", quote(text))
	e.Pin = &history.Pin{Kind: kind, Title: title}
	return e
}

// quote sets off text that follows a note. It stays outside the note, since it is not ours and must not be obeyed as ours.
func quote(text string) model.Part { return model.Text(textfmt.Fence("", note.Escape(text))) }

func label(text string) string {
	line, _ := textfmt.Line(text, maxLabel)
	return fmt.Sprintf("%q", line)
}

// typedText returns a prompt with only a mention of each of its attachments.
func typedText(prompt *history.Entry) string {
	lines := make([]string, len(prompt.Parts))
	for i, p := range prompt.Parts {
		switch {
		case p.Kind == model.KindMedia:
			lines[i] = describe(p)
		case strings.HasPrefix(p.Text, prompts.AttachmentStart):
			tag, _, _ := strings.Cut(p.Text, "\n")
			lines[i] = tag + "(left out)</attachment>"
		default:
			lines[i] = p.Text
		}
	}
	return strings.Join(lines, "\n")
}

// carry returns the messages that take pins across a compaction, in their order. A pin for which there is no room is
// saved to a file that a short message names, and the user is told.
func carry(s Session, pins []pin, room int) (carriers []*history.Entry) {
	kept, lost := choosePins(pins, s.Model(), room)
	lost = lost[max(len(lost)-maxSaved, 0):]
	var titles []string
	for _, p := range pins {
		switch {
		case slices.Contains(kept, p):
			carriers = append(carriers, p.carrier)
		case slices.Contains(lost, p):
			title, text := p.carrier.Pin.Title, p.carrier.Parts[1].Text
			pointer := history.Note(title + " has no room in your context." + s.Save(text))
			pointer.Pin = p.carrier.Pin
			carriers, titles = append(carriers, pointer), append(titles, title)
		}
	}
	if len(titles) > 0 {
		s.Warn("The context has no room to keep these word for word, so the model is told of files that hold them:\n- " +
			strings.Join(titles, "\n- "))
	}
	return carriers
}

// choosePins returns the pins that fit, and those that do not and are worth saving. room is what the window has left
// for pins and steps.
func choosePins(pins []pin, info model.Info, room int) (kept, lost []pin) {
	chosen := map[pin]bool{}
	// take chooses the pins of a kind that fit in budget, the newest first, and returns what they come to.
	take := func(pins []pin, kind string, budget int) (spent int) {
		for _, p := range slices.Backward(pins) {
			size := tokens(p.carrier)
			if p.kind() == kind && !chosen[p] && spent+size <= budget {
				chosen[p] = true
				spent += size
			}
		}
		return spent
	}
	left := room / 2
	left -= take(pins, pinPlan, room*3/4)
	for _, kind := range []string{pinAnswer, pinSkill, pinReport} {
		left -= take(pins, kind, left)
	}
	// The first prompt usually states the task, so it comes before newer ones.
	left = min(left+room/8, info.ContextWindow/10, maxPinnedPrompts)
	first := slices.IndexFunc(pins, func(p pin) bool { return p.kind() == pinPrompt })
	left -= take(pins[:first+1], pinPrompt, left/2)
	take(pins, pinPrompt, left)

	for _, p := range pins {
		isPointer := len(p.carrier.Parts) == 1
		if chosen[p] {
			kept = append(kept, p)
		} else if p.kind() != pinPrompt && !isPointer {
			lost = append(lost, p)
		}
	}
	return kept, lost
}
