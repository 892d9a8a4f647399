package e2e

import (
	"testing"

	"bulkhead/fixtures/editor"
)

func TestInputToAJobIsAskedAboutAndUndone(t *testing.T) {
	w := newWorld(t)
	w.Write("sub/kept", "")
	commitAll(t, w)
	ed := w.Launch(editor.Plain())
	s := w.Open(ed)
	w.Turn(s, call("bash", JSON{"command": "sh", "workdir": "sub", "background": true}))
	turn := w.Turn(s, call("job", JSON{"id": 1, "stdin": "touch made; echo finished\n", "pattern": "^finished$"}))
	has(t, turn.Result(0).Text, "pattern matched")
	equal(t, "the file is made", exists(w, "sub/made"), true)
	asked := ed.Received("session/request_permission")
	if len(asked) != 2 {
		t.Fatalf("%d questions were asked", len(asked))
	}
	has(t, string(asked[0].Params), "cd sub", "(in sub)")
	has(t, string(asked[1].Params), "# stdin of job 1: sh", "touch made")
	w.Command(s, "/undo")
	equal(t, "the file is there after undo", exists(w, "sub/made"), false)
}
