package permission

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestGlueNeedsNoRule(t *testing.T) {
	w := newWorld(t, "sub/x", "~/extra/x", "~/outside/x", "bare/HEAD", "bare/refs/x", ".env", "5")
	const rules = "allow bash go test *"
	w.commands(t, Default, rules, allow,
		"go test ./... 2>&1 | tail -20", "go test | tail -n +2 | head -c 100", "go test | grep -v '^ok' | sort -k2 -t: | uniq -c | wc -l",
		"go test | grep -E 'FAIL|panic' -A 5", "go test | cut -d' ' -f1 | tr -d x | sed -n 1,5p | cat", "go test || true",
		`go test; echo "exit: $?"`, "go test && echo ok", "cd sub && go test", "(cd ./sub; go test)", "cd ~/extra && go test")
	w.commands(t, Default, rules, ask,
		"go test | tail -n 1 ~/outside/x", "go test | grep -r key", "go test | grep -f ~/outside/x", "go test | grep -e a .env",
		"go test | grep 5 .env", "go test | grep a -A .env", "go test | grep .*", "go test | grep - .env", "go test | grep --file=.env",
		"go test | sort -o x", "go test | uniq - x", "go test | tee x", "go test | sed -n 'w x'",
		"go test | sed -n p .env", "go test | cat < .env", "go test | tail > x", "go test | ./tail", "go test | A=1 tail", "go test | tail $x",
		"echo y | go test", "go test; echo $KEY", "go test; echo ~/*", "go test; echo $(rm x)", "go test; echo a > x",
		"cd .. && go test", "cd ~/outside && go test", "cd && go test", "cd $d && go test", "cd .git && go test", "cd bare/refs && go test",
		"cd sub; cd ..; go test", "while cd sub; do go test; done")
	w.commands(t, Default, rules+"; ask bash tail *", ask, "go test | tail")
	w.commands(t, Default, "deny bash; "+rules, deny, "go test | tail", "cd sub && go test")
	w.link(t, "out", "../outside")
	w.commands(t, Default, rules, ask, "cd out && go test")
}

func TestAllowingAllCommandsAllowsTheirRedirections(t *testing.T) {
	w := newWorld(t, ".env")
	for _, rules := range []string{"allow bash *", "allow * *", "allow bash; allow bash make *; ask bash git push *"} {
		w.commands(t, Default, rules, allow, "make > out.txt 2>&1", "make > ~/log", "cat > x <<E\n$HOME\nE", `make > "$TMPDIR/log"`,
			"cd .. && make >> log", "make < ~/in", "for f in *; do make > $f.out; done", "make -f .env")
		w.commands(t, Default, rules, ask, "make > .env", "make > .git/config", "make > ~/config.json")
		w.commands(t, Default, rules+"; ask edit", ask, "make > x", "make > $f")
		w.commands(t, Default, rules+"; deny edit vendor", ask, "make > $f")
		w.commands(t, Default, rules+"; deny edit vendor", deny, "make > vendor/x")
		w.commands(t, Plan, rules, deny, "ls > x")
	}
	w.check(t, example{Default, "allow bash *", "edit x", ask}, example{Default, "allow bash; ask bash; allow bash make", "bash make > x", ask})
}

func TestForbiddenCommandsAreReadAsMeant(t *testing.T) {
	w := newWorld(t)
	for rules, commands := range map[string][2][]string{
		"deny bash git push":            {{"git push origin main"}, {"git pushy", "git log push"}},
		"deny bash rm":                  {{"rm -rf x", "sudo rm x"}, {"rmdir x"}},
		"deny Bash git push:*":          {{"git push", "git push -u"}, {"git pull"}},
		"deny bash find * -delete":      {{"find . -delete -print"}, {"find . -depth -ls -type d"}},
		"deny bash rm; allow bash rm a": {{"rm a b"}, {"rm a"}},
	} {
		w.commands(t, FullAccess, rules, deny, commands[0]...)
		w.commands(t, FullAccess, rules, allow, commands[1]...)
	}
	for rules, commands := range map[string][2][]string{
		"deny bash rm -rf *":                    {{"rm -fr x", "rm -r -f x", "rm x -vrf", "sudo rm -f -r x"}, {"rm -f x", "rm -r x", "grep -rf x"}},
		"deny bash git push --force*":           {{"git push origin main --force", "git -C x push o --force-with-lease"}, {"git push o", "git add --force x"}},
		"deny bash git commit -n":               {{"git commit -m a -n", "git commit -anm a"}, {"git commit -m 'no -n here'"}},
		"deny bash rm -rf; allow bash rm -fr a": {{"rm -fr b"}, {"rm -fr a"}},
	} {
		w.commands(t, FullAccess, rules, deny, commands[0]...)
		w.commands(t, FullAccess, rules, allow, commands[1]...)
	}
	w.commands(t, FullAccess, "deny bash git push:*", ask, "git $verb")
	w.commands(t, Default, "allow bash git push", ask, "git push origin")
}

