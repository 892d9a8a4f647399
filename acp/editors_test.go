package acp_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// TestEachEditor works through the binary, kills it as the editor does, and comes back.
func TestEachEditor(t *testing.T) {
	for _, profile := range editor.Profiles() {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.NeedShell()
			w.Write("greeting.txt", "hello\n")
			ed := w.Launch(profile)
			s := w.Open(ed, w.Server("ctx", "alpha", "-stubborn"), editor.Stdio("ghost", "no-such-program"))
			_, err := s.AwaitUpdate("available_commands_update")
			w.Must(err)
			equal(t, "the model picker", s.Options.Get("model").Current, "test/m")

			turn := w.Turn(s,
				scripted.Call("read", `{"path":"greeting.txt"}`),
				scripted.Call("edit", `{"path":"greeting.txt","old_string":"hello","new_string":"goodbye"}`),
				scripted.Call("bash", `{"command":"cat greeting.txt"}`),
				scripted.Call("ctx_whoami", `{}`),
				scripted.Say("All done."))
			equal(t, "the file", w.Read("greeting.txt"), "goodbye\n")
			calls := turn.Updates.ToolCalls()
			for _, call := range calls {
				equal(t, call.Name, call.Status, "completed")
			}
			contains(t, "the command's output", calls[2].Content.Text()+calls[2].Meta.Output.Data, "goodbye")
			contains(t, "what the user is told", s.Updates().Told(), "no-such-program")
			contains(t, "what the user is told", s.Updates().Told(), "PATH")

			w.Start(s, scripted.Call("ctx_hang", `{}`))
			w.AwaitEntries("alpha", "call", 2)
			w.Must(ed.Quit())
			w.AwaitGone("alpha")

			s = w.Reopen(w.Launch(profile), s.ID, w.Server("ctx", "beta"))
			if profile.Resumes {
				equal(t, "updates before the answer", len(s.Replayed), 0)
			} else {
				contains(t, "the replay", s.Replayed.Text(), "All done.")
				contains(t, "the replay", s.Replayed.Text(), "stopped before this turn ended")
				equal(t, "the call that was cut off", s.Replayed.ToolCalls()[len(calls)].Status, "failed")
			}
			equal(t, "who answered", w.WhoAmI(s, "ctx"), "beta")
		})
	}
}

func TestNoticeFromBetweenTurnsIsSeenOnce(t *testing.T) {
	olderZed := editor.Zed()
	olderZed.Capabilities = nil
	for name, c := range map[string]struct {
		profile editor.Profile
		want    string
	}{
		"as a notice":                         {editor.Zed(), "notice"},
		"as a message":                        {olderZed, "agent_message_chunk"},
		"said again, having been hidden once": {editor.JetBrains(), "agent_message_chunk"},
	} {
		t.Run(name, func(t *testing.T) {
			w, ed, _ := embed(t, c.profile)
			s := w.Open(ed, editor.Stdio("ghost", "no-such-program"))
			w.Must(ed.Await("the notice", func() bool {
				return slices.ContainsFunc(ed.Received("session/update"), func(m editor.Message) bool { return strings.Contains(string(m.Params), "ghost") })
			}))
			w.Turn(s)
			w.Turn(s)
			var kinds []string
			for _, u := range s.Updates() {
				if strings.Contains(string(u.Raw), "ghost") {
					kinds = append(kinds, u.Kind)
				}
			}
			equal(t, "updates that name the server", strings.Join(kinds, " "), c.want)
		})
	}
}

func TestUnsavedBuffersCount(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	path := w.Write("a.txt", "saved\n")
	ed.SetBuffer(path, "unsaved\n")
	turn := w.Turn(w.Open(ed),
		scripted.Call("read", `{"path":"a.txt"}`),
		scripted.Call("edit", `{"path":"a.txt","old_string":"unsaved","new_string":"edited  "}`),
		scripted.Call("edit", `{"path":"a.txt","old_string":"edited","new_string":"edited twice"}`))
	contains(t, "what the model read", turn.Result(0).Text, "unsaved")
	equal(t, "the file, as the editor formats it", w.Read("a.txt"), "edited twice\n")
}

