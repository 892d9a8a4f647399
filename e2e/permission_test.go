package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func exists(w *world.World, name string) bool {
	_, err := os.Stat(w.Path(name))
	return err == nil
}

func write(name string) scripted.Reply { return call("write", JSON{"path": name, "content": "text\n"}) }

func TestARejectionGoesBackToTheModel(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	turn := w.Turn(w.Open(ed), write("a.txt"), bash("echo a > b.txt"), scripted.Say("Understood."))
	has(t, turn.Result(0).Text, "rejected")
	equal(t, "stop reason", turn.StopReason, "end_turn")
	equal(t, "files made", exists(w, "a.txt") || exists(w, "b.txt"), false)
	equal(t, "the diff shown", ed.Permissions()[0].ToolCall.Content[0].NewText, "text\n")
	has(t, string(ed.Received("session/request_permission")[1].Params), "echo a")
}

func TestAlwaysIsNarrowAndStored(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowAlways)
	s := w.Open(ed, w.Server("ctx", "alpha"))
	w.Turn(s, bash("expr one"), bash("expr one"), scripted.Call("ctx_whoami", ""), scripted.Call("ctx_whoami", ""))
	equal(t, "requests", len(ed.Permissions()), 2)
	w.Must(ed.Quit())

	ed = w.Launch(editor.Plain())
	answer(ed, editor.RejectAlways)
	s = w.Reopen(ed, s.ID, w.Server("ctx", "alpha"))
	has(t, w.Turn(s, bash("expr one")).Result(0).Text, "one")
	equal(t, "identity", w.WhoAmI(s, "ctx"), "alpha")
	equal(t, "requests after reopening", len(ed.Permissions()), 0)

	w.Turn(s, bash("expr one; mkdir made"), bash("expr one; mkdir made"))
	equal(t, "requests for a longer command, rejected always", len(ed.Permissions()), 1)
	equal(t, "it ran", exists(w, "made"), false)
	equal(t, "another server under the name", w.WhoAmI(w.Reopen(ed, s.ID, w.Server("ctx", "beta")), "ctx"), "")
	w.Turn(w.Open(ed), bash("expr one"))
	equal(t, "requests in all", len(ed.Permissions()), 3)
}

func TestAlwaysCoversOnePipeline(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	w.Write("main.c", "kept\n")
	commitAll(t, w)
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowAlways)
	s := w.Open(ed)
	w.Turn(s, bash("git ls-files"), bash("find . -name '*.tmp' | xargs rm -f"))

	answer(ed, editor.RejectOnce)
	w.Write("a.tmp", "")
	w.Turn(s, bash("find . -name '*.tmp' | xargs rm -f 2>&1 | tail -3"), bash("git ls-files | xargs rm -f"))
	equal(t, "a.tmp is left", exists(w, "a.tmp"), false)
	equal(t, "main.c is left", exists(w, "main.c"), true)
	has(t, ed.Permissions()[len(ed.Permissions())-1].ToolCall.Title, "git ls-files | xargs")
}

func TestADeniedFolderSurvivesCommands(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	w.Write("db/migrations/1.sql", "old\n")
	w.Write("build/a.o", "")
	w.Configure(JSON{"permissions": rules("allow", "bash", "*", "deny", "edit", "db/migrations")})
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowOnce)
	turn := w.Turn(w.Open(ed), bash("rm -rf db"), bash(`for d in build db; do mv "$PWD/$d" "$d.old"; done`), bash("touch db/{a,migrations}/2.sql"),
		call("bash", JSON{"command": "rm -rf *", "workdir": "build"}))
	has(t, turn.Result(0).Text, "denied", "deny edit db/migrations")
	equal(t, "the migration is left", exists(w, "db/migrations/1.sql"), true)
	equal(t, "a migration was added", exists(w, "db/migrations/2.sql"), false)
	equal(t, "a.o is left", exists(w, "build/a.o"), false)
	equal(t, "requests", len(ed.Permissions()), 0)
}

func TestARuleAddedWhileAskingHolds(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	s := w.Open(ed)
	ed.OnPermission(func(editor.Permission) string {
		if err := s.SetTools(map[string]bool{"write": false}); err != nil {
			t.Error(err)
		}
		return editor.AllowOnce
	})
	has(t, w.Turn(s, write("a.txt")).Result(0).Text, "not available")
	equal(t, "written", exists(w, "a.txt"), false)
}

func TestModes(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	w.Configure(JSON{"permissions": rules("deny", "edit", "vault/*")})
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)

	w.Must(s.SetMode("accept-edits"))
	w.Turn(s, write("a.txt"), write(".bulkhead/config.json"), bash("mkdir b"))
	equal(t, "requests in accept-edits", len(ed.Permissions()), 2)
	equal(t, "edited", exists(w, "a.txt"), true)

	w.Must(s.SetMode("full-access"))
	turn := w.Turn(s, bash("mkdir b"), write("vault/key"))
	equal(t, "ran", exists(w, "b"), true)
	has(t, turn.Result(1).Text, "denied", "vault/*")

	w.Must(s.SetMode("plan"))
	answer(ed, editor.AllowAlways)
	plan := w.Turn(s, write("c.txt"), bash("mkdir d"), call("exit_plan", JSON{"plan": "Write c.txt."}), write("c.txt"))
	w.Must(scripted.Repeats(turn.Requests[2], plan.Requests[0]))
	has(t, plan.Requests[0].Last().Text, "Change nothing")
	has(t, plan.Result(0).Text+plan.Result(1).Text, "plan mode")
	equal(t, "requests in all", len(ed.Permissions()), 3)
	has(t, string(ed.Received("session/request_permission")[2].Params), "Write c.txt.")
	equal(t, "mode after approval", plan.Updates.Last("current_mode_update").Mode, "accept-edits")
	equal(t, "carried out", exists(w, "c.txt") && !exists(w, "d"), true)
}

