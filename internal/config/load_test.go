package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

const everyKey = `{
  "model": "local/qwen3", // comments are fine
  "providers": {"local": {
    "api": "openai-chat", "baseURL": "http://127.0.0.1:8080/v1", "apiKey": "{env:LOCAL_KEY}", "stallTimeout": 9000,
    "headers": {"X-Title": "by {env:WHO}", "X-Auth": "Bearer {file:token.txt}"},
    "models": {"qwen3": {"contextWindow": 131072, "images": false, "price": {"input": 0.5}}},
  }},
  "mcp": {
    "servers": {
      "db": {"type": "local", "command": ["db-mcp", "--ro"], "cwd": ".", "environment": {"DSN": "{env:DSN}"},
        "disabled": true, "codemode": false, "protocol": "auto", "timeout": {"startup": 1, "catalog": 2, "execution": 3}},
      "docs": {"type": "remote", "url": "https://docs.example/mcp", "oauth": {"client_id": "i", "client_secret": "s",
        "scope": "a b", "callback_port": 8976, "redirect_uri": "http://127.0.0.1/r", "auth_server_metadata_url": "https://m.example"}}
    },
    "idleTimeout": {"*": 5000}, "share": {"d*": true, "db": false}
  },
  "tools": {"fetch": false},
  "permissions": [{"action": "bash", "resource": "echo ${X} *", "effect": "allow"}],
  "bash": {"passEnv": ["LOCAL_KEY"]}
}`

func everyKeyWorld(t testing.TB) *world {
	w := newWorld(t, "LOCAL_KEY=sk-1", "DSN=pg://db", "WHO=ann")
	return w.write(userFile, everyKey).write("home/.config/bulkhead/token.txt", "tok\r\n")
}

func TestEveryKey(t *testing.T) {
	s := everyKeyWorld(t).clean()
	equal(t, s.Model, "local/qwen3")
	equal(t, s.Providers["local"], Provider{
		API: "openai-chat", BaseURL: "http://127.0.0.1:8080/v1", APIKey: "sk-1", StallTimeout: 9000,
		Headers: map[string]string{"X-Title": "by ann", "X-Auth": "Bearer tok"},
		Models:  map[string]Model{"qwen3": {ContextWindow: 131072, Images: new(false), Price: &Price{Input: 0.5}}},
	})
	equal(t, s.Servers, []mcpsession.Definition{{
		Name: "db", Transport: mcpsession.Stdio, Command: []string{"db-mcp", "--ro"}, Dir: ".", Env: map[string]string{"DSN": "pg://db"},
		Disabled: true, CodeMode: new(false), Protocol: "auto", IdleTimeout: 5 * time.Second, Secrets: []string{"pg://db"},
		Timeouts: mcpsession.Timeouts{Startup: time.Millisecond, Catalog: 2 * time.Millisecond, Execution: 3 * time.Millisecond},
	}, {
		Name: "docs", Transport: mcpsession.HTTP, URL: "https://docs.example/mcp", IdleTimeout: 5 * time.Second, Share: true, Secrets: []string{"s"},
		OAuth: &mcpsession.OAuth{ClientID: "i", ClientSecret: "s", Scope: "a b", CallbackPort: 8976, RedirectURI: "http://127.0.0.1/r", MetadataURL: "https://m.example"},
	}})
	equal(t, s.Tools, map[string]bool{"fetch": false})
	equal(t, rules(s), "allow bash echo ${X} *")
	equal(t, s.PassEnv, []string{"LOCAL_KEY"})
	equal(t, s.SecretVars, []string{"LOCAL_KEY"})
	equal(t, s.Secrets, []string{"Bearer tok", "sk-1", "tok"})
	equal(t, s.Tune(mcpsession.Definition{Name: "from-editor"}).IdleTimeout, 5*time.Second)
}

