package cli

import (
	"cmp"
	"fmt"
	"strings"

	"bulkhead/engine"
)

// transcript prints a journal as Markdown that also reads well as it is.
type transcript struct {
	out  *printer
	full bool

	flowing engine.EventType  // the kind of text that the last event continued
	titles  map[string]string // of the calls that have not ended
}

func (t *transcript) begin(info engine.Info) {
	t.titles = map[string]string{}
	t.out.printf("# %s\n\nSession %s in %s, started %s\n",
		cmp.Or(oneLine(info.Title), "Untitled"), info.ID, info.Cwd, info.CreatedAt.Local().Format(minutes))
}

func (t *transcript) add(event engine.Event) {
	switch event.Type {
	case engine.EventTurnStarted, engine.EventSteered:
		t.paragraph("## User\n\n" + blocksText(event.Prompt) + "\n\n## Agent")
	case engine.EventText:
		t.stream(event, "")
	case engine.EventThought:
		if t.full {
			t.stream(event, "Thinking: ")
		}
	case engine.EventToolCall:
		t.titles[event.CallID] = brief(event.Call.Title)
		t.paragraph("> " + t.titles[event.CallID])
		if t.full {
			t.code(callDetail(event.Call))
		}
	case engine.EventToolResult:
		t.result(t.titles[event.CallID], event.Result)
		delete(t.titles, event.CallID)
	case engine.EventPlan:
		t.paragraph(planText(event.Plan))
	case engine.EventNotice:
		t.paragraph("Notice: " + event.Text)
	case engine.EventTurnEnded:
		if event.End.Reason != engine.StopEndTurn {
			t.paragraph("Stopped: " + endText(*event.End))
		}
	default:
	}
}

func (t *transcript) result(title string, r *engine.ToolResult) {
	text := blocksText(r.Content)
	switch {
	case t.full && r.IsError:
		t.paragraph("> " + title + " failed:")
		t.code(text)
	case t.full:
		t.paragraph("> " + title + " gave:")
		t.code(text)
	case r.IsError:
		t.paragraph("> " + title + " failed: " + brief(text))
	}
}

// stream joins the pieces in which a reply was streamed.
func (t *transcript) stream(event engine.Event, label string) {
	if t.flowing != event.Type {
		t.paragraph(label)
	}
	t.flowing = event.Type
	t.out.write(event.Text)
}

func (t *transcript) paragraph(text string) {
	t.flowing = ""
	t.out.endLine()
	t.out.write("\n" + text)
}

func (t *transcript) code(text string) {
	if text == "" {
		return
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	t.paragraph(fmt.Sprintf("%s\n%s\n%s", fence, strings.TrimRight(text, "\n"), fence))
}
