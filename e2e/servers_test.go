package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func projectServers(w *world.World, servers JSON) { w.Configure(JSON{"mcp": JSON{"servers": servers}}) }

func TestProjectServers(t *testing.T) {
	w := newWorld(t)
	projectServers(w, JSON{"db": w.ServerSettings("project")})
	ed := w.Launch(editor.Plain())
	a, b := w.Open(ed), w.Open(ed, w.Server("db", "broken", "-needs", w.Path("missing")))
	equal(t, "the project's server", w.WhoAmI(a, "db"), "project")
	equal(t, "behind a failed server of the session's", w.WhoAmI(b, "db"), "")
	w.Must(b.AwaitTold(`"db" failed`))
	lacks(t, a.Updates().Told(), "failed")
	has(t, w.Command(b, "/mcp"), "**db** (session): failed", "missing")

	b = w.Reopen(ed, b.ID)
	equal(t, "once that is withdrawn", w.WhoAmI(b, "db"), "project")
	equal(t, "processes started", len(w.Entries("project", "start")), 1)

	w.Command(b, "/mcp disable db")
	equal(t, "switched off", w.WhoAmI(b, "db"), "")
	equal(t, "in the other session", w.WhoAmI(a, "db"), "project")

	projectServers(w, JSON{"db": w.ServerSettings("edited")})
	equal(t, "after an edit of the settings", w.WhoAmI(a, "db"), "edited")
	w.AwaitGone("project")
	w.Must(a.Close())
	equal(t, "alive for the last session", len(w.Living("edited")), 1)
	w.Must(b.Close())
	equal(t, "alive after it", len(w.Living("edited")), 0)
}

func TestAMistakeInSettingsIsToldOnce(t *testing.T) {
	w := newWorld(t)
	w.Configure(JSON{"permisions": []JSON{}}) //nolint:misspell // the mistake under test
	s := w.Open(w.Launch(editor.Zed()))
	w.Turn(s)
	w.Turn(s)
	told := s.Updates().Told()
	has(t, told, w.SettingsFile()+":", `"permissions"`)
	equal(t, "times told", strings.Count(told, "permisions"), 1) //nolint:misspell // the mistake under test
}

func TestResults(t *testing.T) {
	w := newWorld(t)
	turn := w.Turn(w.Open(w.Launch(editor.Plain()), w.Server("ctx", "alpha")),
		scripted.Call("ctx_media", ""), scripted.Call("ctx_structured", ""), scripted.Call("ctx_fail", ""), scripted.Call("ctx_big", ""),
		scripted.Func(func(r *scripted.Request) scripted.Reply {
			for word := range strings.FieldsSeq(r.Results()[0].Text) {
				if strings.HasPrefix(word, w.Data) {
					return call("read", JSON{"path": strings.TrimRight(word, ".,;:]"), "offset": 9000, "limit": 1})
				}
			}
			return scripted.Say("no path")
		}),
		call("list_resources", nil), call("read_resource", JSON{"server": "ctx", "uri": "identity://echo/hello"}))
	equal(t, "images sent", len(turn.Requests[1].Last().Media), 1)
	has(t, turn.Result(0).Text, "audio")
	has(t, turn.Result(1).Text, `"identity":"alpha"`)
	lacks(t, turn.Result(1).Text, "trace")
	equal(t, "status of an error", turn.Updates.ToolCalls()[2].Status, "failed")
	if size := len(turn.Result(3).Text); size > 50<<10 {
		t.Errorf("an oversized result gave the model %d bytes", size)
	}
	has(t, turn.Result(4).Text, "9000")
	has(t, turn.Result(5).Text, "identity://self", "identity://echo/{text}")
	has(t, turn.Result(6).Text, "hello")
}

func TestPromptsAreCommands(t *testing.T) {
	w := newWorld(t)
	s := w.Open(w.Launch(editor.Zed()), w.Server("ctx", "alpha"))
	script := w.Model.Script()
	w.Command(s, `/ctx:greet "Ada `+script.Tag+`" tone=warm`)
	has(t, script.Requests()[0].Last().Text, "Ada")
	has(t, w.Command(s, "/ctx:greet"), "name is missing", "<name> [tone]")
	w.Turn(s, scripted.Call("ctx_grow", ""))
	w.Must(s.Await("the new command", func(us editor.Updates) bool {
		return strings.Contains(string(us.Last("available_commands_update").Raw), "ctx:sprouted")
	}))
}

