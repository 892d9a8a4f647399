package permission

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/fixtures/linktest"
	"bulkhead/internal/rule"
)

// world is a user's home with a project in it.
type world struct{ home, dir, data string }

func newWorld(t testing.TB, files ...string) world {
	t.Helper()
	home := fspath.ResolveOrClean(t.TempDir())
	w := world{home, filepath.Join(home, "project"), filepath.Join(home, "data")}
	for _, name := range append(files, "main.go", "~/data/credentials.json") {
		path := fspath.Absolute(w.dir, home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
	}
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w world) link(t *testing.T, name, target string) {
	t.Helper()
	linktest.Make(t, filepath.FromSlash(target), fspath.Absolute(w.dir, w.home, name))
}

// policy takes rules as "effect action resource", with semicolons between them.
func (w world) policy(mode Mode, rules string) *Policy {
	p := &Policy{
		Mode: mode, Dir: w.dir, Home: w.home, Folders: []string{w.dir, filepath.Join(w.home, "extra")},
		Readable:  []string{filepath.Join(w.data, "spill")},
		Protected: []string{w.data, filepath.Join(w.home, "config.json"), filepath.Join(w.dir, ".bulkhead", "config.json")},
	}
	for text := range strings.SplitSeq(rules, ";") {
		if f := append(strings.SplitN(strings.TrimSpace(text), " ", 3), "", ""); f[0] != "" {
			p.Rules = append(p.Rules, rule.Rule{Effect: rule.Effect(f[0]), Action: f[1], Resource: f[2]})
		}
	}
	return p
}

// needs takes a call as "tool argument".
func (w world) needs(call string) []Need {
	switch name, arg, _ := strings.Cut(call, " "); name {
	case "bash":
		return CommandNeeds(arg, w.dir, w.home)
	case "pwsh":
		return PowerShellNeeds(arg)
	case "read", "edit", "write":
		op := map[string]shell.Op{"read": shell.Read, "edit": shell.Write, "write": shell.Write}[name]
		file, _ := shell.ResolveFile(op, fspath.Absolute(w.dir, w.home, arg))
		n := needFor(file)
		n.Tool = name
		return []Need{n}
	case "fetch":
		return []Need{{Action: name, Class: Network, Resource: arg}}
	default:
		return []Need{{Action: name, Class: map[string]Class{"db_drop": MCP, "db_query": MCPRead}[name], Server: arg}}
	}
}

type example struct {
	mode        Mode
	rules, call string
	want        rule.Effect
}

func (w world) check(t *testing.T, examples ...example) {
	t.Helper()
	for _, e := range examples {
		d := w.policy(e.mode, e.rules).Decide(w.needs(e.call)...)
		if d.Effect != e.want || d.Effect != rule.Allow && d.Reason == "" {
			t.Errorf("%s [%s] %.200q: got %s (%.200s), want %s", e.mode, e.rules, e.call, d.Effect, d.Reason, e.want)
		}
	}
}

const allow, ask, deny = rule.Allow, rule.Ask, rule.Deny

func TestModes(t *testing.T) {
	w := newWorld(t)
	for call, want := range map[string][4]rule.Effect{
		"todo":                    {allow, allow, allow, allow},
		"read main.go":            {allow, allow, allow, allow},
		"read ~/extra/x":          {allow, allow, allow, allow},
		"read ~/data/spill/x":     {allow, allow, allow, allow},
		"read ../project-2/x":     {ask, ask, ask, allow},
		"edit main.go":            {ask, allow, deny, allow},
		"edit ~/extra/x":          {ask, allow, deny, allow},
		"edit ~/x":                {ask, ask, deny, allow},
		"bash ls":                 {allow, allow, allow, allow},
		"bash ls ..":              {ask, ask, ask, allow},
		"bash make":               {ask, ask, deny, allow},
		"bash ":                   {ask, ask, deny, allow},
		"fetch https://a.example": {ask, ask, ask, allow},
		"db_query":                {ask, ask, ask, allow},
		"db_drop":                 {ask, ask, deny, allow},
	} {
		for i, mode := range []Mode{Default, AcceptEdits, Plan, FullAccess} {
			w.check(t, example{mode, "", call, want[i]}, example{mode, "deny *", call, deny})
		}
	}
	w.check(t,
		example{Plan, "allow *", "edit main.go", deny},
		example{Plan, "allow *", "db_drop", deny},
		example{Plan, "allow *", "db_query", allow},
		example{FullAccess, "ask *", "bash make", allow},
		example{FullAccess, "ask bash git push *", "bash git push", ask},
		example{FullAccess, "ask db_drop", "db_drop", ask},
		example{AcceptEdits, "ask edit", "edit main.go", allow},
		example{AcceptEdits, "ask edit go.mod", "edit go.mod", ask},
	)
}

func TestPathRules(t *testing.T) {
	newWorld(t).check(t,
		example{Default, "deny edit; allow edit docs/*", "edit docs/a/b.md", allow},
		example{Default, "allow edit docs/*; deny edit", "edit docs/a.md", deny},
		example{Default, "allow edit docs/*", "edit docs/../main.go", ask},
		example{Default, "allow edit ./docs", "edit docs/a.md", allow},
		example{Default, "allow edit docs", "edit docs2/a.md", ask},
		example{Default, "allow edit *.md", "edit a/b.md", allow},
		example{Default, "allow edit *.md", "edit ~/b.md", ask},
		example{Default, "allow edit src/**/*.go", "edit src/a.go", allow},
		example{Default, "allow read ~/notes/*", "read ../notes/a", allow},
		example{Default, "allow read ../notes/*", "read ~/notes/a", allow},
		example{FullAccess, "deny read *.pem", "read ~/keys/a.pem", deny},
		example{Default, "deny read **/secrets", "read secrets/a", deny},
		example{Default, "deny read **/secrets/", "read a/secrets/b", deny},
		example{Default, "deny read secrets/*; allow read secrets/public", "read secrets/public", allow},
		example{AcceptEdits, "deny write", "write a", deny},
		example{AcceptEdits, "deny write", "edit a", allow},
	)
}

func TestLinks(t *testing.T) {
	w := newWorld(t, "~/outside/deep/file", ".env", "secrets/key", "sub/plain")
	w.link(t, "out", "../outside/deep")
	w.link(t, "dangling", "../outside/new")
	w.link(t, "innocent", ".env")
	w.link(t, "sub/.env", "plain")
	w.link(t, "open", "secrets")
	w.link(t, "loop", "loop")
	w.link(t, "~/alias", "project")
	w.check(t,
		example{Default, "", "read out/file", ask},
		example{Default, "", "read out/../x", ask},
		example{Default, "", "read missing/../out/file", ask},
		example{Default, "", "read ~/alias/main.go", allow},
		example{AcceptEdits, "", "edit dangling", ask},
		example{AcceptEdits, "allow bash echo *", "bash echo > dangling", ask},
		example{AcceptEdits, "allow bash echo *", "bash echo > loop", ask},
		example{Default, "allow edit out/*", "edit out/file", ask},
		example{FullAccess, "deny read out/*", "read ~/outside/deep/file", deny},
		example{Default, "deny read secrets/*", "read open/key", deny},
		example{Default, "deny read *.env", "read sub/.env", deny},
		example{Default, "", "read innocent", ask},
		example{Default, "", "read sub/.env", ask},
	)
	w.dir = filepath.Join(w.home, "alias")
	w.check(t, example{Default, "", "read main.go", allow}, example{Default, "allow edit sub/*", "edit sub/x", allow},
		example{Default, "deny read ~/*; allow read .", "read main.go", allow})
	if _, err := fspath.Resolve(filepath.Join(w.dir, "loop")); err == nil {
		t.Error("a loop of links was resolved")
	}
	if _, err := fspath.Resolve(w.dir + strings.Repeat("/a", fspath.MaxLength)); err == nil {
		t.Error("an overlong path was resolved")
	}
}

func TestCaseFollowsTheFileSystem(t *testing.T) {
	w := newWorld(t, "secrets/key")
	same, other := allow, ask
	if _, err := os.Stat(filepath.Join(w.dir, "MAIN.GO")); err == nil {
		same, other = deny, allow
	}
	w.check(t, example{Default, "deny read secrets/*", "read SECRETS/key", same}, example{Default, "", "read ~/PROJECT/main.go", other})
}

func TestGuards(t *testing.T) {
	w := newWorld(t, ".env", "secrets/key")
	for _, call := range []string{
		"read .env", "read a/.env.local", "read prod.env", "read .ENV", "read .env.", "read .envrc", "edit .env",
		"edit .git/hooks/pre-commit", "edit a/.GIT/config", "edit .g\u200cit/config", "edit .git", "edit .bulkhead/agents/a.md",
		"edit .mcp.json", "edit ~/config.json", "read ~/config.json", "read ~/data/credentials.json", "edit ~/data/spill/x",
		"bash cat ~/data/credentials.json", "bash cat $HOME/data/credentials.json", "bash cd ..; cat d*/cred*",
		"pwsh type ~/data/credentials.json", "pwsh type '~/data/credentials.json'", "bash cat ~/data/credentials.json\n'",
		"bash cat < .env", "bash echo > .git/config", "bash sh -c 'echo >> .mcp.json'",
	} {
		w.check(t, example{FullAccess, "", call, ask}, example{AcceptEdits, "allow *", call, ask})
	}
	w.check(t,
		example{Default, "", "read .env.example", allow},
		example{Default, "", "read .git/HEAD", allow},
		example{Default, "", "read .bulkhead/config.json", allow},
		example{AcceptEdits, "", "edit .gitignore", allow},
		example{AcceptEdits, "", "edit .github/ci.yml", allow},
		example{Default, "allow read .env", "read .env", allow},
		example{Default, "allow edit .git/info/*", "edit .git/info/exclude", allow},
		example{Default, "allow edit .git*", "edit .git/config", ask},
		example{Default, "allow read ~/data/*", "read ~/data/credentials.json", ask},
		example{Default, "allow bash cat *", "bash cat main.go *", allow},
		example{Default, "allow bash cat *", "bash cat .env", ask},
		example{Default, "allow bash cat *", "bash cat .e*", ask},
		example{Default, "allow bash cat .env", "bash cat .env", allow},
		example{Default, "allow bash cp *", "bash cp x .bulkhead/config.json", ask},
		example{Default, "allow bash grep *", "bash grep process.env main.go", allow},
		example{Default, "allow bash git *", "bash git commit -m 'Ignore prod.env'", allow},
		example{Default, "allow bash git *", "bash git clone https://a.example/b/.git", allow},
		example{FullAccess, "deny read secrets/*", "bash head secrets/key", deny},
	)
}

func TestURLRules(t *testing.T) {
	newWorld(t).check(t,
		example{Default, "allow fetch https://*.go.dev/*", "fetch https://pkg.go.dev", allow},
		example{Default, "allow fetch https://*.go.dev/*", "fetch https://evil.example/.go.dev/", ask},
		example{Default, "allow fetch go.dev", "fetch https://GO.dev:443/doc?a=b", allow},
		example{Default, "allow fetch go.dev", "fetch https://go.dev:8443/", ask},
		example{Default, "allow fetch go.dev/doc/*", "fetch https://go.dev/doc/%2e%2e/x", ask},
		example{FullAccess, "deny fetch go.dev", "fetch http://go.dev./", deny},
		example{FullAccess, "deny fetch go.dev", "fetch http://go.dev:080/", deny},
		example{FullAccess, "deny fetch *token*", "fetch http://go.dev/?token=1", deny},
	)
}

func TestGrants(t *testing.T) {
	w := newWorld(t, ".env")
	for _, e := range []struct{ granted, label, same, other string }{
		{"bash rm *", "`rm *`", "bash rm  *", "bash rm -rf x"},
		{"bash rm '*'", "`rm '*'`", `bash rm "*"`, "bash rm *"},
		{"bash make && make test", "`make`, `make test`", "bash make test", "bash make install"},
		{"bash python3 <<E\na\nE", "`python3 <<< 'a\n'`", "bash python3 <<'X'\na\nX", "bash python3 <<E\nb\nE"},
		{"fetch https://go.dev/a", "fetch https://go.dev", "fetch https://go.dev:443/b", "fetch http://go.dev/a"},
		{"db_drop one", "db_drop", "db_drop one", "db_drop two"},
		{"edit a*", "edit " + filepath.Join(w.dir, "a*"), "write a*", "edit ab"},
		{"read .env", "read " + filepath.Join(w.dir, ".env"), "read ./.env", "edit .env"},
	} {
		d := w.policy(Default, "").Decide(w.needs(e.granted)...)
		if d.AlwaysLabel != e.label {
			t.Errorf("%q: label %q, want %q", e.granted, d.AlwaysLabel, e.label)
		}
		stored, err := json.Marshal(d.Always)
		must(t, err)
		decide := func(mode Mode, rules, call string, effect, want rule.Effect) {
			p := w.policy(mode, rules)
			must(t, json.Unmarshal(stored, &p.Grants))
			for i := range p.Grants {
				p.Grants[i].Effect = effect
			}
			if got := p.Decide(w.needs(call)...).Effect; got != want {
				t.Errorf("after always-%s of %q, %q in %s [%s] is %s, want %s", effect, e.granted, call, mode, rules, got, want)
			}
		}
		decide(Default, "", e.same, allow, allow)
		decide(Default, "", e.other, allow, ask)
		decide(Default, "deny *", e.same, allow, deny)
		decide(FullAccess, "allow *", e.same, deny, deny)
		if !strings.HasPrefix(e.same, "read") && !strings.HasPrefix(e.same, "fetch") {
			decide(Plan, "", e.same, allow, deny)
		}
	}
}

func TestAlwaysIsNotOffered(t *testing.T) {
	w := newWorld(t)
	many := "bash make"
	for i := range maxGrants {
		many += fmt.Sprint("; make ", i)
	}
	for _, call := range []string{
		"bash rm $x", "bash make; echo $(date)", "bash cat x | sh", "bash curl x | python3 -", "bash echo > $f", "bash echo '",
		"edit .bulkhead/config.json", "read ~/data/credentials.json", many, "bash touch " + strings.Repeat("x", maxGrantLength),
	} {
		if d := w.policy(Default, "").Decide(w.needs(call)...); d.Effect != ask || d.Always != nil || d.AlwaysLabel != "" {
			t.Errorf("%q: %+v", call, d)
		}
	}
}

func TestChildHasNoMoreRights(t *testing.T) {
	w := newWorld(t)
	for rules, want := range map[string]rule.Effect{"": ask, "deny bash": deny, "allow bash make": allow} {
		child := w.policy(FullAccess, "allow *")
		child.Parent = w.policy(Default, rules)
		if got := child.Decide(w.needs("bash make")...).Effect; got != want {
			t.Errorf("under [%s]: %s, want %s", rules, got, want)
		}
		if _, whole := child.Denies("bash"); whole != (want == deny) {
			t.Errorf("under [%s]: Denies is %v", rules, whole)
		}
	}
}

func TestDenies(t *testing.T) {
	w := newWorld(t)
	for rules, want := range map[string]bool{
		"": false, "deny bash": true, "deny * *": true, "deny bash rm *": false, "deny bash; allow bash ls": false,
		"allow bash ls; deny b*; deny bash rm *": true, "deny bash; allow read": true,
	} {
		if reason, got := w.policy(Plan, rules).Denies("bash"); got != want || got == (reason == "") {
			t.Errorf("[%s]: %v, %q", rules, got, reason)
		}
	}
}

func TestWithin(t *testing.T) {
	w := newWorld(t)
	p := w.policy(Default, "ask read; ask read private/*; deny read *.pem")
	for name, want := range map[string]bool{
		"main.go": true, "~/outside": true, "private/a": false, "a.pem": false, ".env": false, "~/data/credentials.json": false,
	} {
		n := w.needs("read " + name)[0]
		got := p.Within(n)
		n.Incidental = true
		if got != want || (p.Decide(n).Effect == allow) != want {
			t.Errorf("%s: Within is %v, and as an incidental need %s", name, got, p.Decide(n).Effect)
		}
	}
}

func BenchmarkWithin(b *testing.B) {
	w := newWorld(b)
	p, n := w.policy(Default, "deny read *.pem; ask read private/*; allow bash go *"), w.needs("read internal/server/handler.go")[0]
	for b.Loop() {
		p.Within(n)
	}
}