func TestEditRulesHoldForCommandsThatPlainlyChangeFiles(t *testing.T) {
	w := newWorld(t, "vendor/a.go")
	const rules = "deny edit vendor/*"
	w.commands(t, FullAccess, rules, deny, "rm -rf vendor", "sed -i s/a/b/ vendor/*.go", "sed -E -i.bak s/a/b/ vendor/a.go", "mv vendor/a.go .",
		"cp main.go vendor/a.go", "ls | sudo tee vendor/a.go", "cd vendor && rm a.go", "perl -pi -e x vendor/a.go")
	w.commands(t, FullAccess, rules, allow, "cp vendor/a.go .", "sed s/a/b/ vendor/a.go", "go vet vendor/a.go", "rm main.go")
}

func TestForbiddenPathsAreReadAsMeant(t *testing.T) {
	w := newWorld(t)
	w.check(t,
		example{Default, "deny read secrets.yaml", "read config/secrets.yaml", deny},
		example{Default, "deny read secrets/", "read config/secrets/a", deny},
		example{Default, "deny read id_*", "read keys/id_rsa", deny},
		example{Default, "deny read ./secrets.yaml", "read config/secrets.yaml", allow},
		example{Default, "deny read secrets", "read no-secrets", allow},
		example{Default, "allow edit docs", "edit a/docs/x", ask},
		example{Default, "deny read *.{pem,key}", "read a/b.key", deny},
		example{Default, "allow edit {src,test}/*.{c,h}", "edit test/a.h", allow},
		example{Default, "deny read " + strings.Repeat("{a,b}", 30), "read a", allow},
		example{Default, "deny read */secrets/*", "read secrets/a", deny},
		example{Default, "deny Read *.pem", "read a.pem", deny},
		// The name of the project's own folder makes no file in it a match.
		example{Default, "deny read *proj*", "read main.go", allow},
		example{Default, "deny read *proj*", "read a/proj.txt", deny},
		example{Default, "deny read **/project/**", "read main.go", deny},
		example{Default, "deny read **/" + filepath.Base(w.home) + "/**", "read main.go", allow},
		example{FullAccess, "deny read *proj*", "read ~/projects.txt", deny},
		example{FullAccess, "deny fetch localhost", "fetch http://localhost:3000/", deny},
		example{FullAccess, "deny fetch localhost:80", "fetch http://localhost:3000/", allow},
		example{FullAccess, "deny fetch https://a.example/", "fetch https://a.example/x", deny},
		example{FullAccess, "deny fetch a.example/admin", "fetch https://a.example/admin/x", deny},
		example{FullAccess, "deny fetch a.example/admin", "fetch https://a.example/administer", allow},
	)
}

func TestAlwaysStaysWhereTheCommandRan(t *testing.T) {
	w := newWorld(t, "build/x", "src/x")
	d := w.policy(Default, "").Decide(w.needs("bash cd build && rm -rf * | tail")...)
	if want := "`cd build && rm -rf *`"; d.AlwaysLabel != want {
		t.Errorf("the label is %q, want %q", d.AlwaysLabel, want)
	}
	for command, allowed := range map[string]bool{"cd build && rm -rf *": true, "rm -rf *": false, "cd src && rm -rf *": false} {
		p := w.policy(Default, "")
		p.Grants = d.Always
		if got := p.Decide(w.needs("bash " + command)...).Effect; (got == allow) != allowed {
			t.Errorf("%q is %s", command, got)
		}
	}
	p := w.policy(FullAccess, "")
	p.Grants = []Grant{{Effect: deny, Action: "bash", Resource: "make"}}
	if got := p.Decide(w.needs("bash cd src && make")...).Effect; got != deny {
		t.Errorf("a command that is always rejected is %s in another folder", got)
	}
}
