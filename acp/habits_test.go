package acp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/linktest"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func startTexts(s *editor.Session, texts ...string) *editor.Pending {
	var more []sdk.ContentBlock
	for _, text := range texts[1:] {
		more = append(more, sdk.TextBlock(text))
	}
	return s.Start(texts[0], more...)
}

func told(w *world.World, prompt *editor.Pending) string {
	turn, err := prompt.Turn()
	w.Must(err)
	return turn.Updates.Told()
}

// startAvante sends messages, newest first, as avante does.
func startAvante(s *editor.Session, messages ...string) *editor.Pending {
	texts := []string{"<selected_code>x := 1</selected_code>"}
	for _, m := range messages {
		texts = append(texts, "<previous_user_message>"+m+"</previous_user_message>")
	}
	note := fmt.Sprintf("<system_context>Continuing from previous session with %d recent user messages</system_context>", len(messages))
	return startTexts(s, append(texts, note)...)
}

func TestCodeCompanionsBuffersAreLeftAlone(t *testing.T) {
	w, ed, _ := embed(t, editor.CodeCompanion())
	w.Write("a.txt", "one\n")
	w.Turn(w.Open(ed), scripted.Call("edit", `{"path":"a.txt","old_string":"one","new_string":"two"}`))
	equal(t, "the file", w.Read("a.txt"), "two\n")
	equal(t, "requests for files", len(ed.Received("fs/read_text_file"))+len(ed.Received("fs/write_text_file")), 0)
	equal(t, "what it is asked with", ed.Permissions()[0].ToolCall.Content[0].Type, "diff")
}

func TestCodeCompanionIsAskedInTheTitle(t *testing.T) {
	patch := func(body string) scripted.Reply {
		return scripted.Call("apply_patch", fmt.Sprintf(`{"input":%q}`, "*** Begin Patch\n"+body+"\n*** End Patch"))
	}
	for name, c := range map[string]struct {
		call scripted.Reply
		want []string
	}{
		"a command":  {scripted.Call("bash", `{"command":"touch a\ntouch b"}`), []string{"```sh\ntouch a\ntouch b\n```", "means: Always allow"}},
		"a server":   {scripted.Call("ctx_echo", `{"text":"drop it"}`), []string{"ctx: echo", `"text": "drop it"`}},
		"two files":  {patch("*** Add File: p\n+first\n*** Add File: q\n+second"), []string{"+first", "+second"}},
		"a deletion": {patch("*** Delete File: a.txt"), []string{"+++ /dev/null", "-one"}},
		"a link":     {scripted.Call("write", `{"path":"link","content":"two\n"}`), []string{"link → ", "+two"}},
		"a plan":     {scripted.Call("exit_plan", `{"plan":"1. Do this"}`), []string{"1. Do this", "and accept edits"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, ed, _ := embed(t, editor.CodeCompanion())
			w.Configure(world.JSON{"tools": world.JSON{"apply_patch": true}})
			target := w.Write("a.txt", "one\n")
			s := w.Open(ed, w.Server("ctx", "alpha"))
			switch name {
			case "a command":
				w.NeedShell()
			case "a link":
				linktest.Make(t, target, w.Path("link"))
			case "a plan":
				w.Must(s.SetMode("plan"))
			}
			ed.OnPermission(func(editor.Permission) string { return editor.RejectOnce })
			shown := w.Turn(s, c.call).Updates.ToolCalls()[0].Title
			equal(t, "the call's title is code", strings.HasPrefix(shown, "`") && strings.Count(shown, "`") == 2, true)
			asked := ed.Permissions()[0].ToolCall
			equal(t, "content that would hide the title", len(asked.Content), 0)
			for _, want := range c.want {
				contains(t, "the question", asked.Title, want)
			}
		})
	}
}

func TestCodeCompanionsMessageComesLast(t *testing.T) {
	w, ed, _ := embed(t, editor.CodeCompanion())
	s := w.Open(ed)
	contains(t, "a command after the rules", told(w, startTexts(s, "Sharing `AGENTS.md`", "/undo")), "nothing to undo")

	sent := []string{"Sharing a file"}
	for _, message := range []string{"First.", "Second."} {
		script := w.Model.Script(scripted.Hang("Working."))
		sent = append(sent, message+script.Tag)
		prompt := startTexts(s, sent...)
		request, err := script.Await(w.Context(), 1)
		w.Must(err)
		equal(t, "copies of the stopped message", strings.Count(request.Text(), "First."), 1)
		equal(t, "copies of its file", strings.Count(request.Text(), "Sharing a file"), 1)
		w.Must(s.Cancel())
		told(w, prompt)
	}
	contains(t, "a command after Stop", told(w, startTexts(s, append(sent, "/undo")...)), "Took back “Second.")
}

