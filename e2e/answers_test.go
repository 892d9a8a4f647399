package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
)

// lastOptions returns the options of the latest question, one on each line.
func lastOptions(ed *editor.Editor) string {
	questions := ed.Permissions()
	var lines []string
	for _, o := range questions[len(questions)-1].Options {
		lines = append(lines, o.ID+" "+o.Kind+" "+o.Name)
	}
	return strings.Join(lines, "\n")
}

func TestASavedPrefixHoldsInEveryProcessUntilRemoved(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	w.Configure(JSON{"mode": "default"}) // or the sandbox is offered too, where there is one
	first, second := w.Launch(editor.Plain()), w.Launch(editor.Plain())
	answer(first, editor.AllowProject)
	answer(second, editor.RejectOnce)
	saver, other := w.Open(first), w.Open(second)
	w.Turn(saver, bash("mkdir a"))
	equal(t, "options", lastOptions(first), "allow_once allow_once Allow\nallow_always allow_always Always allow `mkdir a`\n"+
		"reject_once reject_once Reject\nreject_always reject_always Always reject `mkdir a`\n"+
		"allow_project allow_always Always allow `mkdir *` in this project")
	w.Turn(saver, bash("rmdir a"))
	has(t, lastOptions(first), "Always allow `rmdir a` in this project")

	w.Turn(other, bash("mkdir a"), bash("rmdir a"), bash("CI=1 env TZ=UTC mkdir \"$(cat <<'END'\nb c\nEND\n)\""))
	equal(t, "questions in the other process", len(second.Permissions()), 0)
	equal(t, "made", exists(w, "b c"), true)
	w.Turn(other, bash("rmdir 'b c'"), bash("PATH=. mkdir d"), bash("mkdir $x"))
	equal(t, "questions about other commands", len(second.Permissions()), 3)
	lacks(t, lastOptions(second), "allow_project")

	has(t, w.Command(other, "/permissions forget"), "stay until")
	has(t, w.Command(other, "/permissions"), "1. allow bash mkdir *", "2. allow bash rmdir a")
	has(t, w.Command(other, "/permissions remove 3"), `no saved answer "3"`)
	has(t, w.Command(other, "/permissions remove 1"), "Removed", "1. allow bash rmdir a")
	answer(first, editor.RejectOnce)
	w.Turn(saver, bash("mkdir e"))
	equal(t, "made after the removal", exists(w, "e"), false)
	w.Command(other, "/permissions remove all")
	lacks(t, w.Command(saver, "/permissions"), "rmdir")
}

func TestASavedAnswerYieldsToDenialsAndPlanMode(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowProject)
	s := w.Open(ed)
	w.Turn(s, bash("mkdir a"), write("a.txt"))
	has(t, w.Command(s, "/permissions"), "2. allow edit ")

	w.Configure(JSON{"permissions": rules("deny", "bash", "mkdir b", "ask", "bash", "mkdir c *")})
	answer(ed, editor.RejectOnce)
	turn := w.Turn(s, bash("mkdir b"), bash("mkdir c"))
	has(t, turn.Result(0).Text, "denied")
	has(t, lastOptions(ed), "Always allow `mkdir c` in this project")
	w.Must(s.SetMode("plan"))
	equal(t, "failed in plan mode", w.Turn(s, bash("mkdir d")).Updates.ToolCalls()[0].Status, "failed")
	equal(t, "made in plan mode", exists(w, "d"), false)
}

func TestDamagedAnswersAreReportedAndKept(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowProject)
	s := w.Open(ed)
	w.Turn(s, bash("mkdir a"))
	files, err := filepath.Glob(filepath.Join(w.Data, "answers", "*.json"))
	w.Must(err)
	whole := w.Read(files[0])

	// It is damaged while a question is open.
	ed.OnPermission(func(editor.Permission) string {
		if err := os.WriteFile(files[0], []byte(whole[:len(whole)/2]), 0o600); err != nil {
			t.Error(err)
		}
		return editor.AllowProject
	})
	has(t, w.Turn(s, bash("rmdir a")).Updates.Text(), "for this call alone", files[0])
	equal(t, "removed", exists(w, "a"), false)
	answer(ed, editor.RejectOnce)
	has(t, w.Turn(s, bash("mkdir b")).Updates.Text(), "are not used", files[0])
	lacks(t, lastOptions(ed), "allow_project")
	equal(t, "the file", w.Read(files[0]), whole[:len(whole)/2])

	w.Write(files[0], whole)
	w.Turn(s, bash("mkdir b"))
	equal(t, "made once it is mended", exists(w, "b"), true)
}

func TestAcceptAllEdits(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AcceptEdits)
	s := w.Open(ed)
	for _, name := range []string{filepath.Join(w.Home, "outside.txt"), ".env"} {
		w.Turn(s, write(name))
		lacks(t, lastOptions(ed), "accept_edits")
	}
	part, _ := task(w, "general", write("a.txt"), write("b.txt"), scripted.Say("Written."))
	turn := w.Turn(s, calls(part), write("c.txt"))
	equal(t, "mode", turn.Updates.Last("current_mode_update").Mode, "accept-edits")
	equal(t, "questions", len(ed.Permissions()), 3)
	equal(t, "written", exists(w, "a.txt") && exists(w, "b.txt") && exists(w, "c.txt"), true)
}

func TestAnEditorThatGoesByKindGetsNoFurtherOptions(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.CodeCompanion())
	w.Turn(w.Open(ed), write("a.txt"))
	lacks(t, lastOptions(ed), "allow_project", "accept_edits")
}
