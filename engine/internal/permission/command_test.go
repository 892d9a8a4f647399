package permission

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"bulkhead/internal/rule"
)

// The commands in these tables are judged, never run.
func (w world) commands(t *testing.T, mode Mode, rules string, want rule.Effect, commands ...string) {
	t.Helper()
	for _, command := range commands {
		w.check(t, example{mode, rules, "bash " + command, want})
	}
}

func TestNarrowRuleAllowsOnlyWhatItNames(t *testing.T) {
	w := newWorld(t)
	const rules = `allow bash git status *; allow bash head *; allow bash git commit -m "*"; allow bash CI=1 make; allow bash ls*`
	w.commands(t, Default, rules, allow,
		"git status", "git  status -s", `"git" st'at'us`, "git status 2>&1 | head -n 3", "git status >/dev/null 2>/dev/stderr",
		"(git status) && { git status; } # comment", "git status \\\n -s", "head < main.go", "head *.go", "git status ~/x",
		`git commit -m "a; b"`, "git status '$(rm x)'", "head <<'E'\n$(rm x)\nE", "CI=1 make", "time git status",
		"cd '"+filepath.ToSlash(w.dir)+"' && git status", "if git status; then head x; fi", "git status HEAD@{1} {}")
	w.commands(t, Default, rules, ask,
		"git status; rm -rf x", "git status && rm x", "git status | sh", "git status & rm x", "git status\nrm x", "git statusx",
		"git status $(rm x)", "git status `rm x`", `git status "$(git status)"`, "git status <(rm x)", "git status $x",
		"git status ${x:-$(rm x)}", "git status $((x))", "git status {a,b}", "git status @($(rm x))", `git status $'\n'`,
		"git status > x", "git status >> x", "git status &> x", "git status >& x", "git status <> x", "git status >| x",
		"{ git status; } > x", "> x", "head < ~/x", "head < $f", "head </dev/tcp/a.example/80", "git status {PATH}>/dev/null",
		"git status 1<main.go >/dev/stdout", "head <<E\n$(rm x)\nE", "head <<< $(rm x)", "{ head; } <<E\n${PATH:=x}\nE",
		"PATH=. git status", "PATH=.; git status", "export PATH=.; git status", "for PATH in .; do git status; done",
		"((PATH=1)); git status", "[[ PATH=1 -eq 1 ]] && git status", "case $(rm x) in a) git status;; esac",
		"git() { git status; }; git status", "'git status'", "./git status", "env -i git status", "sudo git status",
		"lsx=1 rm x", "'CI=1' make", "CI='1 make'", "git status\r#; rm x", "git status #\\\nrm x", "git status '", "g?t status",
		"cd .. && git status", "coproc git status", "git status \x00")
}

func TestDenySeesThroughDisguises(t *testing.T) {
	w := newWorld(t)
	const rules = "deny bash rm *; deny bash git push *"
	w.commands(t, FullAccess, rules, deny,
		"rm", "ls; rm x", "ls $(rm x)", "ls `ls \\`rm x\\``", "f() { rm x; }", "cat <<E\n$(rm x)\nE", "ls > $(rm x)", "a=$(rm x)",
		`\rm x`, `r""m x`, `'rm' x`, `$'\x72m' x`, "/bin/rm x", "RM.exe x", "A=1 rm x", "env -i A=1 rm x", "env -S 'rm x'",
		"sudo -u root rm x", "sudo -- env nice -n 5 rm x", "timeout -s KILL 5s rm x", "ls | xargs -0 rm", "xargs -I{} rm {}",
		"command rm x", "exec rm x", "flock lock rm x", `find . -exec rm {} \;`, "sh -c 'rm x'", `bash -o pipefail -lc "ls; rm x"`,
		"bash <<E\nrm x\nE", "sh <<< 'rm x'", "eval rm x", "trap 'rm x' EXIT", "watch -n 1 rm x", `sudo sh -c "sh -c 'rm x'"`,
		"git -C . -c a=b push", "rm x; (", "rm x\n'", "echo rm x | sh")
	w.commands(t, FullAccess, rules, ask,
		"$x y", "$(echo rm) x", "{rm,x}", "/bin/r? x", "git $verb", "git pus?", "cat script | sh", `sh -c "$x"`, `eval "$x"`,
		"alias x=rm", "xargs git", "sudo $x", ". <(echo rm x)", "sh <(echo rm x)")
	w.commands(t, FullAccess, rules, allow,
		"rmdir x", "echo rm x", "git rm x", "sudo git rm x", "grep 'rm x' y", "command -v rm", "echo $HOME", "git log $x",
		"ls | xargs -n 1 wc", "for f in *; do wc $f; done", "sh script.sh", "echo > $f", "[[ -f x ]] && make")
	w.commands(t, Default, "deny bash rm *; allow bash env *", deny, "env rm x")
	w.commands(t, Default, "deny bash; allow bash env make", allow, "env make")
	w.commands(t, FullAccess, "deny edit vendor/*", ask, "echo > $f")
}