func TestAnswerWithoutContentIsNotAnEmptyFile(t *testing.T) {
	w, ed, _ := embed(t, editor.Full())
	w.Write("a.txt", "saved\n")
	ed.Handle("fs/read_text_file", func(context.Context, json.RawMessage) (any, error) { return editor.Params{}, nil })
	got := w.Turn(w.Open(ed), scripted.Call("read", `{"path":"a.txt"}`)).Result(0).Text
	contains(t, "what the model read", got, "saved")
}

func TestLoadThatFailsReleasesItsServers(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed)
	w.Turn(s, scripted.Reply{Chunks: slices.Repeat([]string{strings.Repeat("A long reply. ", 1000)}, 100)})
	w.Must(s.Close())

	ed.StopReading()
	load := ed.Start("session/load", editor.Attachment{SessionID: s.ID, Cwd: w.Project, Servers: []editor.Server{w.Server("ctx", "alpha")}})
	w.AwaitEntries("alpha", "start", 1)
	w.Must(load.Cancel())
	w.AwaitGone("alpha")
	ed.ResumeReading()
	equal(t, "the load's code", editor.Code(load.Wait(nil)), -32800)
	status, err := s.Status()
	w.Must(err)
	equal(t, "status", status, "saved")
}

func TestSecondWindowReadsButCannotPrompt(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	w.Turn(s, scripted.Say("From the first window."))
	second, _ := w.Embed(editor.Plain())
	view := w.Reopen(second, s.ID)
	contains(t, "the replay", view.Replayed.Text(), "From the first window.")
	_, err := view.Prompt("Hello?")
	equal(t, "a prompt's code", editor.Code(err), -32600)
	contains(t, "a prompt's error", err.Error(), "another window")

	w.Must(s.Close())
	equal(t, "once the first has closed it", w.Turn(view, scripted.Say("From the second.")).Updates.Text(), "From the second.")
}

func TestStaleBufferNeverOverwritesANewerFile(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	w.NeedShell()
	w.Write("a.txt", "one\n")
	w.Turn(w.Open(ed),
		scripted.Call("read", `{"path":"a.txt"}`),
		scripted.Call("bash", `{"command":"echo two >> a.txt"}`),
		scripted.Call("read", `{"path":"a.txt"}`),
		scripted.Call("edit", `{"path":"a.txt","old_string":"one","new_string":"three"}`))
	equal(t, "the file", w.Read("a.txt"), "three\ntwo\n")
}

func TestPickerFollowsTheSettings(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed)
	w.Turn(s)
	w.Configure(world.JSON{"model": "test/deep"})
	equal(t, "the model in use", w.Turn(s).Requests[0].Model, "deep")
	update, err := s.AwaitUpdate("config_option_update")
	w.Must(err)
	equal(t, "the picker", update.Options.Get("model").Current, "test/deep")
	w.Must(s.Close())
	equal(t, "updates of the pickers", len(s.Updates().Of("config_option_update")), 1)
}

func TestQuestionSaysWhatTheUserMustRead(t *testing.T) {
	w, ed, _ := embed(t, editor.JetBrains())
	settings, err := json.Marshal(world.JSON{"mcp": world.JSON{"servers": world.JSON{"ctx": w.ServerSettings("alpha")}}})
	w.Must(err)
	w.Write(".bulkhead/config.json", string(settings))
	ed.OnPermission(func(p editor.Permission) string { return p.Options[0].Kind })
	equal(t, "who answered", w.WhoAmI(w.Open(ed), "ctx"), "alpha")
	contains(t, "the trust question", ed.Permissions()[0].ToolCall.Content.Text(), "-journal")
}

func TestSubagentAsksInItsParentsThread(t *testing.T) {
	w, ed, _ := embed(t, editor.Zed())
	s := w.Open(ed)
	child := w.Model.Script(writeCall(), scripted.Say("It is written."))
	turn := w.Turn(s, scripted.Call("task", `{"description":"Write","prompt":"`+child.Tag+`"}`))
	equal(t, "the file", w.Read("new.txt"), "new\n")
	for _, m := range slices.Concat(ed.Received(askPermission), ed.Received("fs/write_text_file"), ed.Received("session/update")) {
		contains(t, m.Method, string(m.Params), `"sessionId":"`+s.ID+`"`)
	}
	calls := turn.Updates.ToolCalls()
	contains(t, "the report", calls[0].Content.Text(), "It is written.")
	contains(t, "the child's call", string(calls[1].Raw), `"parentToolCallId":"`+calls[0].ToolCallID+`"`)
}
