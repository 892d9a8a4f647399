package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

// What every kept store holds.
const (
	manifestFile = "sessions.json"
	title        = "Fix the sum"
	granted      = `{"command":"mkdir -p ."}`
	denied       = `{"command":"rmdir build"}`
	summary      = "So far they have only talked."
	forgotten    = "The model will forget this."
)

// manifest says what the version that wrote a store made of its sessions.
type manifest struct {
	// Work has tool calls, an image, a rule, a switch and a subagent, and ends in a turn that a kill cut short.
	Work      session `json:"work"`
	Compacted session `json:"compacted"`
	Undone    session `json:"undone"`
	// Granted has an "always" answer. That holds only in the folder where it was given, so it works in /, which every
	// machine has, and its command changes nothing.
	Granted session `json:"granted"`
}

type session struct {
	ID string `json:"id"`
	// Shown is the replay of its ended turns, and Sent the last request that is still in its history.
	Shown []string `json:"shown"`
	Sent  []string `json:"sent,omitempty"`
}

// shown lists what a replay says, without what a later version is free to present otherwise.
func shown(replay editor.Updates) (lines []string) {
	calls := replay.ToolCalls()
	for _, u := range replay {
		switch {
		case strings.HasSuffix(u.Kind, "_chunk"):
			lines = append(lines, u.Kind+": "+u.Content[0].MIME+u.Content.Text())
		case u.Kind == "plan":
			for _, entry := range u.Entries {
				lines = append(lines, fmt.Sprintf("plan: %s, %s", entry.Content, entry.Status))
			}
		case u.Kind == "tool_call":
			c := calls[0]
			calls = calls[1:]
			lines = append(lines, fmt.Sprintf("call: %s %s: %s", c.RawInput, c.Status, unfenced(c.Content)))
			for _, diff := range c.Content {
				if old, _ := json.Marshal(diff.OldText); diff.Type == "diff" {
					lines = append(lines, fmt.Sprintf("diff: %s from %s to %q", diff.Path, old, diff.NewText))
				}
			}
		}
	}
	return lines
}

func unfenced(content editor.Contents) string {
	var lines []string
	for _, block := range content {
		lines = append(lines, strings.Split(block.Text, "\n")...)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.HasPrefix(line, "```") }), "\n")
}

// sent lists the history in a request.
func sent(r *scripted.Request) []string {
	var lines []string
	for _, m := range r.Messages {
		for _, media := range m.Media {
			lines = append(lines, fmt.Sprintf("%s %x", media.MIME, sha256.Sum256(media.Data)))
		}
		one := scripted.Request{Messages: []scripted.Message{m}}
		lines = append(lines, strings.Split(one.Text(), "\n")...)
	}
	return lines
}

// newWorld has a provider that refuses reasoning whose signature was not kept.
func newWorld(t *testing.T) *world.World {
	w := world.New(t)
	w.Configure(world.JSON{"providers": world.JSON{"test": w.Provider(scripted.Anthropic)}})
	return w
}

func TestKeptStoresOpenAndGoOn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stores hold Unix paths, which an editor here would refuse")
	}
	folders, _ := filepath.Glob("testdata/v*")
	if len(folders) == 0 {
		t.Fatal("testdata holds no store")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			w := newWorld(t)
			w.Must(os.CopyFS(w.Data, os.DirFS(filepath.Join(folder, "data"))))
			text, err := os.ReadFile(filepath.Join(folder, manifestFile))
			w.Must(err)
			var m manifest
			w.Must(json.Unmarshal(text, &m))

			r := reader{t, w, w.Launch(editor.Plain())}
			r.list(m)
			r.work(m.Work)
			r.compacted(m.Compacted)
			r.undone(m.Undone)
			r.granted(m.Granted)

			// What this version added is read back along with the old.
			w.Must(r.ed.Close())
			r.ed = w.Launch(editor.Plain())
			for _, stored := range []session{m.Work, m.Compacted, m.Undone} {
				s, added := r.replay(stored)
				r.has("the later replay", added, "A new answer.")
				r.goOn(s, stored)
			}
		})
	}
}

type reader struct {
	t  *testing.T
	w  *world.World
	ed *editor.Editor
}