func TestLocate(t *testing.T) {
	top := t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	home := Env{"HOME=/ignored", "HOME=" + top, "USERPROFILE=" + top}
	for _, c := range []struct {
		env  Env
		want Paths
	}{
		{Env{"XDG_CONFIG_HOME=relative"}, Paths{top, at(".config/bulkhead/config.json"), at(".config/bulkhead"), at(".local/share/bulkhead")}},
		{Env{"XDG_CONFIG_HOME=" + at("c"), "XDG_DATA_HOME=" + at("d")}, Paths{top, at("c/bulkhead/config.json"), at("c/bulkhead"), at("d/bulkhead")}},
		{Env{"BULKHEAD_CONFIG=~/x.json", "BULKHEAD_DATA=" + at("y")}, Paths{top, at("x.json"), at(".config/bulkhead"), at("y")}},
	} {
		got, err := Locate(append(c.env, home...))
		equal(t, err, nil)
		equal(t, got, c.want)
	}
	if got, err := Locate(Env{"BULKHEAD_DATA=" + top}); err != nil || got.Data != top {
		t.Errorf("without HOME: %+v, %v", got, err)
	}
}

func TestNearerFilesWin(t *testing.T) {
	w := newWorld(t).
		write(userFile, `{"model": "u/m", "mcpServers": {"a": {"command": "user"}, "off": {"command": "x", "disabled": true}},
			"providers": {"p": {"api": "gemini", "baseURL": "https://one.example", "apiKey": "for-one"}},
			"tools": {"db_read": true}, "permissions": [{"action": "bash", "effect": "deny"}]}`).
		write(".mcp.json", `{"mcpServers": {"above-the-root": {"command": "x"}}}`).
		write(mcpFile, `{"mcpServers": {"a": {"command": "root"}, "b": {"command": "root", "cwd": "tools"}}}`).
		write("repo/sub/.bulkhead/config.json", `{"model": "p/m", "mcp": {"a": {"command": "sub"}, "off": {"enabled": true}},
			"providers": {"p": {"baseURL": "https://two.example"}}, "tools": {"db_*": false},
			"permissions": [{"action": "bash", "resource": "ls", "effect": "allow"}]}`)
	s := w.trust(w.path("repo/sub"))
	equal(t, problems(s), "")
	equal(t, []string{s.Root, s.Model, serverNames(s)}, []string{w.repo, "p/m", "a b off"})
	equal(t, []string{s.Servers[0].Command[0], s.Servers[0].Dir, s.Servers[1].Dir}, []string{"sub", w.path("repo/sub"), w.path("repo/tools")})
	equal(t, s.Servers[2].Disabled, false)
	equal(t, s.Providers["p"], Provider{API: "gemini", BaseURL: "https://two.example"})
	equal(t, s.Tools, map[string]bool{"db_*": false})
	equal(t, rules(s), "deny bash; allow bash ls")
	equal(t, len(s.Files), 5)
	equal(t, w.Load(w.path("elsewhere")).Untrusted, nil)
	equal(t, serverNames(w.Load("")), "a off")
}

func TestSamePointerUntilAFileChanges(t *testing.T) {
	w := newWorld(t).write(userFile, `{"model": "{file:~/model}"}`).write("home/model", "a/1")
	var wg sync.WaitGroup
	all := make([]*Settings, 8)
	for i := range all {
		wg.Go(func() { all[i] = w.settings() })
	}
	wg.Wait()
	for _, s := range all {
		if s != w.settings() {
			t.Fatal("nothing changed, yet the settings are new")
		}
	}
	before, _ := os.Stat(w.path("home/model"))
	w.write("home/model", "a/2")
	equal(t, os.Chtimes(w.path("home/model"), before.ModTime(), before.ModTime()), nil)
	equal(t, w.settings().Model, "a/2")
	equal(t, w.write(projectFile, `{"tools": {"bash": false}}`).settings().Tools, map[string]bool{"bash": false})
}

func TestCacheLimit(t *testing.T) {
	w := newWorld(t)
	inUse := w.settings()
	for i := range 2 * maxCached {
		w.Load(w.path(fmt.Sprint(i)))
		if w.settings() != inUse {
			t.Fatal("a folder in use was forgotten")
		}
	}
	equal(t, len(w.cached), maxCached)
}

