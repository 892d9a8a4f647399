package e2e

import (
	"testing"

	"bulkhead/fixtures/editor"
)

func TestEverydayCommandsAskNothing(t *testing.T) {
	w := newWorld(t)
	w.Write("sub/a.txt", "one\n")
	commitAll(t, w)
	w.Configure(JSON{"permissions": rules("allow", "bash", "git status *")})
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)
	has(t, w.Turn(s, bash(`cd sub && git status 2>&1 | tail -5; echo "exit: $?"`)).Result(0).Text, "clean", "exit: 0")

	w.Configure(JSON{"permissions": rules("allow", "bash", "*", "deny", "bash", "git push", "deny", "edit", "a.txt")})
	turn := w.Turn(s, bash("cat > new.txt <<E\n$PWD\nE"), bash("git push origin main"), bash("sed -i s/one/two/ sub/a.txt"),
		call("bash", JSON{"command": "rm new.txt", "workdir": "sub"}))
	has(t, turn.Result(1).Text, "denied")
	has(t, turn.Result(2).Text, "denied")
	has(t, turn.Result(3).Text, "No such file")
	equal(t, "written", exists(w, "new.txt"), true)
	equal(t, "requests", len(ed.Permissions()), 0)
}

func TestNoChangeIsOverwrittenUnseen(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	w.Configure(JSON{"permissions": rules("allow", "*", "*")})
	path := w.Write("a.txt", "one\n")
	ed := w.Launch(editor.Zed())
	ed.SetBuffer(path, "one\n")
	s := w.Open(ed)
	w.Turn(s, bash("echo two >> a.txt"), call("edit", JSON{"path": "a.txt", "old_string": "one", "new_string": "1"}))
	equal(t, "after an edit beside a stale buffer", w.Read("a.txt"), "1\ntwo\n")

	w.Must(ed.Quit())
	w.Write("a.txt", "mine\n")
	has(t, w.Turn(w.Reopen(w.Launch(editor.Zed()), s.ID), write("a.txt")).Result(0).Text, "changed since you read it")
	equal(t, "after a restart", w.Read("a.txt"), "mine\n")
}