func TestRedirectionsFollowCd(t *testing.T) {
	w := newWorld(t, "sub/x")
	const rules = "allow bash echo *; allow bash cd *; allow bash pushd *; deny edit vendor/*"
	w.commands(t, AcceptEdits, rules, allow, "echo > x", "cd sub && echo > x")
	w.commands(t, AcceptEdits, rules, deny, "cd vendor && echo > x", "f() { echo > x; }; cd vendor; f", "command cd vendor; echo > x")
	w.commands(t, AcceptEdits, rules, ask, "cd .. && echo > x", "cd && echo > x", "cd $d; echo > x", "pushd sub; echo > x",
		"while cd sub; do echo > x; done", "cd .git; echo > config", "echo > ~/x", "echo > ~root/x", "cd a; cd b; cd c; cd d; echo > x")
	if runtime.GOOS == "linux" {
		w.commands(t, FullAccess, rules, ask, "cd vendor; echo > /proc/self/cwd/x")
	}
}

func TestPlanRunsOnlyWhatReads(t *testing.T) {
	w := newWorld(t)
	w.commands(t, Plan, "allow *", allow,
		"ls -la | grep x | sort -u | head", "git log --oneline -5", "git --no-pager diff a..b", "git -C sub branch -a", "cat $HOME/x",
		"find . -name '*.go'", "sed -n 1,5p x", "go list -m all", "LC_ALL=C sort x", "cd sub && wc -l *.go 2>/dev/null",
		"for f in *.go; do wc $f; done", "rg -n foo src/*.go", "date +%s", "uniq -c x")
	w.commands(t, Plan, "allow *", deny,
		"rm x", "ls > x", "ls $(touch x)", "git commit", "git branch new", "git -c core.pager=x log", "git diff --output=x",
		"git diff --outp=x", "git grep -Ox", "find . -delete", "find . $x", "find *", "sed -i s/a/b/ x", "sed -n 'w x' y",
		"sed -n p -i x", "sort -uo x", "uniq a b", "rg --pre x", "go env -w A=b", "go test", "./ls", "PATH=. ls", "env ls", "tee x",
		"echo $((x))", "echo ${x@P}", "cat < ${x[y]}", "printf -v PATH x", "date 0101", "for PATH in .; do ls; done", "ls '")
}

func TestCommandLimits(t *testing.T) {
	// The limits of package shell. A command past one of them must ask.
	const (
		maxScriptLength = 256 << 10
		maxCommands     = 512
		maxWords        = 4096
		maxDepth        = 128
		maxNesting      = 8
		maxWrappers     = 32
		maxGlobbed      = 10_000
	)
	w := newWorld(t)
	w.commands(t, Default, "allow bash ls *", allow, strings.Repeat("ls;", maxCommands))
	w.commands(t, Default, "allow bash ls *", ask, strings.Repeat("ls &&", maxDepth)+"ls")
	w.commands(t, Default, "allow bash ls *; allow bash eval *; allow bash env *", ask,
		strings.Repeat("ls;", maxCommands+1), "ls "+strings.Repeat("x", maxScriptLength), strings.Repeat("eval ", maxNesting)+"ls",
		strings.Repeat("env -i ", maxWrappers)+"ls", strings.Repeat("(", maxScriptLength/4)+"ls"+strings.Repeat(" )", maxScriptLength/4),
		strings.Repeat("ls $(", maxScriptLength/8)+strings.Repeat(")", maxScriptLength/8), "ls "+strings.Repeat("a ", maxWords))
	for i := range 100 {
		must(t, os.WriteFile(filepath.Join(w.dir, fmt.Sprint(i)), nil, 0o600))
	}
	w.commands(t, Default, "allow bash cat *", ask, "cat"+strings.Repeat(" *x", maxGlobbed/100))
}

