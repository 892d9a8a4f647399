package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichServersAreConfined(t *testing.T) {
	const allow = `[{"action": "network", "resource": "a.example", "effect": "allow"}]`
	for _, e := range []struct{ user, project, want, problem string }{
		{user: `{}`, want: "[] false"},
		{user: `{"mcp": {"sandbox": {"*": true}}}`, want: "[] true"},
		{user: `{"mcp": {"sandbox": {"*": true, "d*": false}}}`, want: "[] false"},
		{user: `{"MCP": {"Sandbox": {"db": "true"}}}`, want: "[] true"},
		{user: `{"mcp": {"sandbox": {"db": ` + allow + `}}}`, want: "[allow network a.example] true"},
		{
			user: `{"mcp": {"sandbox": {"db": true}}, "permissions": [{"action": "read", "resource": "keys", "effect": "deny"}, ` + allow[1:] + `}`,
			want: "[deny read keys] true",
		},
		{user: `{"mcp": {"sandbox": {"db": "perhaps"}}}`, want: "[] true", problem: "the server is confined"},
		{user: `{"mcp": {"sandbox": {"db": [{"action": "bash", "effect": "allow"}]}}}`, want: "[allow bash] true", problem: "does nothing"},
		{user: `{"mcp": {"sandbox": true}}`, want: "[] true", problem: "all are confined"},
		{user: `{"mcp": {"sandbox": ["db"]}}`, want: "[] true", problem: "all are confined"},
		{user: `{"mcp": {"sandbox": {"other": true`, want: "[] true", problem: "all are confined"},
		{user: `{"mode": "sandbox" "a"`, want: "[] false", problem: "the file is ignored"},
		// A project that is not trusted can confine a server, and can neither widen nor lift that.
		{user: `{}`, project: `{"mcp": {"sandbox": {"db": ` + allow + `}}}`, want: "[] true"},
		{user: `{"mcp": {"sandbox": {"*": true}}}`, project: `{"mcp": {"sandbox": {"db": false}}, "mode": "full-access"}`, want: "[] true"},
	} {
		home, dir := t.TempDir(), t.TempDir()
		paths := Paths{Home: home, ConfigFile: filepath.Join(home, "config.json"), Data: filepath.Join(home, "data")}
		for path, text := range map[string]string{paths.ConfigFile: e.user, filepath.Join(dir, ".bulkhead", "config.json"): e.project} {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s := NewLoader(nil, paths).Load(dir)
		problems := fmt.Sprint(s.Problems)
		if got := fmt.Sprint(s.Sandbox("db")); got != e.want || !strings.Contains(problems, e.problem) || e.problem == "" && len(s.Problems) > 0 {
			t.Errorf("%s %s: got %s, with %s", e.user, e.project, got, problems)
		}
		if e.project != "" && (s.Untrusted == nil || s.Mode != "") {
			t.Errorf("%s takes no trust", e.project)
		}
	}
}
