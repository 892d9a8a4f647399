package permission

import (
	"path/filepath"
	"testing"
)

// afterAlways returns the policy of a session in which each of commands was answered with "always".
func (w world) afterAlways(t *testing.T, commands ...string) *Policy {
	t.Helper()
	var grants []Grant
	for _, command := range commands {
		d := w.policy(Default, "").Decide(w.needs(command)...)
		if len(d.Always) == 0 {
			t.Errorf("%q: always is not offered: %+v", command, d)
		}
		grants = append(grants, d.Always...)
	}
	p := w.policy(Default, "")
	p.Grants = grants
	return p
}

func TestAlwaysBindsToWhatFeedsACommand(t *testing.T) {
	w := newWorld(t, "build/x", "src/x", "a.sql", "b.sql", "~/b.sql")
	for _, e := range []struct{ granted, covered, others []string }{
		{
			[]string{"git ls-files", "find . -name '*.tmp' | xargs rm"},
			[]string{`find . -name "*.tmp"|xargs  rm 2>&1 | tail -3; echo done`, "git ls-files | wc -l"},
			[]string{
				"git ls-files | xargs rm", "git ls-files |& xargs rm", "git ls-files | (xargs rm)", "git ls-files | { xargs rm; }", "xargs rm < a.sql",
				"xargs rm < <(git ls-files)", "git ls-files > >(xargs rm)", "xargs rm <<< main.go", "rm {}", "xargs rm", "rm $(git ls-files)",
				"(git ls-files; find . -name '*.tmp') | xargs rm", "git ls-files | { find . -name '*.tmp' | xargs rm; }",
				"cd src && find . -name '*.tmp' | xargs rm", "find . -name '*.tmp' | tr -d p | xargs rm", "git ls-files | while read f; do rm $f; done",
			},
		},
		{
			[]string{"psql", "psql < a.sql", "cat ~/b.sql", "echo select | psql", "exec < b.sql"},
			[]string{"psql <a.sql | head", "psql"},
			[]string{
				"psql < b.sql", "cat b.sql | psql", "cat ~/b.sql | psql", "psql 0< b.sql", "{ psql; } < b.sql", "(psql) < b.sql", "psql <<< drop", "echo drop | psql",
				"while psql; do true; done < b.sql", "exec < b.sql; psql", "psql 3< b.sql <&3", "echo select | psql < b.sql",
			},
		},
		{
			[]string{"go test ./... | tail -5", "make | tee log"},
			[]string{"go test ./...", "go test ./... 2>&1 | tail -20", "go test ./... | grep FAIL | sort || true", "make | tee log | wc -l"},
			[]string{"go test ./... | tee log", "make 2>&1 | tee log", "go test ./... | sh", "echo y | go test ./..."},
		},
		{
			[]string{"cd build && rm -rf *", "make"},
			[]string{"cd build && rm -rf *", "(cd build && rm -rf *); make"},
			[]string{
				"(cd build); rm -rf *", "cd build || rm -rf *", "cd build | rm -rf *", "cd build & rm -rf *", "cd build; rm -rf *", "! cd build && rm -rf *",
				"false && cd build; rm -rf *", "if false; then cd build; fi; rm -rf *", "cd build && make", "cd build && cd '" + filepath.ToSlash(w.dir) + "' && rm -rf *",
			},
		},
		{
			[]string{"export DB=test && make reset", "export DB=live && make list", "source a.sql && make", "DB=live"},
			[]string{"export DB=test && make reset"},
			[]string{"export DB=live && make reset", "make reset", "source a.sql && make list", "DB=live; make"},
		},
		{
			[]string{"find . -name '*.o' -exec rm {} +", "sh -c 'cd build && make'", "sudo make install"},
			[]string{"find . -name '*.o' -exec rm {} +", "sh -c 'cd build && make'"},
			[]string{"find . -exec rm {} +", "make install", "make"},
		},
	} {
		var calls []string
		for _, command := range e.granted {
			calls = append(calls, "bash "+command)
		}
		p := w.afterAlways(t, calls...)
		for want, commands := range map[bool][]string{true: e.covered, false: e.others} {
			for _, command := range commands {
				if d := p.Decide(w.needs("bash " + command)...); (d.Effect == allow) != want {
					t.Errorf("after always for %q, %q is %s (%s)", e.granted, command, d.Effect, d.Reason)
				}
			}
		}
	}
}

func TestAlwaysShowsThePipeline(t *testing.T) {
	w := newWorld(t, "sub/x", "list")
	for command, want := range map[string]string{
		"find . -name '*.o' | xargs rm | tail":  "`find . -name '*.o' | xargs rm`",
		"cd sub && make 2>&1 | tee log":         "`cd sub && make 2>&1 | tee log`",
		"psql < list 2>&1":                      "`psql < list`",
		"timeout 60 make":                       "`timeout 60 make`",
		"cat list | xargs wc":                   "`cat list | xargs wc`",
		"test -d sub && cd sub; make":           "`test -d sub && cd sub; make`",
		"xargs rm < list":                       "",
		"xargs -a list rm":                      "",
		"cat list | sort | xargs rm":            "",
		"parallel rm :::: list":                 "",
		"ls | xargs -I{} sh -c 'rm {}'":         "",
		"ls | (psql <<E)\ndrop\nE":              "",
		"ls | while read f; do rm \"$f\"; done": "",
	} {
		if got := w.policy(Default, "").Decide(w.needs("bash " + command)...).AlwaysLabel; got != want {
			t.Errorf("%q: the label is %q, want %q", command, got, want)
		}
	}
}

// Release 0.1.0 stored each command of a pipeline by itself.
func TestAnswersOfTheFirstReleaseCoverNoPipeline(t *testing.T) {
	w := newWorld(t, "sub/x")
	p := w.policy(Default, "")
	for _, command := range []string{"git ls-files", "xargs rm", "cd sub && make", "python3 <<< 'a\n'", "timeout 9 make"} {
		p.Grants = append(p.Grants, Grant{Effect: allow, Action: "bash", Resource: command})
	}
	p.Grants = append(p.Grants, Grant{Effect: deny, Action: "bash", Resource: "psql"})
	for command, want := range map[string]string{
		"git ls-files | head": "allow", "cd sub && make": "allow", "python3 <<E\na\nE": "allow", "timeout 9 make": "allow",
		"git ls-files | xargs rm": "ask", "ls | psql": "deny", "sudo psql": "deny",
	} {
		if got := p.Decide(w.needs("bash " + command)...).Effect; string(got) != want {
			t.Errorf("%q is %s, want %s", command, got, want)
		}
	}
}

func TestAlwaysBindsToAPowerShellPipeline(t *testing.T) {
	w := newWorld(t)
	p := w.afterAlways(t, "pwsh gci *.tmp | ri", "pwsh gci", "pwsh cd build; ri *")
	for command, want := range map[string]bool{"gci *.tmp | ri": true, "gci | ri": false, "ri *": false} {
		if got := p.Decide(w.needs("pwsh " + command)...).Effect; (got == allow) != want {
			t.Errorf("%q is %s", command, got)
		}
	}
}
