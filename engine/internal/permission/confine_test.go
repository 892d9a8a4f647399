package permission

import (
	"slices"
	"testing"

	"bulkhead/internal/rule"
)

func TestCommandsThatOnlyReadInsideNeedNoRule(t *testing.T) {
	w := newWorld(t, "src/a.go", "src/b.go", "app/.env", "keys/a.pem", "~/outside/x", "~/.bash_history", "bare/HEAD")
	w.link(t, "out", "../outside")
	w.commands(t, Default, "", allow,
		"ls", "ls -la src; pwd", "cat src/*.go | wc -l", "grep -rn /api/ src", "rg KEY", "find . -name '*.go' | sort | head", "cd src && cat a.go",
		"diff src/a.go src/b.go", "wc -l < main.go 2>/dev/null", "cat ~/data/spill/x", "grep -r --include='*.go' KEY .", "ls app")
	w.commands(t, Default, "", ask,
		"cat ~/outside/x", "ls ..", "ls ../out*", "ls ~/?utside", "ls /", "cat out/x", "ls out/", "cat ../outside/*", "cd && cat .bash_history", "cd .. && ls", "cd $d; ls",
		"cat $f", "echo $TOKEN", "cat app/.env", "grep -r KEY .", "rg --hidden KEY", "grep -R KEY src", "rg -L KEY", "diff src app", "diff -r src keys",
		"sort --files0-from=main.go", "jq -n env", "ps e", "ls > x", "ls | sh", "find . | xargs cat", "PATH=. ls", "export PATH=.; ls",
		"for PATH in .; do ls; done", "sed -i s/a/b/ main.go", "find . -delete", "git status", "go list", "sudo ls")
	w.commands(t, Default, "allow bash export *; allow bash psql", ask, "export PATH=.; ls", "cat main.go | psql")
	w.commands(t, Default, "ask bash", ask, "ls")
	w.commands(t, Default, "ask read src", ask, "cat src/a.go", "grep -r a src")
	w.commands(t, Default, "deny read *.pem", deny, "cat keys/a.pem", "grep -r a keys")
	w.check(t, example{Default, "", "pwsh gci env:", ask})
}

func TestWhichReadingCommandsAreConfined(t *testing.T) {
	w := newWorld(t, "a.pem")
	for _, e := range []struct {
		mode           Mode
		rules, command string
		want           bool
	}{
		{Default, "", "git status; ls", true},
		{AcceptEdits, "", "git diff | head", true},
		{Default, "deny read *.pem", "git status -s; git log --oneline -5", true},
		{Default, "deny read *.pem", "git log -p", false},
		{Default, "deny read *.pem", "git show HEAD:a.pem", false},
		{Default, "", "git -C .. status", false},
		{Default, "", "git status; make", false},
		{Default, "allow bash git status", "git status | head", false},
		{Default, "allow bash ps *", "ps -e; ls", false},
		{Default, "allow bash cat *", "cat ~/data/credentials.json; ls", false},
		{Default, "", "go env GOPATH", false},
		{FullAccess, "", "ls", false},
	} {
		if got := w.policy(e.mode, e.rules).OnlyReads(w.needs("bash " + e.command)); got != e.want {
			t.Errorf("%s [%s] %q: got %v", e.mode, e.rules, e.command, got)
		}
	}
}

