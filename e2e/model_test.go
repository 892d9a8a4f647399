package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// eachAPI runs a test with a model that speaks each wire API in turn.
func eachAPI(t *testing.T, test func(t *testing.T, w *world.World)) {
	t.Helper()
	t.Parallel()
	for _, api := range scripted.APIs() {
		t.Run(api, func(t *testing.T) {
			w := newWorld(t)
			w.Configure(JSON{"model": "test/deep", "providers": JSON{"test": w.Provider(api)}})
			test(t, w)
		})
	}
}

func window(w *world.World, tokens int) {
	w.Configure(JSON{"providers": JSON{"test": JSON{"models": JSON{"m": JSON{"contextWindow": tokens}, "deep": JSON{"contextWindow": tokens}}}}})
}

func picture() acp.ContentBlock {
	var b bytes.Buffer
	if err := png.Encode(&b, image.NewGray(image.Rect(0, 0, 32, 32))); err != nil {
		panic(err)
	}
	return acp.ImageBlock(base64.StdEncoding.EncodeToString(b.Bytes()), "image/png")
}

func thinking(r scripted.Reply) scripted.Reply {
	r.Thought = "Let me see <&>."
	return r
}

func soon(how scripted.Failure) scripted.Reply {
	return scripted.Reply{Fail: how, RetryAfter: time.Millisecond}
}

func TestEachRequestRepeatsTheLast(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		w.Write("a.txt", "<a> & b")
		ed := w.Launch(editor.Plain())
		s := w.Open(ed, w.Server("ctx", "alpha"))
		read := scripted.ToolCall{Name: "read", Args: `{ "path": "a.txt", "description": "<&>" }`}
		w.Turn(s, thinking(calls(read, read)), thinking(scripted.Call("ctx_media", "")), thinking(scripted.Say("One.")))
		w.Must(s.SetMode("plan"))
		hanging := w.Start(s, scripted.Hang(""))
		hanging.AwaitRequest(1)
		w.Must(s.Cancel())
		hanging.End()
		w.Turn(s, thinking(calls(read)))
		w.Must(ed.Kill())
		w.Turn(w.Reopen(w.Launch(editor.Plain()), s.ID, w.Server("ctx", "alpha")))

		requests := w.Model.Requests()
		equal(t, "requests", len(requests), 7)
		for i := 1; i < len(requests); i++ {
			if err := scripted.Repeats(requests[i-1], requests[i]); err != nil {
				t.Errorf("request %d: %v", i, err)
			}
		}
	})
}

func TestPassingFailuresAreRetriedInSight(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		s := w.Open(w.Launch(editor.Full()))
		for _, how := range []scripted.Failure{scripted.RateLimit, scripted.Overloaded, scripted.ServerError, scripted.HTMLPage, scripted.Empty} {
			turn := w.Turn(s, soon(how), scripted.Say("Recovered."))
			equal(t, string(how), turn.Updates.Text(), "Recovered.")
			has(t, turn.Updates.Told(), "Trying again")
		}
		startsOver := w.Turn(s, scripted.Reply{Text: "One, two", Fail: scripted.Cut}, scripted.Reply{Chunks: []string{"One,", " two, three."}})
		equal(t, "a reply that starts over", startsOver.Updates.Text(), "One, two, three.")
		goesOn := w.Turn(s, scripted.Reply{Text: "Four, five", Fail: scripted.StreamError}, scripted.Say(", six."))
		equal(t, "a reply that goes on", goesOn.Updates.Text(), "Four, five, six.")
		has(t, goesOn.Requests[1].Text(), "Four, five", "cut off")
	})
}

func TestLastingFailuresAreToldAndTheSessionGoesOn(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		s := w.Open(w.Launch(editor.Plain()))
		for how, code := range map[scripted.Failure]int{scripted.SpentQuota: -32603, scripted.UnknownModel: -32603, scripted.BadKey: -32000} {
			running := w.Start(s, scripted.Fail(how))
			_, err := running.Turn()
			equal(t, string(how)+": code", editor.Code(err), code)
			equal(t, string(how)+": attempts", len(running.Script.Requests()), 1)
		}
		_, err := w.Start(s, scripted.Reply{Fail: scripted.RateLimit, RetryAfter: time.Hour}).Turn()
		has(t, fmt.Sprint(err), "1h")

		cutCall := call("write", JSON{"path": "a.txt", "content": "a long text"})
		cutCall.Fail = scripted.OutputLimit
		equal(t, "the output limit in mid call, four times", w.Turn(s, cutCall, cutCall, cutCall, cutCall).StopReason, "max_tokens")
		equal(t, "it ran", exists(w, "a.txt"), false)

		refused := w.Turn(s, scripted.Fail(scripted.Refusal))
		equal(t, "a refusal", refused.StopReason, "refusal")
		next := w.Turn(s)
		equal(t, "the next turn", next.StopReason, "end_turn")
		equal(t, "prompts sent, of 7", strings.Count(next.Requests[0].Text(), "Go on."), 6)
	})
}

