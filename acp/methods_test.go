package acp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/world"
)

func TestBadRequests(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s := w.Open(ed)
	cwd, _ := json.Marshal(w.Project)
	absent, _ := json.Marshal(w.Path("absent"))
	fill := strings.NewReplacer("CWD", `"cwd":`+string(cwd), "ABSENT", string(absent), "OURS", `"sessionId":"`+s.ID+`"`,
		"NOBODY", `"sessionId":"nobody"`, "HELLO", `"prompt":[{"type":"text","text":"hello"}]`)
	for _, c := range []struct {
		method, params string
		code           int
		says           string
	}{
		{"authenticate", `{"methodId":"oauth"}`, -32602, "oauth"},
		{"session/new", `{"mcpServers":[]}`, -32602, `"cwd" is missing`},
		{"session/new", `{"cwd":7}`, -32602, `"cwd" must be a string`},
		{"session/new", `{"cwd":"project"}`, -32602, "absolute"},
		{"session/new", `{"cwd":ABSENT}`, -32602, "does not exist"},
		{"session/new", `{CWD,"additionalDirectories":["lib"]}`, -32602, "absolute"},
		{"session/new", `{CWD,"mcpServers":"db"}`, -32602, `"mcpServers" must be an array`},
		{"session/new", `{CWD,"systemPrompt":{"mode":"override","content":[]}}`, -32602, "not supported"},
		{"session/new", `{CWD,"configOptions":[{"configId":"mode"}]}`, -32602, "value"},
		{"session/new", `{CWD,"configOptions":[{"configId":"mode","value":"plan"},{"configId":"mode","value":"plan"}]}`, -32602, "no other has"},
		{"session/new", `{CWD,"_meta":{"bulkhead":{"tools":{"bash":"no"}}}}`, -32602, "true or false"},
		{"session/new", `{CWD,"_meta":{"bulkhead":{"permissions":[{"action":"bash","effect":"maybe"}]}}}`, -32602, "maybe"},
		{"session/new", `{CWD,"_meta":{"bulkhead":{"permissions":[{"action":"bash","pattern":"ls","effect":"allow"}]}}}`, -32602, `unknown field "pattern"`},
		{"session/new", `{CWD,"_meta":{"bulkhead":{"tool":{"bash":false}}}}`, -32602, `unknown field "tool"`},
		{"session/load", `{CWD}`, -32602, "sessionId"},
		{"session/load", `{OURS,"cwd":"project"}`, -32602, "absolute"},
		{"session/load", `{NOBODY,CWD}`, -32002, "nobody"},
		{"session/resume", `{NOBODY,CWD}`, -32002, "nobody"},
		{"session/fork", `{NOBODY,CWD}`, -32002, "nobody"},
		{"session/options", `{NOBODY,CWD}`, -32002, "nobody"},
		{"session/options", `{"cwd":"project"}`, -32602, "absolute"},
		{"session/close", `{NOBODY}`, -32002, "nobody"},
		{"session/delete", `{"sessionId":7}`, -32602, "sessionId"},
		{"session/archive", `{NOBODY}`, -32002, "nobody"},
		{"session/unarchive", `{NOBODY}`, -32002, "nobody"},
		{"session/set_title", `{NOBODY,"title":"x"}`, -32002, "nobody"},
		{"session/set_title", `{OURS,"title":" "}`, -32602, "empty"},
		{"session/list", `{"cwd":"project"}`, -32602, "absolute"},
		{"session/list", `{"cursor":"made up"}`, -32602, "cursor"},
		{"session/list", `{"archived":"some"}`, -32602, "exclude"},
		{"session/prompt", `{NOBODY,HELLO}`, -32002, "nobody"},
		{"session/prompt", `{OURS}`, -32602, "empty"},
		{"session/prompt", `{OURS,"prompt":"hello"}`, -32602, `"prompt" must be an array`},
		{"session/prompt", `{OURS,"prompt":[{"type":"video"}]}`, -32602, "video"},
		{"session/prompt", `{OURS,"prompt":[{"type":"text"}]}`, -32602, "Block 1"},
		{"session/prompt", `{OURS,"prompt":[{"type":"image","mimeType":"image/png","data":"?!"}]}`, -32602, "base64"},
		{"session/set_mode", `{NOBODY,"modeId":"plan"}`, -32002, "nobody"},
		{"session/set_mode", `{OURS,"modeId":"wild"}`, -32602, "wild"},
		{"session/set_config_option", `{NOBODY,"configId":"mode","value":"plan"}`, -32002, "nobody"},
		{"session/set_config_option", `{OURS,"configId":"speed","value":"fast"}`, -32602, "speed"},
		{"session/set_config_option", `{OURS,"configId":"model","value":"no/such"}`, -32602, "no"},
		{"session/set_config_option", `{OURS,"configId":"mode","type":"boolean","value":true}`, -32602, "string"},
		{"providers/set", `{"providerId":"nobody","apiType":"openai","baseUrl":"http://127.0.0.1"}`, -32602, "nobody"},
		{"providers/set", `{"providerId":"test","apiType":"bedrock","baseUrl":"http://127.0.0.1"}`, -32602, "bedrock"},
		{"providers/set", `{"providerId":"test","apiType":"openai","baseUrl":"nowhere"}`, -32602, "http"},
		{"providers/disable", `{}`, -32602, "providerId"},
		{"mcp/message", `{}`, -32601, "notification"},
		{"_session/steering", `{OURS,HELLO,"_meta":{"steering":{"idleBehavior":"queue"}}}`, -32602, "queue"},
		{"_bulkhead/mcp/list", `{NOBODY}`, -32002, "nobody"},
		{"_bulkhead/mcp/call", `{OURS,"server":"db"}`, -32602, "name"},
		{"_bulkhead/mcp/call", `{OURS,"server":"db","name":"query","arguments":[]}`, -32602, "object"},
		{"_bulkhead/mcp/call", `{OURS,"server":"db","name":"query"}`, -32002, "db"},
		{"_bulkhead/mcp/read", `{OURS,"server":"db"}`, -32602, "uri"},
		{"_bulkhead/tools/set", `{OURS}`, -32602, "tools"},
	} {
		err := ed.Call(c.method, json.RawMessage(fill.Replace(c.params)), nil)
		refused, _ := errors.AsType[*editor.Error](err)
		if refused == nil || refused.Code != c.code || !strings.Contains(refused.Message, c.says) || strings.Contains(refused.Message, "\n") {
			t.Errorf("%s %s: %v, want %d and one line with %q", c.method, c.params, err, c.code, c.says)
		} else if strings.Contains(c.params, "NOBODY") {
			contains(t, c.method+"'s data", string(refused.Data), `"sessionId":"nobody"`)
		}
	}
	equal(t, "the session afterwards", w.Turn(s).StopReason, "end_turn")
	page, err := ed.List(sdk.ListSessionsRequest{})
	w.Must(err)
	equal(t, "sessions stored", len(page.Sessions), 1)
}

