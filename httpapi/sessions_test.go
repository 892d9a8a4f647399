package httpapi

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine"
	"bulkhead/fixtures/identity"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/proc/proctest"
	"bulkhead/mcpsession"
)

func TestEveryRouteOfAnUnknownSessionSaysSo(t *testing.T) {
	h := newHost(t, setup{})
	for _, route := range (&api{}).routes() {
		if !strings.Contains(route.pattern, "{id}") {
			continue
		}
		body := ""
		if route.name == "moveSession" {
			body = `{"cwd":` + toJSON(h.dir) + `}`
		}
		p := h.refused(codeNoSession, strings.NewReplacer("{id}", "..%2Fnone", "{server}", "db", "{request}", "r").Replace(route.pattern), body)
		if p.Tag != "SessionNotFoundError" || p.SessionID != "../none" {
			t.Errorf("%s gave %+v", route.name, p)
		}
	}
}

func TestListPagesAndFilters(t *testing.T) {
	h := newHost(t, setup{})
	var want, got []string
	for range 5 {
		want = append(want, idOf(h.create()))
	}
	h.create(`"parentId":"` + want[0] + `"`)
	list := func(query string) sessionList { return as[sessionList](h.want(200, "GET /api/session?"+query, "")) }
	for page := (sessionList{}); got == nil || page.NextCursor != ""; {
		page = list("limit=2&cursor=" + url.QueryEscape(page.NextCursor))
		for _, info := range page.Sessions {
			got = append(got, info.ID)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the pages held %q, want %q", got, want)
	}
	h.want(204, "PATCH /api/session/"+want[1], `{"archived":true}`)
	if got := list("archived=true").Sessions; len(got) != 1 || got[0].ID != want[1] {
		t.Errorf("archived = %+v", got)
	}
	if got := list("cwd=" + url.QueryEscape(t.TempDir())).Sessions; len(got) != 0 {
		t.Errorf("another folder has %+v", got)
	}
	list(fmt.Sprint("limit=", maxPage))
	for _, query := range []string{"limit=0", fmt.Sprint("limit=", maxPage+1), "limit=x", "archived=maybe", "cursor=nonsense", "cwd=here"} {
		h.refused(codeInvalid, "GET /api/session?"+query, "")
	}
}

func TestToolChoice(t *testing.T) {
	h := newHost(t, setup{})
	available := func(session, name string) bool {
		tools := as[toolList](h.want(200, "GET "+session+"/tools", "")).Tools
		return slices.ContainsFunc(tools, func(tool engine.Tool) bool { return tool.Name == name && tool.Available })
	}
	s := h.create(`"tools":{"bash":false}`)
	fork := "/api/session/" + as[created](h.want(201, "POST "+s+"/fork", "")).ID
	child := h.create(`"parentId":"` + idOf(s) + `"`)
	for _, session := range []string{s, fork, child} {
		if available(session, "bash") || !available(session, "read") {
			t.Errorf("%s has the wrong tools", session)
		}
	}
	h.refused(codeInvalid, "PATCH "+s, `{"title":"kept out","tools":{},"mode":"none"}`)
	if available(s, "bash") || h.state(s).Title != "" {
		t.Error("a refused PATCH changed the session")
	}
	h.want(204, "PATCH "+s, `{"tools":{}}`)
	if !available(s, "bash") || available(fork, "bash") {
		t.Error("an empty map must clear the switches, of that session alone")
	}
}

func TestServers(t *testing.T) {
	h := newHost(t, setup{})
	s, other := h.create(allowDB), h.create(allowDB)
	h.putDB(s, local("first"))
	first := h.servers(s)
	h.putDB(s, local("first"))
	if again := h.servers(s); !slices.Equal(again, first) || first[0].Status != "connected" || first[0].Owner != "session" {
		t.Errorf("an identical PUT turned %+v into %+v", first, again)
	}
	h.refused(codeNoServer, "POST "+other+"/mcp/call-tool", `{"server":"db","name":"whoami"}`)

	h.putDB(s, strings.TrimSuffix(local("second"), "}")+`,"environment":{"GIVEN":"{env:SECRET}"}}`)
	proctest.WaitGone(t, first[0].PID)
	for call, want := range map[string]string{
		`"name":"env","arguments":{"name":"GIVEN"}`: "{env:SECRET}",
		`"name":"structured"`:                       `"trace":"meta-of-second"`,
		`"name":"fail","arguments":null`:            `"isError":true`,
		`"name":"app_only"`:                         "answered-by-second",
	} {
		if got := h.want(200, "POST "+s+"/mcp/call-tool", `{"server":"db",`+call+`}`).body; !strings.Contains(string(got), want) {
			t.Errorf("%s gave %s, want %s", call, got, want)
		}
	}
	h.refused(codeNoTool, "POST "+s+"/mcp/call-tool", `{"server":"db","name":"none"}`)
	h.refused(codeInvalid, "POST "+s+"/mcp/call-tool", `{"server":"db"}`)
	h.refused(codeInvalid, "POST "+s+"/mcp/call-tool", `{"server":"db","name":"echo","arguments":[]}`)
	h.refused(codeInvalid, "POST "+s+"/mcp/read-resource", `{"server":"db"}`)
	h.refused(codeCallFailed, "POST "+s+"/mcp/read-resource", `{"server":"db","uri":"identity://none"}`)
	h.refused(codeInvalid, "PUT "+s+"/mcp/db", `{}`)
	h.refused(codeInvalid, "PUT "+s+"/mcp/db", `{"config":{"type":"local"}}`)

	h.putDB(s, local("third", "-needs", "nothing"))
	if got := h.servers(s)[0]; got.Status != "failed" || !strings.Contains(got.Error, "cannot start without") {
		t.Errorf("a server that cannot start is %+v", got)
	}
	h.refused(codeNotConnected, "POST "+s+"/mcp/call-tool", `{"server":"db","name":"whoami"}`)
	h.want(204, "DELETE "+s+"/mcp/db", "")
	if p := h.refused(codeNoServer, "DELETE /api/experimental/session/"+idOf(s)+"/mcp/db", ""); p.Tag != "McpServerNotFoundError" || p.Server != "db" {
		t.Errorf("deleting it again gave %+v", p)
	}
}

func TestACallThatNeedsAskingIsRefused(t *testing.T) {
	h := newHost(t, setup{settings: `"mcp":{"servers":{"db":` + local("project") + `}}`})
	for _, path := range []string{h.create(), "/experimental"} {
		h.refused(codeDenied, "POST "+path+"/mcp/call-tool", `{"server":"db","name":"echo"}`)
	}
}

func TestCloseMoveAndDeleteReleaseServers(t *testing.T) {
	h := newHost(t, setup{})
	elsewhere := t.TempDir()
	for _, end := range [][2]string{{"POST %s/close"}, {"DELETE %s"}, {"POST %s/move", `{"cwd":` + toJSON(elsewhere) + `}`}} {
		s := h.create()
		h.putDB(s, local("own"))
		pid := h.servers(s)[0].PID
		h.want(204, fmt.Sprintf(end[0], s), end[1])
		if proctest.Alive(pid) {
			t.Errorf("the server outlived %s", end[0])
		}
		if end[1] != "" && (h.state(s).Cwd != elsewhere || len(h.servers(s)) != 0) {
			t.Errorf("the moved session is %+v", h.state(s))
		}
	}
}

func TestAClosedSessionAnswersWithoutOpening(t *testing.T) {
	h := newHost(t, setup{})
	s := h.create(allowDB)
	h.putDB(s, local("own"))
	h.want(204, "POST "+s+"/close", "")
	h.want(204, "POST "+s+"/close", "")

	h.refused(codeNotConnected, "POST "+s+"/mcp/call-tool", `{"server":"db","name":"whoami"}`)
	h.refused(codeNotConnected, "POST "+s+"/mcp/read-resource", `{"server":"db","uri":"identity://self"}`)
	h.refused(codeNoServer, "DELETE "+s+"/mcp/db", "")
	h.refused(codeIdle, "POST "+s+"/steer", `{"text":"hi"}`)
	h.refused(codeNoRequest, "POST "+s+"/requests/r", `{"choice":"allow_once"}`)
	h.refused(codeClosed, "POST /api/session", `{"parentId":"`+idOf(s)+`"}`)
	h.want(204, "POST "+s+"/cancel", "")
	h.want(200, "GET "+s+"/requests", "")
	h.want(204, "PATCH "+s, `{"title":"Renamed"}`)
	if servers, got := h.servers(s), h.state(s); len(servers) != 0 || got.Open || got.Title != "Renamed" {
		t.Errorf("closed, it is %+v with %+v", got, servers)
	}
}

func TestUseOpensAClosedSession(t *testing.T) {
	h := newHost(t, setup{})
	s := h.create(allowDB)
	h.putDB(s, local("own"))
	h.observe(s, h.prompt(s, scripted.Say("remember this"))).rest()
	for _, use := range []func(){
		func() { h.want(204, "PATCH "+s, `{"tools":{}}`) },
		func() { h.want(200, "GET "+s+"/tools", "") },
		func() { h.want(200, "GET "+s+"/commands", "") },
		func() { h.observe(s, h.prompt(s)).rest() },
	} {
		h.want(204, "POST "+s+"/close", "")
		use()
		if !h.state(s).Open || len(h.servers(s)) != 0 {
			t.Errorf("after use it is %+v with %+v", h.state(s), h.servers(s))
		}
	}
	h.want(204, "POST "+s+"/close", "")
	h.putDB(s, local("own"))
	recall := scripted.Func(func(r *scripted.Request) scripted.Reply { return scripted.Say(r.Text()) })
	got := textOf(h.observe(s, h.prompt(s, scripted.Call("db_whoami", ""), recall)).rest())
	if !strings.Contains(got, "remember this") || !strings.Contains(got, "answered-by-own") {
		t.Errorf("reopened, the model saw %q", got)
	}
}

func TestAReopenedSessionNeverFallsThroughToOtherCredentials(t *testing.T) {
	h := newHost(t, setup{settings: `"mcp":{"servers":{"db":` + local("above") + `}}`})
	parent := h.create(allowDB)
	h.putDB(parent, local("above"))
	for _, s := range []string{h.create(allowDB), h.create(`"parentId":"` + idOf(parent) + `"`)} {
		h.putDB(s, local("own"))
		for range 2 {
			h.want(204, "POST "+s+"/close", "")
			got := textOf(h.observe(s, h.prompt(s, scripted.Call("db_whoami", ""), repeatResult())).rest())
			p := h.refused(codeNotConnected, "POST "+s+"/mcp/call-tool", `{"server":"db","name":"whoami"}`)
			if strings.Contains(got, "answered-by") || !strings.Contains(p.Message, "add it again") {
				t.Errorf("the model got %q, and the host %q", got, p.Message)
			}
		}
		h.putDB(s, local("own"))
		who := []string{h.whoami(s)}
		h.want(204, "DELETE "+s+"/mcp/db", "")
		who = append(who, h.whoami(s))
		h.want(204, "POST "+s+"/close", "")
		h.want(204, "POST "+s+"/open", "")
		who = append(who, h.whoami(s))
		if !slices.Equal(who, []string{"own", "above", "above"}) {
			t.Errorf("added, removed and reopened, %q answered", who)
		}
	}
}

func TestACallToAnUntrustedServerSaysSo(t *testing.T) {
	h := newHost(t, setup{})
	if err := os.WriteFile(filepath.Join(h.dir, ".mcp.json"), []byte(`{"mcpServers":{"db":`+local("project")+`}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{h.create(), "/experimental"} {
		if p := h.refused(codeNoServer, "POST "+path+"/mcp/call-tool", `{"server":"db","name":"whoami"}`); !strings.Contains(p.Message, "bulkhead trust") {
			t.Errorf("%s says %q", path, p.Message)
		}
	}
}

func TestOpenLeavesAnEditorsSessionAlone(t *testing.T) {
	h := newHost(t, setup{})
	s := must(h.engine.Create(t.Context(), engine.CreateOptions{Attachment: engine.Attachment{
		Cwd: h.dir, Client: engine.Client{Attended: true},
		Servers: []mcpsession.Definition{{Name: "db", Transport: mcpsession.Stdio, Command: identity.Command("editor")}},
	}}))
	h.want(204, "POST /api/session/"+s.ID()+"/open", "")
	if len(s.Servers()) != 1 || !s.Attended() {
		t.Errorf("the editor lost its attachment: %+v", s.Servers())
	}
}

func TestPermissionAndElicitation(t *testing.T) {
	h := newHost(t, setup{})
	s, other := h.create(allowDB), h.create()
	events := h.observe(s, h.prompt(s, scripted.Call("write", `{"path":"a.txt","content":"text"}`), scripted.Say("written")))
	request := events.await(engine.EventRequest).Request
	if waiting := as[requestList](h.want(200, "GET "+s+"/requests", "")).Requests; len(waiting) != 1 || waiting[0].ID != request.ID || !h.state(s).Busy {
		t.Errorf("waiting = %+v", waiting)
	}
	h.refused(codeBusy, "POST "+s+"/prompt", `{"text":"again"}`)
	h.refused(codeNoRequest, "POST "+other+"/requests/"+request.ID, `{"choice":"allow_once"}`)
	h.refused(codeInvalid, "POST "+s+"/requests/"+request.ID, `{"choice":"accept"}`)
	h.refused(codeInvalid, "POST "+s+"/requests/"+request.ID, `{"choice":"allow_project"}`) // it would hold for other users too
	h.want(204, "POST "+s+"/requests/"+request.ID, `{"choice":"allow_once"}`)
	events.rest()
	h.refused(codeNoRequest, "POST "+s+"/requests/"+request.ID, `{"choice":"allow_once"}`)
	h.refused(codeIdle, "POST "+s+"/steer", `{"text":"too late"}`)
	h.refused(codeInvalid, "POST "+s+"/prompt", `{}`)
	if got, err := os.ReadFile(filepath.Join(h.dir, "a.txt")); string(got) != "text" {
		t.Errorf("a.txt = %q, %v", got, err)
	}

	h.putDB(s, local("own"))
	events = h.observe(s, h.prompt(s, scripted.Call("db_elicit", ""), repeatResult()))
	request = events.await(engine.EventRequest).Request
	h.want(204, "POST "+s+"/requests/"+request.ID, `{"choice":"accept","content":{"name":"Ada"}}`)
	if got := textOf(events.rest()); request.Kind != engine.RequestForm || got != `accept {"name":"Ada"}` {
		t.Errorf("after %+v the server got %q", request, got)
	}
}

func TestPromptWithoutAModel(t *testing.T) {
	h := newHost(t, setup{inMemory: true})
	h.refused(codeNoModel, "POST "+h.create()+"/prompt", `{"text":"hi"}`)
}

func TestAWorktreeIsAskedForAtCreation(t *testing.T) {
	h := newHost(t, setup{})
	h.refused(codeInvalid, "POST /api/session", `{"worktree":true,"cwd":`+toJSON(h.dir)+`}`)
	for _, args := range []string{"init -q", "-c user.name=T -c user.email=t@example.test commit -q --allow-empty -m start"} {
		if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", h.dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	s := h.create(`"worktree":true`)
	state := h.state(s)
	child := h.state(h.create(`"parentId":` + toJSON(idOf(s))))
	if state.Cwd != h.dir || state.Worktree == nil || child.Worktree == nil || *child.Worktree != *state.Worktree {
		t.Fatalf("the session is %+v, and its child %+v", state, child)
	}
	h.want(204, "DELETE "+s, "")
	if _, err := os.Stat(state.Worktree.Path); err == nil {
		t.Error("the worktree is left")
	}
}