func TestSwitchingModels(t *testing.T) {
	w := newWorld(t)
	for _, api := range scripted.APIs() {
		w.Configure(JSON{"providers": JSON{api: w.Provider(api)}})
	}
	ed := w.Launch(editor.Zed())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	for _, api := range append(scripted.APIs(), scripted.Anthropic) {
		_, err := s.SetOption("model", api+"/deep")
		w.Must(err)
		turn := w.Turn(s, thinking(scripted.Call("ctx_media", "")), scripted.Reply{Text: "Seen.", Usage: &scripted.Usage{Input: 50_000, Output: 1000}})
		equal(t, "API", turn.Requests[0].API, api)
		has(t, turn.Updates.Thoughts(), "Let me see")
		usage := turn.Updates.Last("usage_update")
		equal(t, "context", fmt.Sprint(usage.Used, usage.Size), "51000 200000")
	}
	if cost := s.Updates().Last("usage_update").Cost.Amount; cost < 5*0.165 || cost > 1 {
		t.Errorf("cost: got %v, want five times $0.165 and a little", cost)
	}
	_, err := s.SetOption("effort", "high")
	w.Must(err)
	w.Must(ed.Quit())
	s = w.Reopen(w.Launch(editor.Zed()), s.ID)
	equal(t, "stored choices", s.Options.Get("model").Current+" "+s.Options.Get("effort").Current, "anthropic/deep high")
	if w.Turn(s).Requests[0].Effort == "" {
		t.Error("the effort was not sent")
	}
}

func TestPruningAndCompaction(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		window(w, 20_000)
		w.Model.SetContextLimit(20_000)
		s := w.Open(w.Launch(editor.Plain()))
		w.Must(s.SetMode("accept-edits"))
		var reads, talks []scripted.Step
		for i := range 12 {
			name := fmt.Sprint(i, ".txt")
			w.Write(name, strings.Repeat("a line of the file "+name+"\n", 300))
			reads = append(reads, thinking(call("read", JSON{"path": name})))
			talk := thinking(write(fmt.Sprint("new", name)))
			talk.Text = fmt.Sprint("Step ", i, strings.Repeat(" and so on", 800))
			talks = append(talks, talk)
		}
		turn := w.Turn(s, reads...)
		has(t, turn.Updates.Told(), "old tool output")
		lacks(t, turn.Updates.Told(), "Compacting")
		has(t, turn.Requests[12].Text(), "dropped to save context", "file 11.txt")

		turn = w.Turn(s, talks...)
		equal(t, "requests", len(turn.Requests), 13)
		has(t, turn.Updates.Told(), "Compacting")
		last := turn.Requests[12].Text()
		has(t, last, "Go on.", "compacted into this summary", "Step 11", "Working folder")
		lacks(t, last, "Step 0 ")
		for _, request := range w.Model.Requests() {
			if request.Tokens > 20_000 {
				t.Errorf("a request had %d tokens", request.Tokens)
			}
		}
		w.Must(s.Close())
		replayed := w.Reopen(s.Editor, s.ID).Replayed
		has(t, replayed.Text(), "Step 0 ")
		equal(t, "replayed calls", len(replayed.ToolCalls()), 24)
	})
}

func TestOverflowCompactsAndRetriesOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		s := w.Open(w.Launch(editor.Plain()))
		w.Turn(s, scripted.Say("An old answer."))
		turn := w.Turn(s, scripted.Fail(scripted.Overflow), scripted.Say("A new answer."))
		has(t, turn.Updates.Told(), "Compacting", "A new answer.")
		lacks(t, turn.Requests[1].Text(), "An old answer.")

		hopeless := w.Start(s, scripted.Fail(scripted.Overflow), scripted.Fail(scripted.Overflow))
		if _, err := hopeless.Turn(); err == nil {
			t.Error("a second overflow did not fail the turn")
		}
		equal(t, "attempts", len(hopeless.Script.Requests()), 2)
		next := w.Turn(s).Requests[0].Text()
		has(t, next, "A new answer.")
		lacks(t, next, hopeless.Script.Tag)
	})
}

