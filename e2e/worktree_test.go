package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

const commit = "git add -A && git -c user.name=T -c user.email=t@example.test commit -qm work"

// repository makes a world whose project has one commit, and whose sessions may do anything that is not denied.
func repository(t *testing.T) *world.World {
	t.Helper()
	w := newWorld(t)
	w.Write("main.txt", "committed\n")
	w.Write("sub/private.txt", "marzipan\n")
	w.Write(".gitignore", "ignored\n")
	commitAll(t, w)
	w.Configure(JSON{"permissions": rules("allow", "*", "*")})
	return w
}

func withWorktree(id, cwd string) editor.Attachment {
	return editor.Attachment{SessionID: id, Cwd: cwd, Meta: JSON{"bulkhead": JSON{"worktree": true}}}
}

// openWorktree makes a session with a worktree, and returns the top of that.
func openWorktree(t *testing.T, w *world.World, ed *editor.Editor, cwd string) (*editor.Session, string) {
	t.Helper()
	before := worktrees(t, w)
	s, err := ed.Attach("session/new", withWorktree("", cwd))
	w.Must(err)
	added := slices.DeleteFunc(worktrees(t, w), func(path string) bool { return slices.Contains(before, path) })
	if len(added) != 1 {
		t.Fatalf("the new worktrees are %q", added)
	}
	return s, added[0]
}

// worktrees lists the project's linked worktrees.
func worktrees(t *testing.T, w *world.World) (paths []string) {
	t.Helper()
	for line := range strings.Lines(run(t, w, "git", "worktree", "list", "--porcelain")) {
		if path, ok := strings.CutPrefix(line, "worktree "); ok {
			paths = append(paths, filepath.FromSlash(strings.TrimSpace(path)))
		}
	}
	return paths[1:]
}

func branches(t *testing.T, w *world.World) []string {
	t.Helper()
	return strings.Fields(run(t, w, "git", "branch", "--list", "--format=%(refname:short)", "bulkhead-*"))
}

func TestAWorktreeKeepsItsWorkApartUntilItIsMerged(t *testing.T) {
	w := repository(t)
	w.Write("main.txt", "uncommitted\n")
	ed := w.Launch(editor.Zed())
	s, root := openWorktree(t, w, ed, w.Path("sub"))
	branch := branches(t, w)[0]
	w.Must(s.AwaitTold("were not carried"))
	turn := w.Turn(s, write("a.txt"), bash("pwd; cat ../main.txt"), call("read", JSON{"path": "../main.txt"}))
	has(t, turn.Result(1).Text, filepath.Join(root, "sub"), "\ncommitted")
	has(t, turn.Result(2).Text, "committed")
	equal(t, "questions", len(ed.Permissions()), 0)
	equal(t, "requests for the editor's files", len(ed.Received("fs/write_text_file"))+len(ed.Received("fs/read_text_file")), 0)
	equal(t, "in the main checkout", exists(w, "sub/a.txt"), false)

	w.Command(s, "/undo")
	equal(t, "there after /undo", exists(w, filepath.Join(root, "sub/a.txt")), false)
	w.Command(s, "/redo")
	w.Must(s.Close())
	w.Must(s.AwaitTold("The changes are kept"))
	listed, err := ed.List(acp.ListSessionsRequest{Cwd: new(w.Path("sub"))})
	w.Must(err)
	equal(t, "sessions of the original folder", len(listed.Sessions), 1)

	s, err = ed.Load(s.ID, w.Path("sub"))
	w.Must(err)
	w.Turn(s, bash(commit))
	w.Must(s.Delete())
	run(t, w, "git", "merge", branch)
	equal(t, "merged", w.Read("sub/a.txt"), "text\n")
	run(t, w, "git", "worktree", "remove", root)
	run(t, w, "git", "branch", "-d", branch)
}

func TestOnlyAnUnchangedWorktreeIsRemoved(t *testing.T) {
	for command, kept := range map[string]bool{
		"true": false, "touch ignored": false, "touch new": true, "echo more >> main.txt": true, "rm main.txt": true,
		"touch new && " + commit:                                        true,
		"git switch -qc other && touch new && " + commit:                true,
		"touch new && " + commit + " && git switch -qd HEAD~":           true,
		"git config status.showUntrackedFiles no && touch new":          true,
		"git init -q ../other && echo gitdir: ../other/.git | tee .git": true,
	} {
		t.Run(command, func(t *testing.T) {
			w := repository(t)
			s, root := openWorktree(t, w, w.Launch(editor.Plain()), w.Project)
			w.Turn(s, bash(command))
			w.Must(s.Close())
			equal(t, "the folder is kept", exists(w, root), kept)
			equal(t, "git lists it", len(worktrees(t, w)) == 1, kept)
			equal(t, "the branch is kept", len(branches(t, w)) == 1, kept)
		})
	}
}

