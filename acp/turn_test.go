package acp_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

const askPermission = "session/request_permission"

// embed returns a world, and an editor whose engine runs in this process.
func embed(t *testing.T, profile editor.Profile) (*world.World, *editor.Editor, *engine.Engine) {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	ed, e := w.Embed(profile)
	return w, ed, e
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %.1000q lacks %q", what, got, want)
	}
}

func writeCall() scripted.Reply {
	return scripted.Call("write", `{"path":"new.txt","content":"new\n"}`)
}

// held is a step that says its text once release is closed.
func held(release <-chan struct{}, text string) scripted.Func {
	return func(r *scripted.Request) scripted.Reply {
		select {
		case <-release:
		case <-r.Gone:
		}
		return scripted.Say(text)
	}
}

func TestCancelNeverOvertakesItsPrompt(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	for range 25 {
		turn := w.Start(s, scripted.Hang(""))
		w.Must(s.Cancel())
		equal(t, "stop reason", turn.End().StopReason, "cancelled")
	}
	w.Must(s.Cancel())
	equal(t, "the turn after a cancel of nothing", w.Turn(s).StopReason, "end_turn")
}

func TestMessagesOfASessionKeepTheirOrder(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	var sent []*editor.Pending
	for range 10 {
		sent = append(sent,
			ed.Start("session/close", editor.Params{"sessionId": s.ID}),
			ed.Start("session/load", editor.Params{"sessionId": s.ID, "cwd": w.Project}),
			ed.Start("session/set_mode", editor.Params{"sessionId": s.ID, "modeId": "plan"}))
	}
	equal(t, "stop reason", w.Turn(s).StopReason, "end_turn")
	for _, p := range sent {
		w.Must(p.Wait(nil))
	}
}

func TestSlowRequestHoldsUpNothing(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s, other := w.Open(ed, w.Server("ctx", "alpha")), w.Open(ed, w.Server("ctx", "beta"))
	call := ed.Start("_bulkhead/mcp/call", editor.Params{"sessionId": s.ID, "server": "ctx", "name": "hang"})
	w.AwaitEntries("alpha", "call", 1)
	equal(t, "the same session", w.WhoAmI(s, "ctx"), "alpha")
	equal(t, "another session", w.WhoAmI(other, "ctx"), "beta")
	w.Must(call.Cancel())
	equal(t, "the cancelled call's code", editor.Code(call.Wait(nil)), -32800)
	w.AwaitEntries("alpha", "cancelled", 1)
}

func TestStopWorksWhateverIsUnanswered(t *testing.T) {
	calls := map[string]scripted.Reply{
		askPermission:        writeCall(),
		"fs/read_text_file":  scripted.Call("read", `{"path":"old.txt"}`),
		"fs/write_text_file": writeCall(),
		"elicitation/create": scripted.Call("ctx_elicit", `{}`),
	}
	stops := map[string]func(*editor.Session) error{
		"cancel": (*editor.Session).Cancel, "close": (*editor.Session).Close, "delete": (*editor.Session).Delete,
		"end of input": func(s *editor.Session) error { return s.Editor.CloseInput() },
	}
	for method, call := range calls {
		for name, stop := range stops {
			t.Run(method+"/"+name, func(t *testing.T) {
				w, ed, _ := embed(t, editor.Full())
				w.Write("old.txt", "old\n")
				ed.Ignore(method)
				turn := w.Start(w.Open(ed, w.Server("ctx", "alpha")), call, scripted.Hang(""))
				question, err := ed.AwaitMessage(method)
				w.Must(err)
				var asked struct{ SessionID string }
				w.Must(json.Unmarshal(question.Params, &asked))
				w.Must(stop(ed.Session(asked.SessionID)))
				equal(t, "stop reason", turn.End().StopReason, "cancelled")
				withdrawal, err := ed.AwaitMessage("$/cancel_request")
				w.Must(err)
				equal(t, "what was withdrawn", string(withdrawal.Params), `{"requestId":`+string(question.ID)+`}`)
			})
		}
	}
}

func TestOnlyAClearYesPermits(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	for _, reply := range []string{
		`{"outcome":{"outcome":"cancelled","optionId":"allow_once"}}`, `{"outcome":{"outcome":"selected","optionId":"yes"}}`,
		`{"outcome":{"outcome":"selected"}}`, `{"outcome":"selected"}`, `{"action":"accept"}`, `null`, `true`, `an error`,
	} {
		ed.Handle(askPermission, func(context.Context, json.RawMessage) (any, error) { return json.RawMessage(reply), nil })
		turn := w.Turn(s, writeCall())
		equal(t, "the call after "+reply, turn.Updates.ToolCalls()[0].Status, "failed")
	}
}