func TestInstructionsFollowPermittedTools(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	s := w.Open(ed, w.Server("ctx", "alpha"))
	w.Must(s.SetTools(map[string]bool{"ctx_*": false}))
	lacks(t, w.Turn(s).Requests[0].Text(), "Instructions of alpha")
	w.Must(s.SetTools(map[string]bool{"ctx_*": false, "ctx_echo": true}))
	request := w.Turn(s).Requests[0]
	has(t, request.Last().Text, "Instructions of alpha")
	lacks(t, request.System, "alpha")

	w.Must(s.Close())
	s = w.Reopen(ed, s.ID, w.Server("ctx", "alpha"))
	lacks(t, w.Turn(s).Requests[0].Last().Text, "Instructions of")
	has(t, w.Turn(w.Reopen(ed, s.ID, w.Server("ctx", "beta"))).Requests[0].Last().Text, "Instructions of beta", "replaces")
	has(t, w.Turn(w.Reopen(ed, s.ID)).Requests[0].Last().Text, "no longer in force")
}

func TestElicitation(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Full())
	ed.OnElicitation(func(editor.Elicitation) editor.Elicited {
		return editor.Elicited{Action: "accept", Content: editor.Params{"name": "Ada"}}
	})
	s := w.Open(ed, w.Server("ctx", "alpha"))
	delegate, child := task(w, "", scripted.Call("ctx_elicit", ""))
	w.Turn(s, calls(delegate))
	has(t, resultOf(child, 0), "accept", "Ada")
	equal(t, "asked in", ed.Elicitations()[0].SessionID, s.ID)

	turn := w.Turn(w.Open(w.Launch(editor.Plain()), w.Server("ctx", "beta")), scripted.Call("ctx_elicit", ""))
	lacks(t, turn.Result(0).Text, "accept")
	has(t, turn.Updates.Told(), "declined")
}

func TestToolChoice(t *testing.T) {
	w := newWorld(t)
	w.Configure(JSON{"tools": JSON{"fetch": false, "glob": false}, "permissions": rules("deny", "ctx_crash", "*")})
	ed := w.Launch(editor.Plain())
	s, err := ed.Attach("session/new", editor.Attachment{
		Cwd: w.Project, Servers: []editor.Server{w.Server("ctx", "alpha")},
		Meta: editor.Params{"bulkhead": JSON{"tools": JSON{"bash": false, "glob": true, "ctx_only*": false}, "permissions": rules("deny", "edit", "*")}},
	})
	w.Must(err)
	fork, err := ed.Fork(s.ID, w.Project, w.Server("ctx", "alpha"))
	w.Must(err)
	for _, s := range []*editor.Session{s, fork} {
		turn := w.Turn(s, bash("true"), scripted.Call("ctx_only_alpha", ""), scripted.Call("ctx_app_only", ""),
			call("execute", JSON{"code": "return await tools.ctx.crash({})"}))
		tools, err := s.Tools()
		w.Must(err)
		var available []string
		reasons := map[string]string{}
		for _, tool := range tools {
			reasons[tool.Name] = tool.Reason
			if tool.Available {
				available = append(available, tool.Name)
			}
		}
		equal(t, "the list and the model's", fmt.Sprint(available), fmt.Sprint(turn.Requests[0].ToolNames()))
		equal(t, "glob, switched on again", slices.Contains(available, "glob"), true)
		for name, want := range map[string]string{
			"fetch": "settings", "bash": "session", "job": "bash", "write": "deny", "ctx_only_alpha": "ctx_only*", "ctx_crash": "deny", "ctx_app_only": "App",
		} {
			has(t, reasons[name], want)
		}
		for step := range 3 {
			has(t, turn.Result(step).Text, "not available")
		}
	}
	equal(t, "calls that reached the server", len(w.Entries("alpha", "call")), 0)
	has(t, w.Command(s, "/tools"), "| `bash` | built in | not available: switched off")
}

func TestHostCalls(t *testing.T) {
	w := newWorld(t)
	w.Configure(JSON{"permissions": rules("allow", "ctx_*", "*", "ask", "ctx_echo", "*", "deny", "ctx_whoami", "*")})
	ed := w.Launch(editor.Plain())
	s := w.Open(ed, w.Server("ctx", "alpha", "-slow", "100ms"))
	raw, err := s.CallTool("ctx", "structured", nil)
	w.Must(err)
	has(t, string(raw), "structuredContent", "trace")
	_, err = s.CallTool("ctx", "app_only", nil)
	w.Must(err)
	raw, err = s.ReadResource("ctx", "ui://identity/panel")
	w.Must(err)
	has(t, string(raw), "contents")
	_, err = s.CallTool("ctx", "whoami", nil)
	has(t, fmt.Sprint(err), "deny")
	equal(t, "requests so far", len(ed.Permissions()), 0)
	raw, err = s.CallTool("ctx", "echo", editor.Params{"text": "marzipan"})
	w.Must(err)
	has(t, string(raw), "marzipan")
	equal(t, "requests", len(ed.Permissions()), 1)
	lacks(t, w.Turn(s).Requests[0].Text(), "marzipan", "panel")
}

