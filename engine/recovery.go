package engine

import (
	"fmt"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/prompts"
	"bulkhead/engine/internal/repeat"
	"bulkhead/engine/internal/tool"
)

// maxRecoveries is how many times in a row a model is told to go on after a cut-off reply, and likewise to write a call
// again. A call that runs resets both counts.
const maxRecoveries = 3

// goOn is the StopReason of a turn that has not ended.
const goOn StopReason = ""

// recovery decides after each step whether the turn goes on. It gives the model a note if its reply was cut off, if it
// wrote a call that cannot be run, or if it keeps repeating the same calls.
type recovery struct {
	t              *turn
	loop           repeat.Loop
	cuts, badCalls int
	// unfinished is the text of the replies that the next one continues.
	unfinished string
}

// after returns why the turn should end with this reply and the results of its calls, or else goOn.
func (rec *recovery) after(r reply, results []tool.Result) (StopReason, error) {
	rec.unfinished = ""
	switch {
	case len(r.calls) > 0:
		return rec.afterCalls(r, results)
	case r.stop == model.StopLength:
		return rec.afterCut(r.text)
	case r.badCall != "":
		return rec.afterBadCall(r.badCall)
	}
	return StopEndTurn, nil
}

func (rec *recovery) afterCalls(r reply, results []tool.Result) (StopReason, error) {
	t := rec.t
	if err := t.ctx.Err(); err != nil {
		return "", err // some calls have no result yet, so no note may follow
	}
	rec.cuts, rec.badCalls = 0, 0
	if r.stop == model.StopLength {
		if err := rec.continueCut(); err != nil {
			return "", err
		}
	}
	step := make([]repeat.Call, len(r.calls))
	for i, call := range r.calls {
		step[i] = repeat.Call{
			Name: call.Name, Args: string(call.Args) + call.BadArgs,
			Result: model.JoinText(results[i].Content), Progress: results[i].Waiting,
		}
	}
	switch rec.loop.Step(step) {
	case repeat.Warn:
		return goOn, t.s.record.AddNote(prompts.Repeating)
	case repeat.Stop:
		return rec.askAboutLoop()
	default:
		return goOn, nil
	}
}

func (rec *recovery) afterCut(text string) (StopReason, error) {
	t := rec.t
	rec.cuts++
	if rec.cuts > maxRecoveries {
		t.s.notices.send(LevelWarning, "The reply was cut off at the model's limit on output %d times in a row. "+
			"Ask for less at a time, or tell it to go on.", rec.cuts)
		return StopMaxTokens, t.s.record.AddNote(prompts.TooLong)
	}
	rec.unfinished = text
	return goOn, rec.continueCut()
}

func (rec *recovery) continueCut() error {
	rec.t.s.notices.send(LevelInfo, "The reply reached the model's limit on output. Telling it to go on.")
	return rec.t.s.record.AddNote(prompts.TooLong)
}

func (rec *recovery) afterBadCall(problem string) (StopReason, error) {
	t := rec.t
	rec.badCalls++
	if rec.badCalls > maxRecoveries {
		return "", fmt.Errorf("%s keeps writing tool calls as text that cannot be run. "+
			"Check that its server has tool calling switched on, with the model's own chat template, or choose another model", t.model.Info.ID)
	}
	t.s.notices.send(LevelInfo, "The model wrote a tool call as text that cannot be run. Asking it to try again.")
	return goOn, t.s.record.AddNote(prompts.BadCall(problem))
}

// askAboutLoop asks the user whether a model that still repeats itself after a warning may go on.
func (rec *recovery) askAboutLoop() (StopReason, error) {
	t := rec.t
	choice := t.s.client.confirm(t.ctx, "loop", "The model keeps repeating the same calls",
		"It has made the same calls several times over, and seems to be stuck.",
		Option{AllowOnce, "Let it go on"}, Option{RejectOnce, "Stop it"})
	if choice == AllowOnce {
		return goOn, t.s.record.AddNote(prompts.StillRepeating)
	}
	if t.ctx.Err() == nil {
		t.s.notices.send(LevelWarning, "The model was stopped, since it kept repeating the same calls.")
	}
	return StopLoop, t.s.record.AddNote(prompts.StillRepeating)
}
