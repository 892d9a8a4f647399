package compat

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

var write = flag.String("write", "", "write a store with this version, as the folder of this `name` in testdata")

// project is where the stored sessions worked. It is in the store, so it says nothing of the machine that wrote that.
const project = "/tmp/project"

func TestWriteStore(t *testing.T) {
	if *write == "" {
		t.Skip("runs with -write")
	}
	folder := filepath.Join("testdata", *write)
	if _, err := os.Lstat(folder); err == nil {
		t.Fatalf("%s exists, and a store that was released must stay as it is: choose another name", folder)
	}
	if err := os.Mkdir(project, 0o700); err != nil {
		t.Fatalf("the sessions need %s for a moment: %v", project, err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(project) })
	w := newWorld(t)
	w.Project = project
	w.Write("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a - b }\n")
	w.Write("notes.txt", "The first draft.\n")

	ed := w.Launch(editor.Plain())
	m := manifest{Work: writeWork(w, ed), Compacted: writeCompacted(w, ed), Undone: writeUndone(w, ed), Granted: writeGranted(w, ed)}
	w.Must(ed.Close()) // So only the last turn is in the store's log, which a kill leaves beside it.
	m.Work.Sent = writeCutTurn(w, m.Work.ID)
	keep(t, w, m, folder)
}

func writeWork(w *world.World, ed *editor.Editor) session {
	s, err := ed.Attach("session/new", editor.Attachment{
		Cwd: project, Servers: []editor.Server{w.Server("ctx", "alpha")},
		Meta: editor.Params{"bulkhead": editor.Params{
			"tools":       editor.Params{"fetch": false},
			"permissions": []editor.Params{{"action": "bash", "resource": "rmdir *", "effect": "deny"}},
		}},
	})
	w.Must(err)
	_, err = s.SetOption("model", "test/deep")
	w.Must(err)
	w.Must(s.SetMode("accept-edits"))

	var picture bytes.Buffer
	w.Must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	script := w.Model.Script(
		scripted.Reply{Thought: "The sign looks wrong.", Text: "Let me look.", Calls: scripted.Call("read", `{"path":"sum.go"}`).Calls},
		scripted.Call("edit", `{"path":"sum.go","old_string":"a - b","new_string":"a + b"}`),
		scripted.Call("todo", `{"todos":[{"content":"Fix the sum","status":"completed"},{"content":"Build it","status":"pending"}]}`),
		scripted.Say("It adds now: 2 + 2 ≠ 0."),
	)
	_, err = s.Prompt("Fix what this shows. "+script.Tag, acp.ImageBlock(base64.StdEncoding.EncodeToString(picture.Bytes()), "image/png"))
	w.Must(err)

	helper := w.Model.Script(scripted.Call("write", `{"path":"NEWS","content":"Sum adds.\n"}`), scripted.Say("The news is written."))
	w.Turn(s,
		scripted.Call("bash", `{"command":"mkdir -p build"}`),
		scripted.Call("bash", denied),
		scripted.Call("ctx_structured", `{}`),
		scripted.Call("task", fmt.Sprintf(`{"description":"Write the news","prompt":"Write the news. %s"}`, helper.Tag)),
		scripted.Say("All is built."),
	)
	_, err = s.SetTitle(title)
	w.Must(err)
	return record(w, s, nil)
}

// writeCutTurn kills the agent while a command runs, and returns what the model was last sent.
func writeCutTurn(w *world.World, id string) []string {
	ed := w.Launch(editor.Zed())
	s := w.Reopen(ed, id)
	running := w.Start(s, scripted.Call("bash", `{"command":"echo started | tee -a runs; sleep 600"}`))
	w.Must(s.Await("the command's output", func(us editor.Updates) bool {
		calls := us.ToolCalls()
		return strings.HasPrefix(calls[len(calls)-1].Meta.Output.Data, "started")
	}))
	w.Must(ed.Kill())
	return sent(running.AwaitRequest(1))
}

func writeCompacted(w *world.World, ed *editor.Editor) session {
	w.Model.HandleSide(func(*scripted.Request) scripted.Reply { return scripted.Say(summary) })
	s := w.Open(ed)
	w.Turn(s, scripted.Say(forgotten+strings.Repeat(" And so on.", 40)))
	w.Turn(s, scripted.Say("A second answer."))
	w.Command(s, "/compact")
	return record(w, s, w.Turn(s, scripted.Say("An answer after the summary.")).Requests[0])
}

func writeUndone(w *world.World, ed *editor.Editor) session {
	s := w.Open(ed)
	kept := w.Turn(s, scripted.Say("This turn stays."))
	w.Turn(s,
		scripted.Call("read", `{"path":"notes.txt"}`),
		scripted.Call("edit", `{"path":"notes.txt","old_string":"first","new_string":"second"}`),
		scripted.Say(forgotten),
	)
	w.Command(s, "/undo")
	return record(w, s, kept.Requests[0])
}

func writeGranted(w *world.World, ed *editor.Editor) session {
	ed.OnPermission(func(editor.Permission) string { return editor.AllowAlways })
	s, err := ed.NewSession("/")
	w.Must(err)
	w.Turn(s, scripted.Call("bash", granted))
	return record(w, s, nil)
}

func record(w *world.World, s *editor.Session, last *scripted.Request) session {
	loaded, err := s.Editor.Load(s.ID, s.Cwd)
	w.Must(err)
	recorded := session{ID: s.ID, Shown: shown(loaded.Replayed)}
	if last != nil {
		recorded.Sent = sent(last)
	}
	return recorded
}

// keep copies the store to folder, unless it names this machine's folders.
func keep(t *testing.T, w *world.World, m manifest, folder string) {
	staged := t.TempDir()
	text, err := json.MarshalIndent(m, "", "\t")
	w.Must(err)
	w.Write(filepath.Join(staged, manifestFile), string(text)+"\n")
	for _, name := range []string{"sessions.db", "sessions.db-wal"} {
		w.Write(filepath.Join(staged, "data", name), w.Read(filepath.Join(w.Data, name)))
	}
	w.Must(os.CopyFS(filepath.Join(staged, "data", "sessions"), os.DirFS(filepath.Join(w.Data, "sessions"))))

	here, err := os.Getwd()
	w.Must(err)
	w.Must(filepath.WalkDir(staged, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, private := range []string{w.Root, filepath.Dir(filepath.Dir(here)), filepath.Dir(os.Args[0]), world.Binary(t)} {
			if filepath.IsAbs(private) && strings.Contains(w.Read(path), private) {
				return fmt.Errorf("%s names %s", entry.Name(), private)
			}
		}
		return nil
	}))
	w.Must(os.CopyFS(folder, os.DirFS(staged)))
}