func (r reader) has(what, text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// rest checks that lines begin with the recorded ones, and returns those that follow.
func (r reader) rest(what string, lines, recorded []string) string {
	r.t.Helper()
	if len(recorded) == 0 || len(lines) < len(recorded) || !slices.Equal(lines[:len(recorded)], recorded) {
		r.t.Fatalf("%s is\n%s\n\nand should begin with\n%s", what, strings.Join(lines, "\n"), strings.Join(recorded, "\n"))
	}
	return strings.Join(lines[len(recorded):], "\n")
}

func (r reader) replay(stored session) (s *editor.Session, rest string) {
	r.t.Helper()
	s = r.w.Reopen(r.ed, stored.ID)
	return s, r.rest("the replay", shown(s.Replayed), stored.Shown)
}

// goOn takes a turn, and returns its request.
func (r reader) goOn(s *editor.Session, stored session) *scripted.Request {
	r.t.Helper()
	turn := r.w.Turn(s, scripted.Say("A new answer."))
	r.has("the turn", turn.Updates.Text(), "A new answer.")
	r.rest("the history", sent(turn.Requests[0]), stored.Sent)
	return turn.Requests[0]
}

func (r reader) list(m manifest) {
	page, err := r.ed.List(acp.ListSessionsRequest{})
	r.w.Must(err)
	var ids []string
	for _, info := range page.Sessions {
		ids = append(ids, string(info.SessionId))
	}
	if want := []string{m.Work.ID, m.Granted.ID, m.Undone.ID, m.Compacted.ID}; !slices.Equal(ids, want) {
		r.t.Fatalf("the sessions are %q, want %q", ids, want)
	}
	if first := page.Sessions[0]; first.Cwd != project || first.Title == nil || *first.Title != title {
		r.t.Errorf("the latest session is listed as %+v", first)
	}
}

func (r reader) work(stored session) {
	s, cut := r.replay(stored)
	r.has("the replay", strings.Join(stored.Shown, "\n"), "image/png", "agent_thought_chunk", "plan: ", "diff: "+project+"/sum.go", "The news is written.")
	r.has("the turn that was cut short", cut, `sleep 600"} failed`)
	r.has("the choices", fmt.Sprint(s.Modes.CurrentModeId, " ", s.Options.Get("model").Current), "accept-edits test/deep")

	request := r.goOn(s, stored)
	r.has("the history", strings.Join(sent(request), "\n"), "image/png", "The sign looks wrong.", "sleep 600", "Interrupted")
	if _, offered := request.Tool("fetch"); offered {
		r.t.Error("a tool that was switched off is offered")
	}
	r.has("the result of the denied command", r.w.Turn(s, scripted.Call("bash", denied)).Result(0).Text, "denied")
	if _, err := os.Stat(r.w.Path("runs")); err == nil {
		r.t.Error("the command that was cut short ran again")
	}
}

func (r reader) compacted(stored session) {
	s, _ := r.replay(stored)
	history := r.goOn(s, stored).Text()
	r.has("the replay", s.Replayed.Text(), forgotten)
	r.has("the history", history, summary, "An answer after the summary.")
	if strings.Contains(history, forgotten) {
		r.t.Error("what was compacted is sent again")
	}
}

func (r reader) undone(stored session) {
	s, _ := r.replay(stored)
	fork, err := r.ed.Fork(s.ID, r.w.Project) // A turn in the session itself would leave nothing to redo.
	r.w.Must(err)
	if strings.Contains(r.goOn(fork, stored).Text(), forgotten) {
		r.t.Error("the turn that was undone is sent again")
	}
	// The file is not where it was, so it is named and left alone.
	r.has("/redo", r.w.Command(s, "/redo"), "Brought back", "notes.txt")
	r.has("the history", r.goOn(s, stored).Text(), forgotten)
}

func (r reader) granted(stored session) {
	s, err := r.ed.Load(stored.ID, "/")
	r.w.Must(err)
	r.rest("the replay", shown(s.Replayed), stored.Shown)
	r.ed.OnPermission(func(editor.Permission) string { return editor.RejectOnce })
	turn := r.w.Turn(s, scripted.Call("bash", granted), scripted.Call("bash", `{"command":"mkdir -p ./."}`))
	r.has("the granted command", turn.Updates.ToolCalls()[0].Status, "completed")
	r.has("another command", turn.Result(1).Text, "rejected")
}
