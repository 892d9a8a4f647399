package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/evict"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/undo"
	"bulkhead/internal/textfmt"
)

// Direction is the three steps of undoing a turn, or those of redoing one.
type Direction struct {
	// Next returns the checkpoint of the turn to act on, or nil if there is none.
	Next func() (*record.Checkpoint, error)
	// RestoreFiles changes the files.
	RestoreFiles func(ctx context.Context, changes undo.Changes) (undo.Report, error)
	// RestoreHistory changes the conversation and the plan. It then gives the model note, unless that is empty.
	RestoreHistory func(c *record.Checkpoint, note string) error
}

type undoTurn interface {
	speaker
	Backward() Direction
	Forward() Direction
	// Note adds words of bulkhead's own to the model's history.
	Note(text string) error
	// Shorten gives a path as the user would write it.
	Shorten(path string) string
}

func undoCommand() Command {
	return Command{
		Name: "undo", Description: "Take back the last turn and its changes to files",
		Run: func(ctx context.Context, t Turn, args string) ([]model.Part, error) {
			const done = "Took back “%s”. The model no longer sees that turn; /redo brings it back.\n"
			return nil, restorer{t, t.Backward(), "undo", done}.run(ctx, args)
		},
	}
}

func redoCommand() Command {
	return Command{
		Name: "redo", Description: "Bring back what /undo took",
		Run: func(ctx context.Context, t Turn, args string) ([]model.Part, error) {
			return nil, restorer{t, t.Forward(), "redo", "Brought back “%s”.\n"}.run(ctx, args)
		},
	}
}

// restorer runs /undo or /redo.
type restorer struct {
	turn      undoTurn
	direction Direction
	verb      string
	// done is the answer on success. Its argument is the turn's prompt.
	done string
}

func (r restorer) run(ctx context.Context, args string) error {
	if args != "" {
		r.turn.Say("Nothing was done: /%s takes no arguments, and acts on a whole turn. For a part, ask in your own words.", r.verb)
		return nil
	}
	if err := r.restore(ctx); err != nil {
		return fmt.Errorf("cannot %s: %w", r.verb, err)
	}
	return nil
}

func (r restorer) restore(ctx context.Context) error {
	t := r.turn
	checkpoint, err := r.direction.Next()
	if err != nil {
		return err
	}
	if checkpoint == nil {
		t.Say("There is nothing to %s.", r.verb)
		return nil
	}
	report, err := r.direction.RestoreFiles(ctx, checkpoint.Changes)
	if err != nil {
		return err
	}
	if report.Stopped {
		t.Say("Stopped part of the way. Type /%s again to finish.\n", r.verb)
		sayReport(t, report)
		if len(report.Restored) == 0 {
			return nil
		}
		return t.Note(changedFilesNote(report.Restored))
	}
	var left []string
	for _, file := range report.Left {
		left = append(left, file.Path)
	}
	if err := r.direction.RestoreHistory(checkpoint, changedFilesNote(left)); err != nil {
		return err
	}
	t.Say(r.done, checkpoint.Prompt)
	sayReport(t, report)
	return nil
}

// changedFilesNote tells the model of files whose state its history does not explain. It is empty for no files.
func changedFilesNote(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "These files are not as this history left them: " + strings.Join(firstListed(paths), ", ")
}

func sayReport(t undoTurn, report undo.Report) {
	name := func(path string) string { return tool.OneLine(t.Shorten(path)) }
	files := func(heading string, paths []string) {
		if len(paths) > 0 {
			t.Say("\n%s (%d):\n%s\n", heading, len(paths), textfmt.List(firstListed(paths), name))
		}
	}
	files("Files restored", report.Restored)
	files("Of those, someone else changed these during the turn. Their change is kept, and so is what came before it", report.Partial)
	if len(report.Left) > 0 {
		t.Say("\nFiles left alone (%d):\n%s\n", len(report.Left), textfmt.List(leftLines(report.Left, name), func(line string) string { return line }))
	}
	days := evict.Default().RecoveredAge / evict.Day
	if report.Replaced != "" {
		t.Say("\nWhat this removed or overwrote is kept for %d days. To have a file back, copy it from `%s`.\n", days, report.Replaced)
	}
	if report.Earlier != "" {
		t.Say("\nWhat the files left alone held before the turn is kept for %d days in `%s`.\n", days, report.Earlier)
	}
	for _, note := range report.Notes {
		t.Say("\n%s\n", note)
	}
}

// leftLines names the files with their reasons. Each reason has its own limit, so that a common one hides no rare one.
func leftLines(left []undo.Left, name func(string) string) (lines []string) {
	counts := map[string]int{}
	for _, file := range left {
		counts[file.Reason]++
		if counts[file.Reason] <= maxListed {
			lines = append(lines, name(file.Path)+": "+file.Reason)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if more := counts[reason] - maxListed; more > 0 {
			lines = append(lines, fmt.Sprintf("%d more, of which each: %s", more, reason))
		}
	}
	return lines
}