func TestListPages(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	var want, got []string
	for range 60 {
		want = append(want, w.Open(ed).ID)
	}
	elsewhere, err := ed.Attach("session/new", editor.Attachment{Cwd: w.Home, AdditionalDirs: []string{w.Project}})
	w.Must(err)
	pages := 0
	for r := (sdk.ListSessionsRequest{Cwd: &w.Project}); pages == 0 || r.Cursor != nil; pages++ {
		page, err := ed.List(r)
		w.Must(err)
		for _, s := range page.Sessions {
			got = append(got, string(s.SessionId))
		}
		r.Cursor = page.NextCursor
	}
	equal(t, "pages", pages, 2)
	equal(t, "sessions", fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(want))))
	page, err := ed.List(sdk.ListSessionsRequest{Cwd: &w.Home})
	w.Must(err)
	equal(t, "the other folder's", fmt.Sprint(page.Sessions[0].SessionId, page.Sessions[0].AdditionalDirectories), elsewhere.ID+"["+w.Project+"]")
}

func TestAuthMethods(t *testing.T) {
	for capabilities, want := range map[string]string{
		`{}`:                               "api-key",
		`{"auth":{"terminal":true}}`:       "login:terminal[auth login] api-key",
		`{"_meta":{"terminal-auth":true}}`: "login:command api-key",
	} {
		t.Run(capabilities, func(t *testing.T) {
			w, ed, _ := embed(t, editor.Profile{Capabilities: json.RawMessage(capabilities)})
			r, err := ed.Initialize()
			w.Must(err)
			var got []string
			for _, m := range r.AuthMethods {
				switch {
				case m.Terminal != nil:
					got = append(got, fmt.Sprintf("%s:terminal%s", m.Terminal.Id, m.Terminal.Args))
				case m.Agent.Meta["terminal-auth"] != nil:
					got = append(got, string(m.Agent.Id)+":command")
				default:
					got = append(got, string(m.Agent.Id))
				}
			}
			equal(t, "methods", strings.Join(got, " "), want)
			equal(t, "steering", string(r.Meta["steering"]), `{"supported":true}`)
		})
	}
}