func TestCodeMode(t *testing.T) {
	w := newWorld(t)
	ed := w.Launch(editor.Plain())
	ed.OnPermission(func(p editor.Permission) string {
		if strings.Contains(p.ToolCall.Title, "extra_7") {
			return editor.RejectOnce
		}
		return editor.AllowOnce
	})
	s := w.Open(ed, w.Server("big", "alpha", "-tools", "1000"), w.Server("small", "beta"))
	execute := func(code string) scripted.Reply { return call("execute", JSON{"code": code}) }
	turn := w.Turn(s,
		execute(`return await search("extra_987")`),
		execute(`const [a, b] = await Promise.all([tools.big.extra_987({}), tools.small.structured({})]); return a + " " + b.identity`),
		execute(`try { await tools.big.extra_7({}) } catch (e) { return e.message }`))
	first := turn.Requests[0]
	if len(first.Raw) >= 24_000 {
		t.Errorf("the first request has %d bytes, want under 24,000", len(first.Raw))
	}
	equal(t, "the small server is direct", slices.Contains(first.ToolNames(), "small_whoami"), true)
	has(t, turn.Result(0).Text, "extra_987")
	has(t, turn.Result(1).Text, "answered-by-alpha beta")
	has(t, turn.Result(2).Text, "rejected")
	equal(t, "calls shown", len(turn.Updates.ToolCalls()), 6)

	w.Configure(JSON{"permissions": rules("allow", "big_*", "*")})
	every := w.Turn(s, execute(`let found = 0
		for (let i = 0; i < 1000; i++) {
			const name = "extra_" + i
			if (JSON.stringify(await search(name)).includes(name + "(") && await tools.big[name]({}) === "answered-by-alpha") found++
		}
		return found`))
	equal(t, "tools found and called", every.Result(0).Text, "1000")

	running := w.Start(s, execute(`await tools.big.hang({})`))
	w.AwaitEntries("alpha", "call", 1002)
	w.Must(s.Cancel())
	equal(t, "stop reason", running.End().StopReason, "cancelled")
	w.AwaitEntries("alpha", "cancelled", 1)
}

func TestCodeModeOverride(t *testing.T) {
	w := newWorld(t)
	hidden := w.ServerSettings("alpha")
	hidden["codemode"] = true
	projectServers(w, JSON{"db": hidden})
	s := w.Open(w.Launch(editor.Plain()))
	request := w.Turn(s).Requests[0]
	execute, _ := request.Tool("execute")
	has(t, execute.Description, "whoami")
	equal(t, "offered directly", slices.Contains(request.ToolNames(), "db_whoami"), false)
	w.Must(s.SetTools(map[string]bool{"execute": false}))
	equal(t, "offered directly without execute", slices.Contains(w.Turn(s).Requests[0].ToolNames(), "db_whoami"), true)
}

func TestFewerProcesses(t *testing.T) {
	w := newWorld(t)
	w.Configure(JSON{"mcp": JSON{"share": JSON{"*": true}, "idleTimeout": JSON{"lazy": 200}}})
	ed := w.Launch(editor.Zed())
	a, b, other := w.Open(ed, w.Server("ctx", "alpha")), w.Open(ed, w.Server("ctx", "alpha")), w.Open(ed, w.Server("ctx", "beta"))
	equal(t, "identities", w.WhoAmI(a, "ctx")+w.WhoAmI(b, "ctx")+w.WhoAmI(other, "ctx"), "alphaalphabeta")
	equal(t, "shared processes", len(w.Entries("alpha", "start")), 1)
	w.Must(a.Close())
	equal(t, "after one session has closed", w.WhoAmI(b, "ctx"), "alpha")

	s := w.Open(ed, w.Server("lazy", "gamma"))
	equal(t, "before idling", w.WhoAmI(s, "lazy"), "gamma")
	w.AwaitGone("gamma")
	equal(t, "after idling", w.WhoAmI(s, "lazy"), "gamma")
}