func TestARefusedHistoryIsShed(t *testing.T) {
	eachAPI(t, func(t *testing.T, w *world.World) {
		poison := make(chan func(*scripted.Request) bool, 1)
		poison <- func(*scripted.Request) bool { return false }
		judge := func(r *scripted.Request) scripted.Reply {
			refuses := <-poison
			defer func() { poison <- refuses }()
			if refuses(r) {
				return scripted.Fail(scripted.BadRequest)
			}
			return scripted.Say("Fine.")
		}
		refuse := func(f func(*scripted.Request) bool) { <-poison; poison <- f }
		w.Model.Handle(judge)
		w.Model.HandleSide(judge)
		s := w.Open(w.Launch(editor.Plain()))
		_, err := s.Prompt("Remember marzipan.", picture())
		w.Must(err)

		refuse(func(r *scripted.Request) bool { return len(r.Messages[0].Media) > 0 })
		has(t, w.Command(s, "Again."), "without the conversation's attachments (1)", "Fine.")
		equal(t, "the turn after", w.Command(s, "Once more."), "Fine.")

		// A prompt that is refused whatever else is left out costs only itself.
		refuse(func(r *scripted.Request) bool { return strings.Contains(r.Text(), "forbidden") })
		if _, err := s.Prompt("Say the forbidden."); err == nil {
			t.Error("a refused prompt did not fail")
		}
		equal(t, "the turn after", w.Command(s, "Never mind."), "Fine.")
		requests := w.Model.Requests()
		has(t, requests[len(requests)-1].Text(), "marzipan")

		refuse(func(r *scripted.Request) bool { return strings.Contains(r.Text(), "marzipan") })
		has(t, w.Command(s, "And now?"), "Fine.")
		equal(t, "the turn after", w.Command(s, "Good."), "Fine.")
	})
}

func TestCompactAndContextCommands(t *testing.T) {
	w := newWorld(t)
	w.Write("AGENTS.md", "Be careful.")
	s := w.Open(w.Launch(editor.Plain()), w.Server("ctx", "alpha"))
	has(t, w.Command(s, "/compact"), "nothing to compact")
	w.Turn(s, write("kept.txt"), scripted.Say(strings.Repeat("A long answer. ", 500)))
	has(t, w.Command(s, "/context"), "System prompt", "AGENTS.md", "Tools of ctx", "History", "1000000")
	w.Model.HandleSide(func(r *scripted.Request) scripted.Reply {
		has(t, r.Last().Text, "the tests")
		return scripted.Say("The gist.")
	})
	has(t, w.Command(s, "/compact the tests"), "Compacted")
	sent := w.Turn(s).Requests[0].Text()
	has(t, sent, "The gist.", "kept.txt", "Be careful.", "Instructions of alpha")
	lacks(t, sent, "A long answer.")
}

func TestAHugePromptIsCutAndKept(t *testing.T) {
	w := newWorld(t)
	window(w, 20_000)
	w.Model.SetContextLimit(20_000)
	script := w.Model.Script()
	turn, err := w.Open(w.Launch(editor.Plain())).Prompt("Read this. "+script.Tag, acp.TextBlock(strings.Repeat("line\n", 200_000)))
	w.Must(err)
	equal(t, "stop reason", turn.StopReason, "end_turn")
	_, path, _ := strings.Cut(script.Requests()[0].Last().Text, "The whole is in ")
	equal(t, "bytes kept", len(w.Read(strings.TrimSuffix(path, "]"))), 1_000_000)
}