func TestFromNoModelToAKeyAndOutAgain(t *testing.T) {
	w, ed, e := embed(t, editor.Plain())
	earlier := w.Open(ed)
	w.Turn(earlier, scripted.Say("Said before."))
	w.Must(earlier.Close())
	w.Configure(world.JSON{"model": nil, "providers": nil})
	expect := func(state string, code int) {
		t.Helper()
		status, err := ed.AuthStatus()
		w.Must(err)
		equal(t, "auth/status", string(status.State), state)
		equal(t, "authenticate", editor.Code(ed.Authenticate("api-key")), code)
		_, err = ed.NewSession(w.Project)
		equal(t, "session/new", editor.Code(err), code)
		if err != nil {
			contains(t, "session/new", err.Error(), "ANTHROPIC_API_KEY")
		}
	}
	expect("unauthenticated", -32000)
	contains(t, "history without a model", w.Reopen(ed, earlier.ID).Replayed.Text(), "Said before.")
	_, err := earlier.Prompt("Hello?")
	equal(t, "a prompt without a model", editor.Code(err), -32000)

	// No prompt may be sent while the key is stored: it would go to the real provider.
	w.Must(e.SetKey("anthropic", "a-stored-key-for-this-test"))
	expect("authenticated", 0)

	w.Must(ed.Logout())
	update, err := ed.AwaitMessage("auth/status_update")
	w.Must(err)
	contains(t, "auth/status_update", string(update.Params), "unauthenticated")
	expect("unauthenticated", -32000)
}

func TestProviders(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	current := func() string {
		t.Helper()
		list, err := ed.Providers()
		w.Must(err)
		p := list[slices.IndexFunc(list, func(p sdk.UnstableProviderInfo) bool { return p.ProviderId == "test" })]
		if p.Current == nil {
			return "disabled"
		}
		return fmt.Sprint(p.Current.ApiType, " ", p.Current.BaseUrl)
	}
	equal(t, "from the settings", current(), "openai "+w.Model.BaseURL(scripted.Chat))

	w.Must(ed.DisableProvider("test"))
	w.Must(ed.DisableProvider("nobody"))
	equal(t, "disabled", current(), "disabled")
	_, err := ed.NewSession(w.Project)
	equal(t, "session/new", editor.Code(err), -32000)

	url := w.Model.BaseURL(scripted.Anthropic)
	w.Must(ed.SetProvider(sdk.UnstableSetProviderRequest{
		ProviderId: "test", ApiType: "anthropic", BaseUrl: url, Headers: map[string]string{"X-Api-Key": "from-the-editor"},
	}))
	equal(t, "set", current(), "anthropic "+url)
	request := w.Turn(w.Open(ed)).Requests[0]
	equal(t, "the request", request.API+" "+request.Key, "anthropic from-the-editor")
}

func TestToolsOfASession(t *testing.T) {
	w, ed, _ := embed(t, editor.Plain())
	s, err := ed.Attach("session/new", editor.Attachment{Cwd: w.Project, Meta: editor.Params{"bulkhead": editor.Params{
		"tools": editor.Params{"bash": false}, "permissions": []editor.Params{{"action": "fetch", "effect": "deny"}}, "systemPrompt": "Speak Latin.",
	}}})
	w.Must(err)
	expect := func(want string) {
		t.Helper()
		tools, err := s.Tools()
		w.Must(err)
		request := w.Turn(s).Requests[0]
		contains(t, "the system prompt", request.System, "Speak Latin.")
		var got []string
		for _, tool := range tools {
			_, offered := request.Tool(tool.Name)
			equal(t, tool.Name+" is offered", offered, tool.Available)
			if slices.Contains([]string{"bash", "fetch", "grep"}, tool.Name) && !tool.Available && tool.Reason != "" {
				got = append(got, tool.Name)
			}
		}
		equal(t, "taken away", strings.Join(slices.Sorted(slices.Values(got)), " "), want)
	}
	expect("bash fetch")
	w.Must(s.SetTools(map[string]bool{"grep": false}))
	w.Must(s.Close())
	w.Reopen(ed, s.ID)
	expect("fetch grep")
}
