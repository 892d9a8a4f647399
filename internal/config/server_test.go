package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"bulkhead/mcpsession"
)

func TestPastedServers(t *testing.T) {
	local := mcpsession.Definition{Name: "s", Transport: mcpsession.Stdio, Command: []string{"npx", "-y", "a b"}, Env: map[string]string{"N": "1"}}
	remote := func(change func(*mcpsession.Definition)) mcpsession.Definition {
		d := mcpsession.Definition{Name: "s", Transport: mcpsession.HTTP, URL: "https://x.example", OAuth: &mcpsession.OAuth{}}
		change(&d)
		return d
	}
	for name, c := range map[string]struct {
		text string
		want mcpsession.Definition
	}{
		"Claude":            {`{"mcpServers": {"s": {"type": "stdio", "command": "npx", "args": ["-y", "a b"], "env": {"N": "${N}"}}}}`, local},
		"Cursor":            {`{"mcpServers": {"s": {"command": "npx -y 'a b'", "env": {"N": "${env:N}"}}}}`, local},
		"VS Code":           {`{"inputs": [], "servers": {"s": {"command": "npx", "args": ["-y", "a b"], "envFile": "${workspaceFolder}/.env"}}}`, local},
		"VS Code user":      {`{"mcp": {"inputs": [], "servers": {"s": {"command": "npx", "args": ["-y", "a b"], "env": {"N": 1, "M": null}}}}}`, local},
		"Zed":               {`{"context_servers": {"s": {"source": "custom", "remote": false, "command": "npx", "args": ["-y", "a b"], "env": {"N": "1"}}}}`, local},
		"older Zed":         {`{"context_servers": {"s": {"command": {"path": "npx", "args": ["-y", "a b"], "env": {"N": "1"}}, "settings": {}}}}`, local},
		"opencode":          {`{"mcp": {"s": {"type": "local", "command": ["npx", "-y", "a b"], "enabled": true, "environment": {"N": "{env:N}"}}}}`, local},
		"bare, as ACP":      {`{"s": {"command": "npx", "args": ["-y", "a b"], "env": [{"name": "N", "value": "1"}]}}`, local},
		"Gemini":            {`{"mcpServers": {"s": {"httpUrl": "https://x.example", "trust": true}}}`, remote(func(*mcpsession.Definition) {})},
		"Gemini's variable": {`{"mcpServers": {"s": {"command": "npx", "args": ["-y", "a b"], "env": {"N": "$N"}}}}`, local},
		"Gemini's header": {`{"mcpServers": {"s": {"httpUrl": "https://x.example", "headers": {"A": "Bearer $N", "B": "$ecret", "C": "pa$N"}}}}`,
			remote(func(d *mcpsession.Definition) {
				d.Headers = map[string]string{"A": "Bearer 1", "B": "$ecret", "C": "pa$N"}
			})},
		"SSE, no OAuth": {`{"mcpServers": {"s": {"type": "sse", "url": "https://x.example", "oauth": false}}}`,
			remote(func(d *mcpsession.Definition) { d.Transport, d.OAuth = mcpsession.SSE, nil })},
		"own header": {`{"mcpServers": {"s": {"type": "streamableHttp", "url": "https://x.example", "headers": {"authorization": "k"}}}}`,
			remote(func(d *mcpsession.Definition) { d.Headers, d.OAuth = map[string]string{"authorization": "k"}, nil })},
		"Claude OAuth": {`{"mcpServers": {"s": {"type": "http", "url": "https://x.example", "oauth": {"clientId": "c", "callbackPort": 80, "scopes": "a b"}}}}`,
			remote(func(d *mcpsession.Definition) {
				d.OAuth = &mcpsession.OAuth{ClientID: "c", CallbackPort: 80, Scope: "a b"}
			})},
		"Cursor OAuth": {`{"mcpServers": {"s": {"url": "https://x.example", "auth": {"CLIENT_ID": "c", "scopes": ["a", "b"]}}}}`,
			remote(func(d *mcpsession.Definition) { d.OAuth = &mcpsession.OAuth{ClientID: "c", Scope: "a b"} })},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "N=1").write(userFile, c.text).write("repo/.env", "# note\nexport N=\"1\" # one\n")
			equal(t, w.clean().Servers, []mcpsession.Definition{c.want})
		})
	}
}

func TestOneTimeoutForAll(t *testing.T) {
	for _, n := range []string{"60", "60000"} {
		d, err := ParseServer("s", json.RawMessage(`{"command": "x", "timeout": `+n+`}`))
		equal(t, err, nil)
		equal(t, d.Timeouts, mcpsession.Timeouts{Startup: time.Minute, Catalog: time.Minute, Execution: time.Minute})
	}
}

func TestCommandLines(t *testing.T) {
	w := newWorld(t).write("repo/bin/run", "")
	for line, want := range map[string][]string{
		`bin/run --fast`:            {"bin/run", "--fast"},
		`/My Tools/server`:          {"/My Tools/server"},
		`"C:\My Tools\s.exe" -v ""`: {`C:\My Tools\s.exe`, "-v", ""},
		`ann's server`:              {"ann's server"},
	} {
		equal(t, splitCommandLine(line, w.repo, ""), want)
	}
}

