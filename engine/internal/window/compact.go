package window

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/history"
)

// maxExcerpt is the most bytes of the conversation that stand in for a summary that could not be had.
const maxExcerpt = 8 << 10

// compaction says how to compact.
type compaction struct {
	// keep is how many of the latest tokens stay as they are.
	keep int
	// announcement is told to the user once there is something to summarize.
	announcement string
	// focus is what the user wants the summary to stress.
	focus string
	// optional says that the session can go on as it is, which is then better than an excerpt in the place of a summary.
	optional bool
	// refused says that the provider has just refused these messages, so that only their transcript is worth sending.
	refused bool
}

// Compact compacts the history because the user asks for it. It reports false if there is nothing to summarize.
// After an error, which may be a [NoSummary], the history is as it was.
func Compact(s Session, focus string) (bool, error) {
	return compact(s, compaction{keep: usualKeep(s), announcement: "Compacting the conversation…", focus: focus, optional: true})
}

// usualKeep returns how many of the latest tokens a compaction keeps. It keeps little enough that most of the free room
// is left for further work.
func usualKeep(s Session) int { return max(min(recent(s.Model())/2, spare(s)/3), 1) }

// spare estimates the tokens that a compaction would leave for the latest steps and for further work.
func spare(s Session) int {
	c, _ := divide(s.History(), 0)
	room := roomBeside(s, c, tokensPerWord*summaryWords(s.Model()))
	kept, _ := choosePins(c.pins(), s.Model(), room)
	for _, p := range kept {
		room -= tokens(p.carrier)
	}
	return room
}

// roomBeside returns what the window has for pins and steps, beside the task and a summary of that size. It does not
// subtract the steps that are kept: a later compaction removes those, but a pin that is dropped never comes back.
func roomBeside(s Session, c cut, summary int) int {
	room := capacity(s) - s.Fixed() - summary
	for _, e := range slices.Concat(c.task, c.kept) {
		if e.Prompt {
			room -= tokens(e)
		}
	}
	return room
}

func compact(s Session, how compaction) (bool, error) {
	c, ok := divide(s.History(), how.keep)
	if !ok {
		return false, nil
	}
	s.Inform(how.announcement)
	info := s.Model()
	heading := "The earlier conversation was compacted into this summary:"
	summary, err := summarize(s, c, how)
	missing, isMissing := errors.AsType[NoSummary](err)
	switch {
	case isMissing && how.optional:
		return false, missing
	case isMissing:
		s.Warn(fmt.Sprintf("Only an excerpt of the conversation stays in the context, since %s.", missing))
		heading = "The earlier conversation was compacted into this excerpt:"
		summary = transcript(c.old, min(maxExcerpt, info.ContextWindow/2), false)
	case err != nil:
		return false, fmt.Errorf("the conversation could not be compacted: %w", err)
	}

	pins := carry(s, c.pins(), roomBeside(s, c, TextTokens(summary)))
	notes := append(reminders(s, c), heading)
	return true, s.Replace(c.join(pins, history.Note(strings.Join(notes, "\n\n"), quote(summary))))
}

// reminders returns the facts about the old part that bulkhead knows exactly, so that they do not depend on the summary.
func reminders(s Session, c cut) (notes []string) {
	if files := editedFiles(c.old); len(files) > 0 {
		notes = append(notes, "Files that you edited: "+strings.Join(files, ", "))
	}
	if todos := s.Todos(); todos != "" {
		notes = append(notes, "Your todo list:\n"+todos)
	}
	return notes
}