func TestPowerShell(t *testing.T) {
	newWorld(t).check(t,
		example{Default, "allow bash git status *", "pwsh Git Status -s; git status", allow},
		example{Default, "allow bash git status *", "pwsh git status && del x", ask},
		example{Default, "allow bash git status *", "pwsh git status $(del x)", ask},
		example{Default, "allow bash git status *", "pwsh git status > x", ask},
		example{Default, "allow bash type *", "pwsh type .env", ask},
		example{FullAccess, "deny bash rm *", "pwsh Remove-Item x", deny},
		example{FullAccess, "deny bash rm *", "pwsh if ($a) { RM x }", deny},
		example{FullAccess, "deny bash rm *", "pwsh & $a x", ask},
		example{Plan, "allow *", "pwsh Get-ChildItem | Select-String x", allow},
		example{Plan, "allow *", "pwsh Set-Content x", deny},
	)
}

// scriptOf spells each byte as a piece of shell syntax. No piece names a real program or leads out of the folder.
func scriptOf(choices []byte) string {
	pieces := []string{
		"ok", "ok", " ", " ", " ", "ok ", "bad", " bad ", "\n", "\nbad\n", ";", "|", "&&", "&", "'", "'", `"`, `"`, `\`, "\\\n", "`", "`bad`",
		"$", "$(", "$(bad)", "(", ")", "{", "}", "{ ", "; }", "${", "$'", "#", " #", "<", ">", ">&", "2", "-", "<<E", "<<-E", "<<'E'", "<<<",
		"\nE\n", "E", "\t", "\r", "=", "a", "[", "]", "!", ",", "@(", "((", "))", "time ", "é", "\xff",
	}
	script := "ok "
	for _, c := range choices[:min(len(choices), 40)] {
		script += pieces[int(c)%len(pieces)]
	}
	return script
}

// agreesWithBash runs a script that the rule "ok *" allows, in a bash that finds no program, and reports whether it
// was one. Bash must try no other command, and make no file.
func agreesWithBash(t *testing.T, script string) bool {
	bash, err := exec.LookPath("bash")
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("needs a recent bash")
	}
	if w := (world{dir: "/nowhere"}); w.policy(Default, "allow bash ok *").Decide(CommandNeeds(script, w.dir, "")...).Effect != allow {
		return false
	}
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bash, "--norc", "-c", `ok() { :; }; command_not_found_handle() { : > "ran $1"; }; eval "$1"; wait`, "bash", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir}
	out, _ := cmd.CombinedOutput()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("%q was allowed, and left %q: %s", script, entries[0].Name(), out)
	}
	return true
}

func TestAgreesWithBash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for ran := 0; ran < 200; {
		choices := make([]byte, 4+random.IntN(8))
		for i := range choices {
			choices[i] = byte(random.Uint32())
		}
		if agreesWithBash(t, scriptOf(choices)) {
			ran++
		}
	}
}

func FuzzAgreesWithBash(f *testing.F) {
	f.Add([]byte{0, 10, 5, 14, 6, 14})
	f.Fuzz(func(t *testing.T, choices []byte) { agreesWithBash(t, scriptOf(choices)) })
}

func FuzzDecide(f *testing.F) {
	for _, seed := range []string{"git status | head > x", "sudo sh -c 'a $(b)' <<E\n$c\nE", "for a in b; do cd ~/c*; done", "trap -- x; env -S"} {
		f.Add(seed)
	}
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, command string) {
		for _, needs := range [][]Need{CommandNeeds(command, w.dir, w.home), PowerShellNeeds(command)} {
			d := w.policy(Default, "").Decide(needs...)
			if d.Effect != ask {
				t.Fatalf("by default it is %s", d.Effect)
			}
			granted := w.policy(Default, "")
			granted.Grants = d.Always
			if got := granted.Decide(needs...).Effect; (got == allow) != (d.Always != nil) {
				t.Errorf("with the grants %v it is %s", d.Always, got)
			}
			if got := w.policy(FullAccess, "deny bash").Decide(needs...).Effect; got != deny {
				t.Errorf("with all commands denied it is %s", got)
			}
		}
		if got := w.policy(FullAccess, "deny bash rm *").Decide(CommandNeeds("rm x\n"+command, w.dir, w.home)...).Effect; got != deny {
			t.Errorf("after a denied command it is %s", got)
		}
	})
}