func TestBrokenSettingsFailClosed(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)
	w.Must(s.SetMode("full-access"))
	w.Write(".bulkhead/config.json", `{"permissions": [{"action": "bash" "effect": "deny"}]}`)
	has(t, w.Turn(s, bash("mkdir made")).Updates.Told(), "config.json:1")
	equal(t, "it ran", exists(w, "made"), false)
}

func TestTrust(t *testing.T) {
	w := newWorld(t)
	project := func(who string) {
		w.Write(".mcp.json", toolCall("", JSON{"mcpServers": JSON{"db": w.ServerSettings(who)}}).Args)
	}
	project("first")
	ed := w.Launch(editor.Plain())
	answer(ed, editor.RejectOnce)
	s := w.Open(ed)
	has(t, w.Turn(s).Updates.Told(), "bulkhead trust")
	w.Turn(w.Open(ed))
	equal(t, "times asked", len(ed.Permissions()), 1)
	equal(t, "programs started", len(w.Entries("", "start")), 0)

	ed = w.Launch(editor.Plain())
	s = w.Open(ed)
	equal(t, "identity once trusted", w.WhoAmI(s, "db"), "first")
	has(t, string(ed.Received("session/request_permission")[0].Params), ".mcp.json", "first")

	project("second")
	answer(ed, editor.RejectOnce)
	w.Turn(s)
	w.AwaitGone("first")
	equal(t, "programs started by changed content", len(w.Entries("second", "start")), 0)
}

func TestSecretsReachNoModelAndNoFile(t *testing.T) {
	const key, token = "sk-ant-0123456789abcdefghij", "ghp_0123456789abcdefghijKLMN"
	w := newWorld(t)
	w.NeedShell()
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+key, "BULKHEAD_TOKEN=host-token-0123456789")
	w.Write("keys.txt", "key = "+key+"\nport = 1\n")
	server := w.Server("ctx", "alpha")
	server.Stdio.Env = append(server.Stdio.Env, acp.EnvVariable{Name: "API_TOKEN", Value: token})
	ed := w.Launch(editor.Plain())
	turn := w.Turn(w.Open(ed, server),
		bash("env | cut -d= -f1"), bash("cat keys.txt"), call("read", JSON{"path": "keys.txt"}),
		call("write", JSON{"path": "keys.txt", "content": "key = [hidden]\nport = 2\n"}),
		call("ctx_env", JSON{"name": "API_TOKEN"}), call("ctx_env", JSON{"name": "ANTHROPIC_API_KEY"}),
		call("edit", JSON{"path": "keys.txt", "old_string": "port = 1", "new_string": "port = 3"}))
	lacks(t, turn.Result(0).Text, "ANTHROPIC_API_KEY", "BULKHEAD_TOKEN")
	has(t, turn.Result(3).Text, "would overwrite")
	equal(t, "the server's token", turn.Result(4).Text, "[hidden]")
	equal(t, "our key in the server", turn.Result(5).Text, "(no output)")
	equal(t, "keys.txt", w.Read("keys.txt"), "key = "+key+"\nport = 3\n")
	lacks(t, string(turn.Requests[len(turn.Requests)-1].Raw), key, token)
	w.Must(ed.Close())
	stored, err := filepath.Glob(filepath.Join(w.Data, "sessions.db*"))
	w.Must(err)
	for _, file := range stored {
		if text := w.Read(file); strings.Contains(text, key) || strings.Contains(text, token) {
			t.Errorf("%s holds a secret", file)
		}
	}
	lacks(t, w.Log(), key, token)
}

func TestAlwaysStaysInItsFolderAndCanBeForgotten(t *testing.T) {
	w := newWorld(t)
	w.NeedShell()
	ed := w.Launch(editor.Plain())
	answer(ed, editor.AllowAlways)
	s := w.Open(ed)
	w.Turn(s, bash("expr one"))
	has(t, w.Command(s, "/permissions"), "allow bash expr one")
	w.Command(s, "/permissions forget")
	w.Turn(s, bash("expr one"))
	s, err := ed.Resume(s.ID, t.TempDir())
	w.Must(err)
	w.Turn(s, bash("expr one"))
	equal(t, "requests", len(ed.Permissions()), 3)
}

func TestRulesKnowToolsByTheirOwnNames(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("long", 20) + "_delete"
	w.Configure(JSON{"permissions": rules("deny", "db_drop.table", "*", "deny", "*_delete", "*", "deny", "read_resource", "identity://self")})
	s := w.Open(w.Launch(editor.Plain()), w.Server("db", "alpha", "-names", "drop.table,"+long))
	w.Must(s.SetMode("full-access"))
	for _, name := range []string{"drop.table", long} {
		if _, err := s.CallTool("db", name, nil); err == nil {
			t.Errorf("%s ran", name)
		}
	}
	turn := w.Turn(s, call("read_resource", JSON{"server": "db", "uri": "identity://self"}))
	has(t, turn.Result(0).Text, "denied")
	lacks(t, strings.Join(turn.Requests[0].ToolNames(), " "), "drop", "long")
}