func TestAvantesPromptIsUnwrapped(t *testing.T) {
	w, ed, _ := embed(t, editor.Avante())
	s := w.Open(ed)
	first, second := w.Model.Script(), w.Model.Script()
	told(w, startAvante(s, "First."+first.Tag))
	told(w, startAvante(s, "Second."+second.Tag, "First."+first.Tag))
	last := second.Requests()[0].Last().Text
	equal(t, "the new message comes first", strings.HasPrefix(last, "Second."), true)
	contains(t, "the prompt", last, "x := 1")
	equal(t, "anything old or wrapped", strings.Contains(last, "First.") || strings.Contains(last, "previous"), false)
	contains(t, "a command", told(w, startAvante(s, " /undo", "Second.", "First.")), "Took back “Second.")
}

func TestAvanteIsAskedOnlyWhatItHonours(t *testing.T) {
	w, ed, _ := embed(t, editor.Avante())
	s := w.Open(ed)
	ed.Ignore(askPermission)
	prompt := startAvante(s, w.Model.Script(writeCall()).Tag)
	w.Must(ed.Await("the question", func() bool { return len(ed.Permissions()) > 0 }))
	w.Must(s.Cancel())
	told(w, prompt)
	asked := ed.Permissions()[0]
	var kinds []string
	for _, o := range asked.Options {
		kinds = append(kinds, o.Kind)
	}
	equal(t, "the options", strings.Join(kinds, " "), "allow_once reject_once")
	equal(t, "a new file has an old text", asked.ToolCall.Content[0].OldText != nil, true)
	equal(t, "withdrawals", len(ed.Received("$/cancel_request")), 0)
}

func TestNoticeIsNotRepeatedWhereItShows(t *testing.T) {
	for _, profile := range []editor.Profile{editor.Avante(), editor.AgentShell()} {
		t.Run(profile.Name, func(t *testing.T) {
			w, ed, _ := embed(t, profile)
			s := w.Open(ed, editor.Stdio("ghost", "no-such-program"))
			w.Must(s.Await("the notice", func(shown editor.Updates) bool { return strings.Contains(shown.Told(), "ghost") }))
			equal(t, "said again", strings.Contains(told(w, startAvante(s, w.Model.Script().Tag)), "ghost"), false)
		})
	}
}

func TestAgentShellShowsACommandOnce(t *testing.T) {
	w, ed, _ := embed(t, editor.AgentShell())
	w.NeedShell()
	turn := w.Turn(w.Open(ed), scripted.Call("bash", `{"command":"touch a"}`), scripted.Call("bash", "{\"command\":\"touch '```'\"}"))
	asked := ed.Permissions()
	contains(t, "the input", string(asked[0].ToolCall.RawInput), "touch a")
	equal(t, "the content", len(asked[0].ToolCall.Content), 0)
	contains(t, "a command that would break its fence", asked[1].ToolCall.Content.Text(), "touch '```'")
	equal(t, "the command is put back", slices.ContainsFunc(turn.Updates, func(u editor.Update) bool {
		return u.Status == "in_progress" && strings.Contains(u.Content.Text(), "touch a")
	}), true)
}

func TestAvanteIsShownASubagent(t *testing.T) {
	w, ed, _ := embed(t, editor.Avante())
	task := scripted.Call("task", `{"description":"Look","prompt":"`+w.Model.Script().Tag+`"}`)
	turn, err := startAvante(w.Open(ed), w.Model.Script(task).Tag).Turn()
	w.Must(err)
	equal(t, "the call's kind", turn.Updates.ToolCalls()[0].ToolKind, "other")
}

func TestUnusedSessionsAreNotOffered(t *testing.T) {
	for _, profile := range []editor.Profile{editor.CodeCompanion(), editor.AgentShell()} {
		t.Run(profile.Name, func(t *testing.T) {
			w, ed, _ := embed(t, profile)
			used := w.Open(ed)
			w.Turn(used)
			w.Open(ed)
			list, err := ed.List(sdk.ListSessionsRequest{})
			w.Must(err)
			equal(t, "sessions", len(list.Sessions), 1)
			equal(t, "the session", string(list.Sessions[0].SessionId), used.ID)
		})
	}
}