func TestEditorThatStopsReadingLosesNothing(t *testing.T) {
	w, ed, e := embed(t, editor.Plain())
	s := w.Open(ed)
	session, err := e.Session(w.Context(), s.ID)
	w.Must(err)
	chunks := make([]string, 2000)
	for i := range chunks {
		chunks[i] = fmt.Sprintf("%999d\n", i)
	}
	ed.StopReading()
	turn := w.Start(s, scripted.Reply{Chunks: chunks, Calls: []scripted.ToolCall{{Name: "glob", Args: `{"pattern":"*"}`}}}, scripted.Hang(""))
	turn.AwaitRequest(2)
	w.Must(s.Cancel())
	for event, err := range session.Events(w.Context(), 0) {
		w.Must(err)
		if event.Type == engine.EventTurnEnded {
			break
		}
	}
	ed.ResumeReading()
	ended := turn.End()
	equal(t, "stop reason", ended.StopReason, "cancelled")
	equal(t, "text", ended.Updates.Text(), strings.Join(chunks, ""))
	if n := len(ended.Updates); n > len(chunks)/2 {
		t.Errorf("%d updates for %d chunks: they were not merged", n, len(chunks))
	}
}

func TestLoadDuringATurn(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	release := make(chan struct{})
	ed.OnPermission(func(editor.Permission) string { <-release; return editor.AllowOnce })
	turn := w.Start(s, writeCall())
	_, err := ed.AwaitMessage(askPermission)
	w.Must(err)
	loaded := w.Reopen(ed, s.ID)
	close(release)
	contains(t, "the replay", loaded.Replayed.UserText(), "Go on.")
	equal(t, "the replayed call", loaded.Replayed.ToolCalls()[0].Status, "pending")
	equal(t, "stop reason", turn.End().StopReason, "end_turn")
	equal(t, "questions", len(ed.Permissions()), 1)
	equal(t, "the file", w.Read("new.txt"), "new\n")
}

func TestWhatAHostDoesIsShown(t *testing.T) {
	w, ed, e := embed(t, editor.Plain())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	session, err := e.Session(w.Context(), s.ID)
	w.Must(err)
	script := w.Model.Script(scripted.Say("To the host."))
	_, err = session.Prompt(w.Context(), engine.Text("From a host. "+script.Tag))
	w.Must(err)
	w.Must(s.AwaitTold("To the host."))
	contains(t, "the host's prompt", s.Updates().UserText(), "From a host.")

	w.Must(e.Delete(w.Context(), s.ID))
	equal(t, "servers left", len(w.Living("alpha")), 0)
	_, err = s.Prompt("Hello?")
	equal(t, "a prompt's code", editor.Code(err), -32002)
}

func TestSteering(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	release := make(chan struct{})
	turn := w.Start(s, held(release, "Tabs."))
	turn.AwaitRequest(1)
	outcome, err := s.Steer("Use spaces.")
	w.Must(err)
	equal(t, "during a turn", outcome, "injected")
	close(release)
	ended := turn.End()
	contains(t, "the model's next request", ended.Requests[len(ended.Requests)-1].Last().Text, "Use spaces.")

	var idle struct{ Outcome, Reason string }
	w.Must(s.Call("_session/steering", editor.Params{
		"prompt": []sdk.ContentBlock{sdk.TextBlock("Never sent.")},
		"_meta":  editor.Params{"steering": editor.Params{"idleBehavior": "promptRequired"}},
	}, &idle))
	equal(t, "when a prompt is required", idle.Outcome+" "+idle.Reason, "promptRequired noRunningTurn")

	outcome, err = s.Steer(w.Model.Script(scripted.Say("A turn of its own.")).Tag)
	w.Must(err)
	equal(t, "between turns", outcome, "startedNewTurn")
	w.Must(s.AwaitTold("A turn of its own."))
	equal(t, "echoes of the editor's own messages", s.Updates().UserText(), "")
	replay := w.Reopen(ed, s.ID).Replayed.UserText()
	contains(t, "the replay", replay, "Use spaces.")
	equal(t, "the replay has the refused message", strings.Contains(replay, "Never sent."), false)
}

func TestEveryKindOfBlockReachesTheModelAndIsReplayed(t *testing.T) {
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	w, ed, _ := embed(t, editor.JetBrains())
	s := w.Open(ed)
	script := w.Model.Script()
	blocks := []sdk.ContentBlock{
		sdk.ImageBlock(pixel, "image/png"),
		sdk.ResourceLinkBlock("linked.go", "file:///linked.go"),
		sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: &sdk.TextResourceContents{Uri: "file:///a.go", Text: "the selection"}}),
		sdk.ResourceBlock(sdk.EmbeddedResourceResource{BlobResourceContents: &sdk.BlobResourceContents{Uri: "file:///b.png", MimeType: new("image/png"), Blob: pixel}}),
	}
	_, err := s.Prompt(script.Tag, blocks...)
	w.Must(err)
	got := script.Requests()[0].Last()
	contains(t, "the prompt", got.Text, "linked.go")
	contains(t, "the prompt", got.Text, "the selection")
	equal(t, "images", len(got.Media), 2)
	var types []string
	for _, u := range w.Reopen(ed, s.ID).Replayed.Of("user_message_chunk") {
		types = append(types, u.Content[0].Type)
	}
	equal(t, "replayed blocks", strings.Join(types, " "), "text image resource_link resource resource")
}

