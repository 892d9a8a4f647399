package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func cutOff(text string) scripted.Reply {
	return scripted.Reply{Text: text, Fail: scripted.OutputLimit}
}

func TestAReplyGoesOnAfterTheOutputLimit(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		s := w.Open(w.Launch(editor.Full()))
		turn := w.Turn(s, cutOff("One, "), cutOff("two, "), cutOff("three, "), scripted.Say("four."))
		equal(t, "stop reason", turn.StopReason, "end_turn")
		equal(t, "text", turn.Updates.Text(), "One, two, three, four.")
		has(t, turn.Requests[1].Last().Text, "limit on output")

		turn = w.Turn(s, cutOff("a"), cutOff("b"), cutOff("c"), cutOff("d"))
		equal(t, "the fourth time", fmt.Sprint(turn.StopReason, len(turn.Requests)), "max_tokens4")

		glob := call("glob", JSON{"pattern": "*"})
		turn = w.Turn(s, cutOff("a"), cutOff("b"), glob, cutOff("c"), cutOff("d"))
		equal(t, "with a call between", turn.StopReason, "end_turn")

		delegate, _ := task(w, "", cutOff("Planning. "), glob, cutOff("The first half, "), scripted.Say("and the second."))
		equal(t, "a subagent's report", w.Turn(s, calls(delegate)).Result(0).Text, "The first half, and the second.")
	})
}

func TestARepeatingModelIsWarnedFirst(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	read := call("read", JSON{"path": "nothing"})
	turn := w.Turn(w.Open(ed), read, read, read, scripted.Say("It is not there."))
	lacks(t, turn.Requests[2].Text(), "same calls")
	has(t, turn.Requests[3].Last().Text, "same calls")
	equal(t, "questions", len(ed.Permissions()), 0)
}

func TestCallsWrittenAsText(t *testing.T) {
	const written = `<tool_call>{"name": "write", "arguments": {"path": "a.txt", "content": "x"}}</tool_call>`
	eachAPI(t, func(t *testing.T, w *world.World) {
		ed := w.Launch(editor.Plain())
		s := w.Open(ed)
		answer(ed, editor.RejectOnce)
		has(t, w.Turn(s, scripted.Say(written)).Result(0).Text, "rejected")

		answer(ed, editor.AllowOnce)
		quoted := w.Turn(s, scripted.Say("The format is:\n```\n"+written+"\n```\nThat is all."))
		equal(t, "requests after a quoted call", len(quoted.Requests), 1)
		split := w.Turn(s, cutOff(written[:50]), scripted.Say(written[50:]))
		has(t, split.Requests[2].Last().Text, "nothing was run")
		thought := w.Turn(s, scripted.Reply{Thought: "I will write it.\n" + written}, scripted.Reply{Thought: written, Text: "Writing."})
		has(t, thought.Requests[1].Last().Text+thought.Requests[2].Last().Text, "inside your reasoning")
		equal(t, "written", exists(w, "a.txt"), false)

		turn := w.Turn(s, thinking(scripted.Say("Writing it.\n"+written)))
		equal(t, "content", w.Read("a.txt"), "x")
		sent := turn.Requests[1].Messages
		equal(t, "the reply as it is sent back", fmt.Sprint(strings.TrimSpace(sent[len(sent)-2].Text), len(sent[len(sent)-2].Calls)), "Writing it.1")

		broken := scripted.Say(`<tool_call>{"name": "write", "arguments": {"path": </tool_call>`)
		has(t, w.Turn(s, broken).Requests[1].Last().Text, "nothing was run")
		_, err := w.Start(s, broken, broken, broken, broken).Turn()
		has(t, fmt.Sprint(err), "keeps writing tool calls as text")
	})
}

func TestOtherAgentsNames(t *testing.T) {
	w := newWorld(t)
	w.Write("a.js", "one()\n")
	w.Configure(JSON{"permissions": rules("deny", "read", "*.pem"), "tools": JSON{"bash": false}})
	s := w.Open(w.Launch(editor.Plain()), w.Server("ctx", "alpha"))
	turn := w.Turn(s,
		call("Read", JSON{"file_path": "a.js"}),
		call("Edit", JSON{"filePath": "a.js", "oldString": "one", "newString": "two"}),
		call("mcp__ctx__whoami", JSON{}),
		call("ctx_big", JSON{"bytes": "10"}),
		call("read_file", JSON{"file_path": "key.pem"}),
		call("Bash", JSON{"command": "true"}),
		call("ctx_whoamy", JSON{}))
	has(t, turn.Result(0).Text, "one()")
	equal(t, "edited", w.Read("a.js"), "two()\n")
	has(t, turn.Result(2).Text, "answered-by-alpha")
	equal(t, "a number sent as a string failed", turn.Updates.ToolCalls()[3].Status, "completed")
	has(t, turn.Result(4).Text, "denied")
	has(t, turn.Result(5).Text, "not available")
	has(t, turn.Result(6).Text, "Did you mean ctx_whoami")
	equal(t, "advertised", slices.Contains(turn.Requests[0].ToolNames(), "Read"), false)
}

func TestAHistoryThatDrawsServerErrorsIsRescued(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		w.Model.Handle(func(r *scripted.Request) scripted.Reply {
			if len(r.Messages[0].Media) > 0 {
				return soon(scripted.ServerError)
			}
			return scripted.Say("Fine.")
		})
		s := w.Open(w.Launch(editor.Plain()))
		turn, err := s.Prompt("Remember marzipan.", picture())
		w.Must(err)
		has(t, turn.Updates.Told(), "without the conversation's attachments (1)", "Fine.")

		w.Model.Handle(func(*scripted.Request) scripted.Reply { return soon(scripted.ServerError) })
		_, err = s.Prompt("During an outage.")
		has(t, fmt.Sprint(err), "Gave up after 7 attempts")
		sent := w.Turn(s).Requests[0].Text()
		has(t, sent, "marzipan", "Fine.", "During an outage.")
		lacks(t, sent, "summary")
	})
}

func TestAnOverflowAfterARejectionCompacts(t *testing.T) {
	w := newWorld(t)
	s := w.Open(w.Launch(editor.Plain()))
	w.Turn(s, scripted.Say("An old answer."))
	turn := w.Turn(s, scripted.Fail(scripted.BadRequest), scripted.Fail(scripted.Overflow), scripted.Say("A new answer."))
	has(t, turn.Updates.Told(), "Compacting", "A new answer.")
}

func TestStoppedAndBrokenRepliesAreCounted(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		const perOutputToken = 15e-6
		long := strings.Repeat("word ", 20_000) // at least 20,000 tokens
		s := w.Open(w.Launch(editor.Plain()))
		cost := func() float64 { return s.Updates().Last("usage_update").Cost.Amount }
		w.Turn(s, scripted.Reply{Text: long, Fail: scripted.Cut}, scripted.Reply{Text: "End.", NoUsage: true, Usage: &scripted.Usage{}})
		broken := cost()

		running := w.Start(s, scripted.Hang(long+"Stop here."))
		w.Must(s.Await("the text", func(us editor.Updates) bool { return strings.Contains(us.Text(), "Stop here.") }))
		w.Must(s.Cancel())
		running.End()
		if stopped := cost() - broken; min(broken, stopped) < 20_000*perOutputToken {
			t.Errorf("a broken reply cost %v, and a stopped one %v", broken, stopped)
		}
	})
}