func TestParseServerIsLiteral(t *testing.T) {
	d, err := ParseServer("s", json.RawMessage(`{"type": "remote", "url": "https://x.example", "headers": {"K": "{env:PATH}"}, "oauth": {}}`))
	equal(t, err, nil)
	equal(t, d, mcpsession.Definition{Name: "s", Transport: mcpsession.HTTP, URL: "https://x.example", Headers: map[string]string{"K": "{env:PATH}"}})
	for raw, want := range map[string]string{
		``:                                    "is an object",
		`{"disabled": true}`:                  `needs a "command"`,
		`{"command": []}`:                     `needs a "command"`,
		`{"command": "x", "evn": {}}`:         `did you mean "env"`,
		`{"command": "x", "envFile": "e"}`:    "settings files alone",
		`{"command": "x", "url": "http://x"}`: "keep one",
		`{"command": "x", "type": "remote"}`:  `needs a "url"`,
		`{"url": "{env:URL}"}`:                "whole URL",
	} {
		_, err := ParseServer("s", json.RawMessage(raw))
		contains(t, fmt.Sprint(err), want)
	}
}

// FuzzServer checks that a trusted server is either usable or reported, never lost in silence.
func FuzzServer(f *testing.F) {
	f.Add(`{"command": "a 'b c'", "env": {"K": "$${A}${A:-x}{env:A}"}, "timeout": 5}`)
	f.Add(`{"url": "https://x.example", "oauth": {"scopes": ["a"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := source{path: "config.json"}
		root, _ := s.parse(text, nil)
		if root == nil {
			return
		}
		read := func(string, int) (string, error) { return text, nil }
		b := &binder{expander: &expander{env: Env{"A=1"}, read: read}}
		var e serverEntry
		bindTo(b, root, &e)
		if e.broken && len(b.problems) == 0 {
			t.Fatal("broken without a problem")
		}
		if !e.broken && !e.onlySwitches() {
			if d := e.definition("s", "", ""); (d.URL == "") == (len(d.Command) == 0) {
				t.Fatalf("neither local nor remote: %+v", d)
			}
		}
	})
}

func TestReadServers(t *testing.T) {
	w := newWorld(t, "N=1").write("a.json", `{"mcpServers": {"s": {"command": "x${N}"}}}`).write("b.json", "{\n,}")
	servers, err := w.ReadServers(w.path("a.json"))
	equal(t, err, nil)
	equal(t, servers[0].Command, []string{"x1"})
	_, err = w.ReadServers(w.path("b.json"))
	contains(t, fmt.Sprint(err), "b.json:2:")
	_, err = w.ReadServers(w.path("none.json"))
	equal(t, os.IsNotExist(err), true)
}

func TestEditsKeepTheRest(t *testing.T) {
	const before = "// mine\r\n{\r\n  \"mcp\": {\r\n    \"servers\": {\r\n      \"a\": {\"command\": \"x\"} // the first\r\n    }\r\n  }\r\n}\r\n"
	w := newWorld(t).write(userFile, before)
	file := w.path(userFile)
	content := func() string { data, _ := os.ReadFile(file); return string(data) }

	equal(t, AddServer(file, "b", json.RawMessage(`{"url": "https://old.example"}`)), nil)
	equal(t, AddServer(file, "b", json.RawMessage(`{"url": "https://x.example?a&b"}`)), nil)
	contains(t, content(), "{\"command\": \"x\"}, // the first\r\n      \"b\": {\r\n        \"url\": \"https://x.example?a&b\"\r\n      }\r\n    }")
	equal(t, serverNames(w.clean()), "a b")
	equal(t, RemoveServer(file, "b"), nil)
	equal(t, content(), before)
	equal(t, errors.Is(RemoveServer(file, "b"), mcpsession.ErrNoServer), true)

	for _, broken := range []string{"{ oops", `{"mcp": 1}`} {
		w.write(userFile, broken)
		if err := AddServer(file, "b", json.RawMessage(`{"command": "x"}`)); err == nil || content() != broken {
			t.Errorf("a broken file became %q, %v", content(), err)
		}
	}
}

func TestAddServerMakesTheFile(t *testing.T) {
	w := newWorld(t)
	for name, want := range map[string]string{
		mcpFile:  `{"mcpServers":{"s":{"command":"x"}}}`,
		userFile: `{"mcp":{"servers":{"s":{"command":"x"}}}}`,
	} {
		equal(t, AddServer(w.path(name), "s", json.RawMessage(`{"command": "x"}`)), nil)
		data, _ := os.ReadFile(w.path(name))
		equal(t, strings.Join(strings.Fields(string(data)), ""), want)
	}
}

func TestBareVariableNeedsATrustedFile(t *testing.T) {
	const server = `{"command": "x", "env": {"N": "$MY_TOKEN"}}`
	d, err := ParseServer("s", json.RawMessage(server))
	equal(t, err, nil)
	equal(t, d.Env["N"], "$MY_TOKEN")
	s := newWorld(t, "MY_TOKEN=hush").write("repo/.mcp.json", `{"mcpServers": {"s": `+server+`}}`).clean()
	equal(t, len(s.Servers), 0)
	contains(t, s.Untrusted.Summary, "the variable MY_TOKEN")
}