func TestExpansion(t *testing.T) {
	w := newWorld(t, "A=1", "EMPTY=", "AGAIN={env:A}")
	for text, want := range map[string]string{
		"{env:A}${A}${env:A}":          "111",
		"${NONE:-x}${EMPTY:-y}${A:-z}": "xy1",
		"{env:NONE:-http://h}${EMPTY}": "http://h",
		"$${A} $A ${1} ${A%x} {A} }{":  "${A} $A ${1} ${A%x} {A} }{",
		"{a:{env:A}}":                  "{a:1}",
		"${AGAIN}":                     "{env:A}",
		"${workspaceFolder}":           w.repo,
		"${userHome}${/}x":             w.path("home/x"),
	} {
		w.write(userFile, fmt.Sprintf(`{"mcpServers": {"s": {"command": ["x", %q]}}}`, text))
		equal(t, w.clean().Servers[0].Command[1], want)
	}
}

func TestMistakesCostTheirEntryAlone(t *testing.T) {
	s := newWorld(t).write(userFile, `{
		"modell": "a/b",
		"mcpServers": {
			"good":    {"command": "x", "envirunment": {"K": "hush"}},
			"typo":    {"comand": "x"},
			"unset":   {"command": "x", "env": {"K": "${NONE}"}},
			"asks":    {"url": "https://x.example", "headers": {"K": "${input:key}"}},
			"scheme":  {"url": "x.example/?key=hush"},
			"type":    {"type": "lokal", "command": "x"},
			"pasted":  {"command": "x", "env": {"K=hush": []}},
			"value":   {"command": "x", "env": {"K": "{env:sk-hush}"}}
		},
		"providers": {
			"a": {"apiKey": "{env:NONE}", "models": {"good": {}, "bad": {"contextWindow": "128k"}}},
			"b": {"baseURL": "{env:NONE}"},
			"c": {"baseRUL": "https://proxy.example"}
		}}`).settings()
	equal(t, serverNames(s), "good")
	equal(t, s.Providers, map[string]Provider{"a": {Models: map[string]Model{"good": {}}}, "b": {Disabled: true}, "c": {Disabled: true}})
	equal(t, rules(s), "")
	contains(t, problems(s),
		`config.json:2: unknown key "modell" is ignored; did you mean "model"?`,
		`:4: mcpServers.good: unknown key "envirunment" is ignored; did you mean "environment"?`,
		`:5: mcpServers.typo: a server needs a "command"`,
		`:6: mcpServers.unset.env.K: the variable NONE is not set`,
		`:7: mcpServers.asks.headers.K: bulkhead cannot prompt`,
		`:8: mcpServers.scheme: "url" must be a whole URL`,
		`:9: mcpServers.type.type: must be one of`, `did you mean "local"?`,
		`:14: providers.a.models.bad.contextWindow: expected a number`,
		`:15: providers.b: until it is mended, this provider is switched off`)
	if strings.Contains(problems(s), "hush") {
		t.Error(problems(s))
	}
}

func TestServerWithoutItsCommandIsNoSwitch(t *testing.T) {
	s := newWorld(t).write(userFile, `{"mcpServers": {"a": {"args": ["x"], "disabled": false}, "b": {"enabled": true}}}`).settings()
	contains(t, problems(s), `mcpServers.a: a server needs a "command"`, `the server "b" is switched on, but`)
}

func TestBrokenServerHidesTheOneItReplaces(t *testing.T) {
	w := newWorld(t).write(userFile, `{"mcpServers": {"db": {"command": "production"}}}`).
		write(mcpFile, `{"mcpServers": {"db": {"command": "test", "env": {"DSN": "${NONE}"}}}}`)
	equal(t, serverNames(w.trust(w.repo)), "")
}

