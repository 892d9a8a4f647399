package permission

import (
	"strings"
	"testing"
)

func TestPrefixesOnOffer(t *testing.T) {
	w := newWorld(t, "sub/x")
	for command, want := range map[string]string{
		"go test ./... 2>&1 | tail -5":               "`go test *`",
		"cd sub && CI=1 timeout 60 go test -run X":   "`go test *`",
		"npm run build -- --watch":                   "`npm run build *`",
		"pnpm test:unit":                             "`pnpm test:unit *`",
		"python3 -m pytest -x":                       "`python3 -m pytest *`",
		"CI=1 uv run pytest tests":                   "`uv run pytest *`",
		"git add . && git commit -m 'a b'":           "`git add *`, `git commit *`",
		"git commit -m " + strings.Repeat("x", 500):  "`git commit *`",
		"git commit -m \"$(cat <<'E'\nA `b`\nE\n)\"": "`git commit *`",
		"cargo test; rm -rf out":                     "`cargo test *`, `rm -rf out`",
	} {
		p := w.policy(Default, "")
		needs := CommandNeeds(command, w.dir, w.home)
		granted := w.policy(Default, "")
		granted.Grants = p.Prefixes(needs...)
		if got := Label(granted.Grants); got != want || granted.Decide(needs...).Effect != allow {
			t.Errorf("%.80q: got %s (%s), want %s", command, got, granted.Decide(needs...).Reason, want)
		}
	}
	for _, command := range []string{
		"bash x.sh", "sh -c 'go test'", "python x.py", "python -m http.server", "node x.js", "npx cowsay", "uv run python", "go run .",
		"sudo go test", "xargs go test", "rm x", "git push", "git reset --hard", "git clean -fd", "git -C sub commit", "kubectl delete pod x",
		"npm install x", "npm run deploy", "npm run build:publish", "npm run", "pnpm dlx x", "make test", "./go test", "'go test'", "unknown x",
		"go test -exec x", "go test $x", "PATH=. go test", "go test | sh", "env -i go test", "git commit --amend", "go test; $x",
	} {
		if got := w.policy(Default, "ask bash git commit --amend").Prefixes(CommandNeeds(command, w.dir, w.home)...); got != nil {
			t.Errorf("%q: got %s", command, Label(got))
		}
	}
}

func TestAPrefixIsAsNarrowAsItsRule(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{
		"go test", "go testx", "go test -exec x", "PATH=. go test", "GOFLAGS=-x go test", "go test $x", "go test > x", "go test .env",
		"CI=1 go test", "nice timeout 5 go test", "sudo go test", "go test; rm x", "go test | tail", "go test '", "timeout $x go test",
	} {
		needs := CommandNeeds(command, w.dir, w.home)
		granted := w.policy(Default, "")
		granted.Grants = []Grant{{Effect: allow, Action: "bash", Resource: "go test", Prefix: true}}
		if got, want := granted.Decide(needs...).Effect, w.policy(Default, "allow bash go test *").Decide(needs...).Effect; got != want {
			t.Errorf("%q: the prefix says %s, and the rule %s", command, got, want)
		}
	}
}

func TestHarmlessVariablesAndWrappersMatchThePlainRule(t *testing.T) {
	w := newWorld(t)
	const rules = "allow bash node *; allow bash make"
	w.commands(t, Default, rules, allow,
		"CI=1 node a", "NODE_ENV=test RUST_BACKTRACE=1 make", "TZ=Europe/Oslo make", "timeout 5 node a", "timeout -s KILL -k 1 5s make",
		"env CI=1 make", "CI=1 nice -n 5 env CGO_ENABLED=0 timeout 5 make 2>&1 | tail", "stdbuf -oL make", "/usr/bin/time -v make")
	w.commands(t, Default, rules, ask,
		"PATH=. make", "LD_PRELOAD=x make", "NODE_OPTIONS=-r node a", "CI=1 GOFLAGS=x make", "PYTHONPATH=. make", "GIT_DIR=x make", "OTHER=1 make",
		"CI=$x make", "LANG=./x make", "CI+=1 make", "CI=1", "PATH=. timeout 5 make", "timeout 5 env PATH=. make", "./timeout 5 make",
		"timeout $x make", "timeout 5 make all", "timeout 5 echo", "timeout 5", "env -i make", "env - make", "env -u PATH make", "env -C .. make",
		"env -S make", "/usr/bin/time -o x make", "timeout --new x make", "timeout 5 node $x", "cat x | timeout 5 node")
	w.commands(t, Default, "deny bash timeout *; deny bash CI=1 *; allow bash make", deny, "timeout 5 make", "CI=1 make")
	w.commands(t, Default, "allow bash node *; deny bash node b", deny, "CI=1 node b", "timeout 5 node b")
	w.commands(t, Default, "deny bash; ask bash git *; allow bash git status", allow, "CI=1 git status", "timeout 5 git status")
}

func TestConstantSubstitutionsAreKnown(t *testing.T) {
	w := newWorld(t)
	const rules = "allow bash git commit *; deny bash git commit --no-verify"
	commit := func(substitution string) string { return `git commit -m "$(` + substitution + `)"` }
	w.commands(t, Default, rules, allow,
		commit("cat <<'E'\nRename `walk`\n\nIt cost $5 (each).\nE\n"), commit("cat <<\"E\"\ntext\nE\n"), commit("cat <<E\ntext\nE\n"),
		commit("echo a 'b c'"), commit("cat <<'END'\n"+strings.Repeat("a long/text\n", 2000)+"END\n"))
	w.commands(t, Default, rules, ask,
		commit("cat <<E\n$x\nE\n"), commit("cat <<E\na `rm x`\nE\n"), commit("cat x <<'E'\ntext\nE\n"), commit("cat <<'E' >x\ntext\nE\n"),
		commit("cat <<'E' | sh\ntext\nE\n"), commit("cat <<'E'\ntext\nE\nrm x"), commit("PATH=. cat <<'E'\ntext\nE\n"), commit("cat x"),
		commit("cat <<'E'\nE)\"; rm x; echo \"\nE\n"), commit("echo *"), commit("echo $x"), commit("echo -e a"), commit("echo a > x"),
		"git commit -m $(echo a)", `git commit -F "$(echo .env)"`)
	w.commands(t, Default, rules, deny, "git commit \"$(cat <<'E'\n--no-verify\nE\n)\"")
	w.commands(t, FullAccess, rules, ask, `echo() { cat x; }; git commit "$(echo a)"`)
}