func TestPromptOf20MB(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	blob := base64.StdEncoding.EncodeToString(make([]byte, 15e6))
	w.Must(ed.WriteLine(`{"jsonrpc":"2.0","id":"big","method":"session/prompt","params":{"sessionId":"` + s.ID +
		`","prompt":[{"type":"resource","resource":{"uri":"file:///big.bin","blob":"` + blob + `"}}]}}`))
	w.Must(ed.Await("its answer", func() bool {
		return slices.ContainsFunc(ed.Received(""), func(m editor.Message) bool { return string(m.ID) == `"big"` })
	}))
	answers := ed.Received("")
	equal(t, "result", string(answers[len(answers)-1].Result), `{"stopReason":"end_turn"}`)
}

func TestPlan(t *testing.T) {
	w, ed, _ := embed(t, editor.JetBrains())
	s := w.Open(ed)
	turn := w.Turn(s, scripted.Call("todo", `{"todos":[{"content":"Read","status":"completed"},{"content":"Fix","status":"in_progress"}]}`))
	for name, updates := range map[string]editor.Updates{"live": turn.Updates, "replayed": w.Reopen(ed, s.ID).Replayed} {
		if entries := updates.Last("plan").Entries; len(entries) != 2 || entries[1].Content != "Fix" || entries[1].Status != "in_progress" {
			t.Errorf("%s: %+v after %q", name, entries, turn.Result(0).Text)
		}
	}
}

func TestStopGetsThroughAFullQueue(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	busy, s := w.Open(ed, w.Server("ctx", "alpha")), w.Open(ed)
	turn := w.Start(s, scripted.Hang(""))
	turn.AwaitRequest(1)
	ed.Ignore(askPermission)
	var last *editor.Pending
	for range 1100 {
		last = ed.Start("_bulkhead/mcp/call", editor.Params{"sessionId": busy.ID, "server": "ctx", "name": "whoami"})
	}
	contains(t, "the last request's error", fmt.Sprint(last.Wait(nil)), "the limit is 1024 requests")
	w.Must(s.Cancel())
	equal(t, "stop reason", turn.End().StopReason, "cancelled")
	w.Must(busy.Close())
}

func TestReplayWaitsForWhatAClosedSessionStillHasToSay(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	chunks := slices.Repeat([]string{strings.Repeat("word ", 2000)}, 200)
	ed.StopReading()
	turn := w.Start(s, scripted.Reply{Chunks: chunks, Calls: []scripted.ToolCall{{Name: "glob", Args: `{"pattern":"*"}`}}}, scripted.Hang(""))
	turn.AwaitRequest(2)
	closing := ed.Start("session/close", editor.Params{"sessionId": s.ID})
	load := ed.Start("session/load", editor.Attachment{SessionID: s.ID, Cwd: w.Project, Servers: []editor.Server{w.Server("ctx", "alpha")}})
	w.AwaitEntries("alpha", "start", 1)
	ed.ResumeReading()
	ended := turn.End()
	equal(t, "replayed before the turn's end", ended.Updates.UserText(), "")
	equal(t, "the turn's text", ended.Updates.Text(), strings.Join(chunks, ""))
	w.Must(closing.Wait(nil))
	w.Must(load.Wait(nil))
}

func TestParallelCallsShowInTheModelsOrder(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	var reply scripted.Reply
	for i := range 20 {
		reply.Calls = append(reply.Calls, scripted.ToolCall{Name: "read", Args: fmt.Sprintf(`{"path":"f%d"}`, i)})
	}
	calls := w.Turn(w.Open(ed), reply).Updates.ToolCalls()
	for i := range reply.Calls {
		equal(t, "title", calls[i].Title, fmt.Sprint("Read f", i))
	}
}

func TestRequestShowsAnMCPCallsArguments(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	w.Turn(w.Open(ed, w.Server("ctx", "alpha")), scripted.Call("ctx_echo", `{"text":"drop table"}`))
	contains(t, "the request", ed.Permissions()[0].ToolCall.Content.Text(), `"text": "drop table"`)
}

func TestRefusedPromptsUpdatesComeBeforeItsError(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed)
	for i := range 15 {
		misspelt := fmt.Sprint("misspelt", strings.Repeat("x", i), "end")
		w.Configure(world.JSON{"model": nil, "providers": nil, misspelt: true})
		_, err := s.Prompt("Hello?")
		equal(t, "the prompt's code", editor.Code(err), -32000)
		messages := ed.Messages()
		warning := slices.IndexFunc(messages, func(m editor.Message) bool { return strings.Contains(string(m.Params), misspelt) })
		if warning < 0 || !slices.ContainsFunc(messages[warning:], func(m editor.Message) bool { return m.Error != nil }) {
			t.Fatalf("prompt %d: the warning about its settings did not come before its error", i)
		}
	}
}