func TestBrokenRulesFailClosed(t *testing.T) {
	const earlier = "allow bash; deny fetch"
	const asking = "ask *; ask bash; deny fetch"
	for text, want := range map[string]string{
		`{"permissions": [{"action": "bash", "resource": "rm *", "effect": "dney"}]}`:    earlier + "; deny bash rm *",
		`{"permissions": [{"action": "bash", "resorce": "rm *", "effect": "deny"}]}`:     earlier + "; deny bash",
		`{"permissions": [{"action": "bash", "resource": ["rm *"], "effect": "ask"}]}`:   earlier + "; deny bash",
		`{"permissions": [{"action": "bsah", "resource": "rm *", "effect": "deny"}]}`:    earlier + "; deny bash rm *",
		`{"permissions": [{"action": "Bash(rm *)", "effect": "deny"}]}`:                  earlier + "; deny bash",
		`{"permissions": [{"action": "ｂａｓｈ", "effect": "deny"}]}`:                        earlier + "; deny bash",
		`{"permissions": [{"action": "edit", "effect": "deny", "effect": "allow"}]}`:     earlier + "; deny edit",
		`{"permissions": [{"action": "edit"}]}`:                                          earlier + "; deny edit",
		`{"permissions": [{"action": "edit", "resorce": "docs/*", "effect": "allow"}]}`:  earlier,
		`{"permissions": [{"action": "edit", "resource": {"a": 1}, "effect": "allow"}]}`: earlier,
		`{"permissions": [{"acton": "bash", "effect": "deny"}]}`:                         asking,
		`{"permissions": ["Bash(rm:*)"]}`:                                                asking,
		`{"permissions": {"deny": ["Bash(rm:*)"]}}`:                                      asking,
		`{"permission": {"bash": "deny"}}`:                                               asking,
		`{"tool": {"bash": false}}`:                                                      asking,
		`{"tools": ["read"]}`:                                                            asking,
		`{"permissions": [`:                                                              asking,
		`[]`:                                                                             asking,
		"\x00\x01\x02":                                                                   asking,
	} {
		w := newWorld(t).write(projectFile, text).
			write(userFile, `{"permissions": [{"action": "Bash", "effect": "Allow"}], "permissions": [{"action": "fetch", "effect": "deny"}]}`)
		if s := w.settings(); rules(s) != want || len(s.Problems) == 0 {
			t.Errorf("%s\n got %s\nwant %s\n%s", text, rules(s), want, problems(s))
		}
	}
	w := newWorld(t).write(userFile, `{"tools": {"bash": "never"}}`).write(mcpFile, "{")
	equal(t, w.settings().Tools, map[string]bool{"bash": false})
	equal(t, rules(w.settings()), "") // .mcp.json holds no rule to lose
}

func TestUnreadableFileKeepsAnAgentsDenial(t *testing.T) {
	agent := []rule.Rule{{Action: "edit", Effect: rule.Deny}}
	w := newWorld(t).write(userFile, `{"permissions": [{"action": "bash", "effect": "allow"}]}`)
	equal(t, rules(&Settings{Permissions: w.settings().RulesAfter(agent)}), "deny edit; allow bash")
	w.write(projectFile, "{")
	equal(t, rules(&Settings{Permissions: w.settings().RulesAfter(agent)}), "ask *; deny edit; ask bash")
}

func TestSizeLimits(t *testing.T) {
	w := newWorld(t)
	padded := func(size int) string { return "{}" + strings.Repeat(" ", size-2) }
	w.write(userFile, padded(maxFileSize)).clean()
	s := w.write(userFile, padded(maxFileSize+1)).settings()
	contains(t, problems(s), "the limit is 1024 KiB")
	equal(t, rules(s), "ask *")

	w.write(userFile, `{"model": "{file:~/big}"}`).write("home/big", strings.Repeat("x", maxReferencedFile+1))
	contains(t, problems(w.settings()), "the limit is 64 KiB")
	w.write(userFile, `{"model": "`+strings.Repeat("{file:~/big}", 1000)+`"}`).write("home/big", strings.Repeat("x", maxReferencedFile))
	contains(t, problems(w.settings()), "more than 4 MiB")

	s = w.write(userFile, "{"+strings.Repeat(`"x": 1,`, maxProblems+5)+"}").settings()
	equal(t, len(s.Problems), maxProblems+1)
	contains(t, problems(s), "5 more problems")
}

func BenchmarkLoadUnchanged(b *testing.B) {
	w := everyKeyWorld(b).write(mcpFile, `{"mcpServers": {"a": {"command": "x"}}}`)
	w.trust(w.repo)
	for b.Loop() {
		w.settings()
	}
}