func TestAWorktreeComesBackAndLastsUntilItsLastSessionCloses(t *testing.T) {
	w := repository(t)
	first, second := w.Launch(editor.Plain()), w.Launch(editor.Plain())
	s, root := openWorktree(t, w, first, w.Project)
	w.Turn(s, scripted.Say("Hello."))
	w.Must(s.Close())
	w.Write("later.txt", "later\n")
	run(t, w, "sh", "-c", commit)

	s, err := first.Attach("session/resume", withWorktree(s.ID, w.Project))
	w.Must(err)
	fork, err := second.Fork(s.ID, w.Project)
	w.Must(err)
	w.Must(s.Close())
	has(t, w.Turn(fork, bash("pwd; cat later.txt")).Result(0).Text, root, "later")
	w.Must(fork.Close())
	equal(t, "left after the last close", exists(w, root), false)

	// The user removes the folder, and keeps the branch.
	s = w.Reopen(first, s.ID)
	w.Turn(s, bash("touch new && "+commit))
	w.Must(s.Close())
	w.Must(os.RemoveAll(root))
	s = w.Reopen(first, s.ID)
	w.Must(s.Close())
	equal(t, "the committed file is back", exists(w, filepath.Join(root, "new")), true)

	moved, err := first.Resume(s.ID, w.Path("sub"))
	w.Must(err)
	has(t, w.Turn(moved, bash("pwd")).Result(0).Text, w.Path("sub"))
}

func TestWhatAKillLeavesIsRemovedOnlyIfUnchanged(t *testing.T) {
	w := repository(t)
	killed, other := w.Launch(editor.Plain()), w.Launch(editor.Plain())
	_, open := openWorktree(t, w, other, w.Project)
	_, unchanged := openWorktree(t, w, killed, w.Project)
	deleted, deletedRoot := openWorktree(t, w, killed, w.Project)
	s, changed := openWorktree(t, w, killed, w.Project)
	w.Turn(s, write("a.txt"))
	w.Must(killed.Kill())

	w.Must(other.Session(deleted.ID).Delete())
	equal(t, "that of a deleted session is left", exists(w, deletedRoot), false)
	openWorktree(t, w, other, w.Project)
	equal(t, "the unchanged one is left", exists(w, unchanged), false)
	equal(t, "the open one is left", exists(w, open), true)
	has(t, w.Turn(w.Reopen(other, s.ID), bash("pwd; ls")).Result(0).Text, changed, "a.txt")
}

func TestAWorktreeNeedsACommit(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	ed := w.Launch(editor.Plain())
	refusal := func(method, id string) string {
		_, err := ed.Attach(method, withWorktree(id, w.Project))
		if err == nil {
			t.Fatal(method + " succeeded")
		}
		return err.Error()
	}
	has(t, refusal("session/new", ""), "not in a git repository")
	run(t, w, "git", "init", "-q")
	has(t, refusal("session/new", ""), "has no commit")
	listed, err := ed.List(acp.ListSessionsRequest{})
	w.Must(err)
	equal(t, "sessions", len(listed.Sessions), 0)
	has(t, refusal("session/resume", w.Open(ed).ID), "has no worktree")
}

func TestAWorktreeRunsNoProgramOfTheRepository(t *testing.T) {
	w := repository(t)
	w.Write(".gitattributes", "*.txt filter=own\n")
	run(t, w, "sh", "-c", commit)
	ran := filepath.Join(w.Root, "ran")
	script := "#!/bin/sh\necho $0 >> '" + ran + "'\ncat\n"
	for _, name := range []string{"post-checkout", "reference-transaction", "post-index-change", "program"} {
		w.Must(os.Chmod(w.Write(".git/hooks/"+name, script), 0o700))
	}
	program := w.Path(".git/hooks/program")
	w.Write(".git/more", "[filter \"own\"]\nsmudge = "+program+"\nclean = "+program+"\nrequired = true\n[core]\nfsmonitor = "+program+"\n")
	run(t, w, "git", "config", "includeIf.onbranch:bulkhead-*.path", "more")

	s, root := openWorktree(t, w, w.Launch(editor.Plain()), w.Project)
	w.Turn(s, bash("touch -t 200001010000 main.txt"))
	w.Must(s.Close())
	equal(t, "the worktree is left", exists(w, root), false)
	if exists(w, ran) {
		t.Errorf("these ran:\n%s", w.Read(ran))
	}
}