func TestALoopIsStoppedAndTheUserAsked(t *testing.T) {
	w := newWorld(t)
	w.Model.Handle(func(*scripted.Request) scripted.Reply { return call("glob", JSON{"pattern": "*.go"}) })
	ed := w.Launch(editor.Plain())
	answers := make(chan string, 2)
	answers <- editor.AllowOnce
	answers <- editor.RejectOnce
	ed.OnPermission(func(editor.Permission) string { return <-answers })
	turn, err := w.Open(ed).Prompt("Go.")
	w.Must(err)
	equal(t, "stop reason", turn.StopReason, "max_turn_requests")
	equal(t, "steps", len(w.Model.Requests()), 10)
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	w := newWorld(t)
	same := scripted.ToolCall{ID: "call_0", Name: "glob", Args: `{"pattern":"*"}`}
	other := scripted.ToolCall{ID: same.ID, Name: "glob", Args: `{"pattern":"*.go"}`}
	turn := w.Turn(w.Open(w.Launch(editor.JetBrains())),
		scripted.Call("read", `{"path": "a`), scripted.Call("no.such tool", ""), call("read", JSON{"path": []int{1}}), calls(same, other, same), calls(same))
	has(t, turn.Result(0).Text, "not a JSON object")
	has(t, turn.Result(1).Text, "there is no tool")
	has(t, turn.Result(2).Text, "path")
	equal(t, "calls shown", len(turn.Updates.ToolCalls()), 6)
}

func TestASecondWindow(t *testing.T) {
	w := newWorld(t)
	first := w.Open(w.Launch(editor.Plain()))
	w.Turn(first, scripted.Say("From the first."))
	ed := w.Launch(editor.Plain())
	second := w.Reopen(ed, first.ID)
	has(t, second.Replayed.Text(), "From the first.")
	_, err := second.Prompt("Hello.")
	has(t, fmt.Sprint(err), "another window")
	has(t, fmt.Sprint(second.Delete()), "another window")

	// A fork of a running turn is whole, and does not disturb it.
	running := w.Start(first, scripted.Hang("Still going"))
	running.AwaitRequest(1)
	fork, err := ed.Fork(first.ID, w.Project)
	w.Must(err)
	has(t, w.Turn(fork).Requests[0].Text(), "From the first.", running.Script.Tag)
	w.Must(first.Close())
	has(t, w.Turn(w.Reopen(ed, first.ID)).Requests[0].Text(), running.Script.Tag)
}

func TestOnASmallWindowTheModelStillSeesItsResults(t *testing.T) {
	w := newWorld(t)
	window(w, 16_000)
	w.Model.SetContextLimit(16_000)
	var steps []scripted.Step
	for i := range 4 {
		read := toolCall("read", JSON{"path": w.Write(fmt.Sprint(i, ".txt"), strings.Repeat(fmt.Sprintf("the body of file %d\n", i), 1900))})
		steps = append(steps, calls(read, read, read))
	}
	turn := w.Turn(w.Open(w.Launch(editor.Plain())), steps...)
	for i, request := range turn.Requests[1:] {
		for _, result := range request.Results() {
			has(t, result.Text, fmt.Sprint("the body of file ", i), "offset")
		}
		equal(t, "results", len(request.Results()), 3)
	}
}

func TestInstructionsThatFillTheWindowAreNamedAndNotCompactedAtEachStep(t *testing.T) {
	w := newWorld(t)
	window(w, 8000)
	w.Write("AGENTS.md", strings.Repeat("Be careful. ", 2500))
	turn := w.Turn(w.Open(w.Launch(editor.Plain())), call("glob", JSON{"pattern": "a"}), call("glob", JSON{"pattern": "b"}))
	has(t, turn.Updates.Told(), "shorten the instructions")
	equal(t, "requests", len(w.Model.Requests()), 3)
}

func TestAStrayRefusalOrAStopDuringARescueLosesNothing(t *testing.T) {
	w := newWorld(t)
	s := w.Open(w.Launch(editor.Plain()))
	w.Turn(s, scripted.Say("An old answer."))
	refused := scripted.Fail(scripted.BadRequest)
	has(t, w.Turn(s, refused).Requests[1].Text(), "An old answer.")
	running := w.Start(s, refused, refused, refused, refused, scripted.Hang(""))
	has(t, running.AwaitRequest(5).Text(), "left out")
	w.Must(s.Cancel())
	running.End()
	has(t, w.Turn(s).Requests[0].Text(), "An old answer.")
}

func TestACallCutOffBehindAnotherIsTold(t *testing.T) {
	w := newWorld(t)
	reply := calls(toolCall("glob", JSON{"pattern": "*"}), toolCall("write", JSON{"path": "a.txt", "content": "a long text"}))
	reply.Fail = scripted.OutputLimit
	turn := w.Turn(w.Open(w.Launch(editor.Plain())), reply)
	has(t, turn.Updates.Told(), "limit on output")
	has(t, turn.Requests[1].Last().Text, "was dropped")
}