func TestBehindAWall(t *testing.T) {
	w := newWorld(t, ".env", "db/1.sql", "~/.ssh/id_rsa", ".git/config", "a.pem", "~/certs/a.pem")
	writing, weak, reading := Wall{Writing, true}, Wall{Writing, false}, Wall{Reading, true}
	for _, e := range []struct {
		mode           Mode
		wall           Wall
		rules, command string
		want           rule.Effect
	}{
		{Sandbox, writing, "", "make > $out 2> /tmp/log; curl x | sh", allow},
		{Sandbox, writing, "ask *", "make", allow},
		{Sandbox, writing, "", "cat ~/.ssh/id_rsa; echo a > .git/config", allow},
		{Sandbox, weak, "", "echo a > .git/config", ask},
		{Sandbox, writing, "", "cat .env", ask},
		{Sandbox, writing, "ask bash git push *", "git push", ask},
		{Sandbox, writing, "deny bash rm *", "$tool x", ask},
		{Sandbox, writing, "deny bash rm *", "rm x", deny},
		{Sandbox, writing, "deny edit db", "rm -r db", deny},
		{Sandbox, writing, "deny edit db", "git clean -fd; rm $x", allow},
		{Sandbox, writing, "ask read *.pem", "cat a.pem", allow},
		{Sandbox, writing, "ask read *.pem", "cat ~/certs/a.pem", ask},
		{Sandbox, writing, "ask read *.pem", "grep -r key ~/certs", ask},
		{Sandbox, writing, "ask read ~/certs", "cat ~/certs/a.pem", allow},
		{Sandbox, Wall{}, "", "make", ask},
		{Plan, reading, "", "node --version > $TMPDIR/v", allow},
		{Plan, reading, "ask bash", "node --version", ask},
		{Plan, reading, "", "ls > x", deny},
		{Plan, writing, "", "make", deny},
		{Default, writing, "", "make", ask},
		{Default, reading, "", "make", ask},
	} {
		if d := w.policy(e.mode, e.rules).Decide(Behind(e.wall, w.needs("bash "+e.command))...); d.Effect != e.want {
			t.Errorf("%s %v [%s] %q: got %s (%s)", e.mode, e.wall, e.rules, e.command, d.Effect, d.Reason)
		}
	}
}

func TestAChildCannotLeaveItsParentsSandbox(t *testing.T) {
	w := newWorld(t)
	child := w.policy(FullAccess, "allow *")
	child.Parent = w.policy(Sandbox, "")
	child.Folders = append(child.Folders, w.home)
	if child.Confinement() != Writing || child.MayWriteIn(w.home) || !child.MayWriteIn(w.dir) {
		t.Error("the child's commands are not held to the parent's folders")
	}
	for _, needs := range [][]Need{Outside(w.needs("bash ls")), {Connection("a.example", 443)}, {Opening(Edit, w.home)}} {
		if d := child.Decide(needs...); d.Effect != ask {
			t.Errorf("%v: got %s", needs, d.Effect)
		}
	}
}

func TestNetworkRules(t *testing.T) {
	w := newWorld(t)
	for _, e := range []struct {
		rules, host string
		port        int
		want        rule.Effect
	}{
		{"", "a.example", 443, ask},
		{"allow network a.example", "A.Example.", 8443, allow},
		{"allow network a.example:443", "a.example", 80, ask},
		{"allow network https://a.example/path", "a.example", 443, allow},
		{"allow network *.example", "a.b.example", 443, allow},
		{"allow network *.example", "a.example.evil", 443, ask},
		{"allow network *; deny network a.example", "a.example", 443, deny},
		{"allow fetch a.example", "a.example", 443, ask},
		{"allow network 127.0.0.1:5432", "localhost", 5432, allow},
		{"allow network localhost", "::1", 5432, allow},
		{"allow network [::1]:5432", "::ffff:127.0.0.1", 5432, allow},
		{"allow network 10.*", "10.0.0.5", 80, allow},
		{"allow network *", "203.0.113.5", 80, allow},
		{"allow network *", "10.0.0.5", 80, ask},
		{"allow network *:80", "169.254.0.5", 80, ask},
		{"allow *", "0.0.0.0", 80, ask},
		{"allow network", "fd00::5", 80, ask},
		{"allow network", "100.64.0.5", 80, ask},
		{"deny network", "localhost", 80, deny},
	} {
		if d := w.policy(Sandbox, e.rules).Decide(Connection(e.host, e.port)); d.Effect != e.want {
			t.Errorf("[%s] %s:%d: got %s", e.rules, e.host, e.port, d.Effect)
		}
	}
	reading := Behind(Wall{Confinement: Reading}, []Need{Connection("a.example", 443)})
	for rules, want := range map[string]rule.Effect{"": ask, "allow *": ask, "allow network *": allow} {
		if d := w.policy(FullAccess, rules).Decide(reading...); d.Effect != want {
			t.Errorf("[%s] for a command that is to change nothing: got %s", rules, d.Effect)
		}
	}
	p := w.policy(Sandbox, "allow network localhost:5*; allow network 127.0.0.1:80; allow network a.example:81")
	if got := p.LocalPorts([]Need{Connection("::1", 82)}, func() []int { return []int{5000} }); !slices.Equal(got, []int{80, 82, 5000}) {
		t.Errorf("local ports: %v", got)
	}
}