func TestAWorktreeHasTheProjectsUncommittedSettings(t *testing.T) {
	w := repository(t)
	started := filepath.Join(w.Root, "started")
	w.Write("ignored/start.sh", "echo \"$PWD $1\" > '"+started+"'; shift; exec \"$@\"\n")
	settings, err := json.Marshal(JSON{
		"permissions": rules("deny", "read", "sub/private.txt", "deny", "edit", w.Path("main.txt")),
		"mcp":         JSON{"servers": JSON{"ctx": JSON{"command": append([]string{"sh", "ignored/start.sh", "${workspaceFolder}/sub"}, w.ServerCommand("alpha")...)}}},
	})
	w.Must(err)
	w.Write(".bulkhead/config.json", string(settings))
	s, root := openWorktree(t, w, w.Launch(editor.Plain()), w.Project)
	turn := w.Turn(s, bash("cat sub/private.txt"), call("read", JSON{"path": w.Path("sub/private.txt")}), bash("rm main.txt"))
	for step := range 3 {
		has(t, turn.Result(step).Text, "denied")
	}
	equal(t, "identity", w.WhoAmI(s, "ctx"), "alpha")
	equal(t, "the server's folder and argument", w.Read(started), root+" "+filepath.Join(root, "sub")+"\n")
}

func taskInWorktree(w *world.World, steps ...scripted.Step) (scripted.ToolCall, *scripted.Script) {
	script := w.Model.Script(steps...)
	return toolCall("task", JSON{"description": "A part", "prompt": "Do a part. " + script.Tag, "worktree": true}), script
}

func TestTasksInWorktreesAreJudgedAsTheirParent(t *testing.T) {
	w := repository(t)
	w.Configure(JSON{"permissions": rules("deny", "edit", "sub/private.txt", "allow", "bash", "rm *")})
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)
	w.Must(s.SetMode("accept-edits"))
	writer, script := taskInWorktree(w, write("a.txt"), write("sub/private.txt"), bash("rm -r sub"), write(w.Path("b.txt")), scripted.Say("Written."))
	idle, _ := taskInWorktree(w, scripted.Say("Nothing to do."))
	turn := w.Turn(s, calls(writer, idle))
	has(t, resultOf(script, 1), "denied")
	has(t, resultOf(script, 2), "denied")
	equal(t, "questions, which are about the parent's folder", len(ed.Permissions()), 1)
	kept := worktrees(t, w)
	if len(kept) != 1 {
		t.Fatalf("the worktrees are %q", kept)
	}
	has(t, turn.Result(0).Text, "Written.", kept[0], "git merge "+branches(t, w)[0])
	equal(t, "in the parent's folder", exists(w, "a.txt") || exists(w, "b.txt"), false)
	w.Command(s, "/undo")
	equal(t, "the task's file after /undo", w.Read(filepath.Join(kept[0], "a.txt")), "text\n")
}

func TestSubagentsStartFromTheirParentsWorktree(t *testing.T) {
	w := repository(t)
	s, root := openWorktree(t, w, w.Launch(editor.Plain()), w.Project)
	beside, _ := task(w, "general", write("a.txt"), scripted.Say("Written."))
	apart, script := taskInWorktree(w, bash("pwd; ls"), scripted.Say("Seen."))
	turn := w.Turn(s, calls(beside), bash(commit), calls(apart))
	equal(t, "in the parent's worktree", exists(w, filepath.Join(root, "a.txt")), true)
	has(t, resultOf(script, 0), "a.txt")
	lacks(t, resultOf(script, 0), root)
	has(t, turn.Result(2).Text, "was removed")
}

func TestWorktreesShareTrustAndSavedAnswers(t *testing.T) {
	w := newWorld(t)
	w.Write(".bulkhead/config.json", `{"permissions": [{"action": "bash", "resource": "echo *", "effect": "allow"}]}`)
	commitAll(t, w)
	byHand, claimant := filepath.Join(w.Root, "by-hand"), filepath.Join(w.Root, "claimant")
	run(t, w, "git", "worktree", "add", "-q", byHand)
	run(t, w, "cp", "-R", byHand, claimant)
	ed := w.Launch(editor.Plain())
	ed.OnPermission(func(p editor.Permission) string {
		if len(p.Options) == 2 { // about trust
			return editor.AllowOnce
		}
		return editor.AllowProject
	})
	// questions returns how many a turn in s brings.
	questions := func(s *editor.Session, steps ...scripted.Step) int {
		before := len(ed.Permissions())
		w.Turn(s, steps...)
		return len(ed.Permissions()) - before
	}
	in := func(dir string) *editor.Session {
		s, err := ed.NewSession(dir)
		w.Must(err)
		return s
	}
	equal(t, "at first", questions(in(byHand), bash("echo a"), bash("mkdir a"), write("a.txt")), 3)
	part, _ := taskInWorktree(w, write("a.txt"), write("b.txt"), scripted.Say("Written."))
	equal(t, "in the main checkout and a task", questions(in(w.Project), bash("echo a"), bash("mkdir b"), write("a.txt"), calls(part)), 1)
	s, _ := openWorktree(t, w, ed, w.Project)
	equal(t, "in a new worktree", questions(s, bash("echo a"), bash("mkdir c"), write("a.txt"), write("b.txt")), 0)
	equal(t, "in a folder that git does not list", questions(in(claimant), bash("mkdir d")), 2)
}
