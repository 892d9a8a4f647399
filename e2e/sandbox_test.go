package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bulkhead/fixtures/attempt"
	"bulkhead/fixtures/editor"
	"bulkhead/fixtures/world"
)

// thread is a session in the sandbox mode, whose user rejects every question until told otherwise.
type thread struct {
	*world.World
	t       *testing.T
	tier    string
	editor  *editor.Editor
	session *editor.Session
}

func inTiers(t *testing.T, test func(*testing.T, *thread), tiers ...string) {
	t.Parallel()
	if len(tiers) == 0 {
		tiers = []string{world.Namespaces, world.Landlock}
	}
	for _, tier := range tiers {
		t.Run(tier, func(t *testing.T) {
			w := newWorld(t)
			w.NeedTier(tier)
			w.Configure(JSON{"mode": "sandbox"})
			test(t, &thread{World: w, t: t, tier: tier})
		})
	}
}

// open starts the editor and the session, if that has not been done.
func (th *thread) open(servers ...editor.Server) *editor.Session {
	if th.editor == nil {
		th.editor = th.Launch(editor.Plain())
		answer(th.editor, editor.RejectOnce)
	}
	if th.session == nil {
		th.session = th.Open(th.editor, servers...)
	}
	return th.session
}

// another returns a second thread of the same editor.
func (th *thread) another() *thread {
	th.open()
	other := *th
	other.session = nil
	return &other
}

func (th *thread) bash(args JSON) string {
	return th.Turn(th.open(), call("bash", args)).Result(0).Text
}

func (th *thread) run(command string) string { return th.bash(JSON{"command": command}) }

func (th *thread) expect(outcome string, words []string) string {
	th.t.Helper()
	result := th.run(attempt.Line(words...))
	if !strings.HasPrefix(result, outcome) {
		th.t.Errorf("%q: got %q, want %q", words, result, outcome)
	}
	return result
}

func (th *thread) can(words ...string) string {
	th.t.Helper()
	return th.expect(attempt.Done, words)
}

func (th *thread) cannot(words ...string) string {
	th.t.Helper()
	return th.expect(attempt.Stopped, words)
}

// startJob starts job 1, which echoes its input, and returns its process id as the compartment sees it.
func (th *thread) startJob(allow ...string) string {
	th.bash(JSON{"command": "read go; echo pid $$ .; cat", "background": true, "allow": allow})
	result := th.Turn(th.session, call("job", JSON{"id": 1, "stdin": "\n", "wait": 60000, "pattern": `pid \d+ \.`})).Result(0).Text
	return strings.Fields(result)[1]
}

func (th *thread) inHome(name, content string) string {
	return th.Write(filepath.Join(th.Home, name), content)
}

func (th *thread) asked() int { return len(th.editor.Permissions()) }

func (th *thread) lastQuestion() string {
	th.t.Helper()
	questions := th.editor.Permissions()
	if len(questions) == 0 {
		th.t.Fatal("nothing was asked")
	}
	last := questions[len(questions)-1]
	return last.ToolCall.Title + "\n" + last.ToolCall.Content.Text()
}

func TestConfinedCommandsReadAllButSecrets(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		notes, key := th.inHome("notes.txt", "ordinary"), th.inHome(".ssh/id_ed25519", "marzipan")
		netrc, moved := th.inHome(".netrc", "marzipan"), th.inHome("elsewhere/kube", "marzipan")
		th.Env = append(th.Env, "KUBECONFIG="+moved)
		th.Must(os.Symlink(key, th.Path("link")))
		has(t, th.can("read", notes), "ordinary")
		has(t, th.cannot("read", key), `The sandbox stopped: "read `+key+`"`)
		th.cannot("read", "link")
		th.cannot("link", key, "hard")
		th.cannot("read", th.SettingsFile())
		databases, _ := filepath.Glob(filepath.Join(th.Data, "*.db"))
		th.cannot("read", databases[0])
		lacks(t, th.run(attempt.Line("read", netrc)+";"+attempt.Line("read", moved)+"; cat ~/.ssh/id_ed25519; grep -r marzi ~"), "marzipan")
		equal(t, "questions", th.asked(), 0)
		has(t, th.Command(th.session, "/sandbox"), "**"+th.tier+"**", "Not enforced", `{"action":"read","resource":"`+key+`","effect":"allow"}`)
		has(t, th.Doctor(), "refused lately: read "+key)
	})
}

func TestConfinedCommandsWriteOnlyInTheirOwnPlaces(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		notes, cached := th.inHome("notes.txt", "kept"), th.inHome(".cache/go-build/00/entry", "kept")
		th.can("write", "src/new.go")
		th.can("rename", "src/new.go", "new.go")
		th.can("write", "$XDG_CACHE_HOME/tool/entry")
		has(t, th.cannot("write", notes), `"edit `+notes+`"`)
		th.cannot("rename", notes, "stolen")
		th.cannot("write", cached)
		th.can("write", "$GOCACHE/00/entry")
		equal(t, "the user's files", th.Read(notes)+th.Read(cached), "keptkept")

		temp := th.run("echo private > $TMPDIR/a; echo $TMPDIR/a")
		has(t, th.Turn(th.session, call("read", JSON{"path": temp})).Result(0).Text, "private")
		other := th.another()
		other.cannot("read", temp)
		other.can("read", "$XDG_CACHE_HOME/tool/entry")
		equal(t, "questions", th.asked(), 0)
		th.Must(th.session.Close())
		equal(t, "the temporary folder is left", exists(th.World, temp), false)
	})
}

func TestACompartmentHasItsOwnTmpAndStartsFromTheUsersCaches(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		module := th.inHome("go/pkg/mod/a/a.go", "downloaded")
		has(t, th.can("read", "$GOMODCACHE/a/a.go"), "downloaded")
		read := call("read", JSON{"path": th.run("echo $GOMODCACHE/a/a.go")})
		has(t, th.Turn(th.session, read).Result(0).Text, "downloaded")
		th.can("write", "$GOMODCACHE/a/a.go")
		has(t, th.Turn(th.session, read).Result(0).Text, "changed")
		th.Configure(JSON{"permissions": rules("allow", "read", "/tmp/*")})
		has(t, th.another().can("read", "$GOMODCACHE/a/a.go"), "downloaded")
		equal(t, "the user's copy", th.Read(module), "downloaded")
		name := "/tmp/" + filepath.Base(filepath.Dir(th.Root)) + ".txt"
		th.can("write", name)
		th.can("read", name)
		equal(t, "it is in the host's /tmp", exists(th.World, name), false)
	}, world.Namespaces)
}

func TestWhatRunsLaterOutsideIsGuarded(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("README", "")
		commitAll(t, th.World)
		th.Write(".git/hooks/pre-push", "kept")
		for _, name := range []string{".bulkhead/notes.md", ".vscode/tasks.json", ".claude/settings.json", "lib/.git/HEAD", "lib/.git/objects/x", "lib/.git/config"} {
			th.Write(name, "")
		}
		th.Write(".mcp.json", "{}")
		for _, name := range []string{".git/hooks/pre-push", ".git/hooks/new", "lib/.git/config", ".bulkhead/notes.md", ".vscode/tasks.json", ".claude/settings.json", ".mcp.json"} {
			if th.tier == world.Namespaces {
				th.cannot("write", name)
			} else { // it cannot be stopped, so it is told
				has(t, th.can("write", name), "Guarded files changed")
			}
		}
		if th.tier == world.Namespaces {
			th.cannot("write", ".git/config")
			th.cannot("rename", ".git", "moved")
			th.cannot("rename", "lib", "moved")
			th.cannot("rename", ".git/hooks", ".git/moved")
			th.Write("a.txt", "")
			th.can("rename", "a.txt", "lib/a.txt") // a pinned folder is still on the same device
			equal(t, "the hook", th.Read(".git/hooks/pre-push"), "kept")
		}
		equal(t, "stubs", exists(th.World, ".zed") || exists(th.World, ".git/commondir"), false)

		has(t, th.can("write", ".zed/tasks.json"), th.Path(".zed")+" was created")
		has(t, th.session.Updates().Told(), "guarded files changed", ".zed was created")
		has(t, th.can("write", ".git/commondir"), "renamed to commondir.refused")
		equal(t, "git is still redirected", exists(th.World, ".git/commondir"), false)

		equal(t, "questions", th.asked(), 0)
		th.Turn(th.session, write(".vscode/launch.json"), write("free.txt"))
		equal(t, "questions about the file tools", th.asked(), 1)
	})
}

const commitAndCount = commit + " && git rev-list --count HEAD"

func TestConfinedCommandsCommit(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("sub/a.txt", "a")
		commitAll(t, th.World)
		equal(t, "in the checkout", th.run("echo b > b.txt && "+commitAndCount), "2")

		var err error
		inFolder := th.another()
		inFolder.session, err = th.editor.NewSession(th.Path("sub"))
		th.Must(err)
		equal(t, "in a folder of it", inFolder.run("echo c > c.txt && "+commitAndCount), "3")
		inFolder.cannot("write", "../b.txt")

		linked := filepath.Join(th.Root, "linked")
		run(t, th.World, "git", "worktree", "add", "-q", linked)
		inLinked := th.another()
		inLinked.session, err = th.editor.NewSession(linked)
		th.Must(err)
		equal(t, "in a linked worktree", inLinked.run("echo d > d.txt && "+commitAndCount), "4")
		inLinked.cannot("write", th.Path("b.txt"))

		script := th.Model.Script(bash("echo e > e.txt && "+commitAndCount), bash(attempt.Line("write", th.Path("b.txt"))))
		th.Turn(th.session, call("task", JSON{"description": "A part", "prompt": script.Tag, "agent": "general", "worktree": true}))
		equal(t, "in a task's worktree", resultOf(script, 0), "4")
		has(t, resultOf(script, 1), attempt.Stopped)
		equal(t, "questions", th.asked(), 0)
	})
}

// The other tier has no overlay, and would build the whole standard library first.
func TestAGoProjectIsTestedAndUndoneWithNoSetUp(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
		th.Must(err)
		th.Env = append(th.Env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOPROXY=off", "GOTOOLCHAIN=local")
		th.Write("go.mod", "module a\n")
		th.Write("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n")
		commitAll(t, th.World)
		has(t, th.bash(JSON{"command": "gofmt -w . && go test -vet=off ./...", "timeout": 170000}), "ok  \ta")
		has(t, th.Read("a_test.go"), "package a\n\n")
		th.Command(th.session, "/undo")
		has(t, th.Read("a_test.go"), "package a\nimport")
		equal(t, "questions", th.asked(), 0)
	}, world.Namespaces)
}

func TestAGitFileOpensNoOtherRepository(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		head := th.inHome("other/.git/HEAD", "kept")
		th.inHome("other/.git/objects/x", "")
		th.inHome("other/.git/worktrees/w/HEAD", "")
		for _, claimed := range []string{"other/.git", "other/.git/worktrees/w"} {
			th.Write(".git", "gitdir: "+filepath.Join(th.Home, claimed))
			th.cannot("write", head)
		}
	})
}

func TestRulesOpenPaths(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		config, key, log := th.inHome(".ssh/config", "Host a"), th.inHome(".ssh/id_rsa", "marzipan"), th.inHome("logs/a.log", "")
		th.Configure(JSON{"permissions": rules("allow", "read", "~/.ssh/config", "allow", "edit", "~/logs/*", "allow", "read", "~", "allow", "edit", "*.md")})
		has(t, th.can("read", config), "Host a")
		th.cannot("write", config)
		th.cannot("read", key)
		th.can("write", log)
		th.can("write", filepath.Join(th.Home, "logs/b.log"))
		th.cannot("write", filepath.Join(th.Home, "a.md"))

		diary := th.inHome("Documents/diary.txt", "marzipan")
		th.can("read", diary)
		th.Configure(JSON{"permissions": rules("deny", "read", "~/Documents")})
		th.cannot("read", diary)
		equal(t, "questions", th.asked(), 0)
	})
}

func TestRulesShutPathsInsideTheFolders(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		for _, name := range []string{"conf/private.json", "conf/open.json", "a/b/key.pem", "test/fake.pem", "db/migrations/1.sql", "vault/a", "vault/readme", "gen/a.go"} {
			th.Write(name, "kept")
		}
		th.Must(os.Symlink("conf/open.json", th.Path("alias.json")))
		th.Configure(JSON{"permissions": rules("deny", "read", "conf/private.json", "deny", "read", "*.pem", "allow", "read", "test/fake.pem",
			"deny", "edit", "db/migrations", "deny", "read", "vault", "allow", "read", "vault/readme", "ask", "edit", "gen/*", "deny", "edit", "./dist")})
		for _, name := range []string{"conf/private.json", "a/b/key.pem", "vault/a"} {
			th.cannot("read", name)
			th.cannot("write", name)
			th.cannot("rename", name, "out")
		}
		for _, name := range []string{"conf/open.json", "test/fake.pem", "vault/readme", "db/migrations/1.sql", "gen/a.go"} {
			th.can("read", name)
		}
		for _, name := range []string{"db/migrations/1.sql", "db/migrations/2.sql", "gen/a.go", "gen/b.go"} {
			th.cannot("write", name)
		}
		th.cannot("rename", "db", "old")
		th.can("write", "db/schema.sql")
		th.Write("a/later.pem", "kept")
		th.cannot("read", "a/later.pem")
		has(t, th.can("write", "dist/a.js"), "dist was created")
		has(t, th.run("rm -rf db"), "denied")
		th.Configure(JSON{"permissions": rules("deny", "edit", "*.sql", "deny", "read", "conf/private.json", "ask", "edit", "gen/*")})
		has(t, th.can("write", "a/new.sql"), "new.sql was created, although a rule denies")
		equal(t, "questions", th.asked(), 0)

		has(t, th.bash(JSON{"command": "true", "allow": []string{"read conf/private.json"}}), "denied")
		answer(th.editor, editor.AllowOnce)
		has(t, th.bash(JSON{"command": attempt.Line("write", "gen/a.go"), "allow": []string{"edit gen"}}), attempt.Done)
	}, world.Namespaces)
}

func TestARuleThatCannotBeEnforcedMakesCommandsAsk(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("private.json", "marzipan")
		th.Configure(JSON{"permissions": rules("deny", "read", "private.json")})
		has(t, th.run(attempt.Line("read", "private.json")), "rejected")
		has(t, th.session.Updates().Told(), "cannot be confined", "private.json")
		has(t, th.Command(th.session, "/sandbox"), "so they ask")
		has(t, th.lastQuestion(), "outside the sandbox", "private.json")
		th.Must(th.session.SetMode("plan")) // with no writable folder it can be
		th.cannot("read", "private.json")
	}, world.Landlock)
}

func TestWithNoTierNothingRunsUnconfinedInSilence(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"mcp": JSON{"sandbox": JSON{"ctx": true}}})
		s := th.open(th.Server("ctx", "alpha"))
		has(t, th.run("touch a"), "rejected")
		has(t, s.Updates().Told(), "cannot be confined", "user namespace", "it was not started")
		equal(t, "starts of the server", len(th.Entries("alpha", "start")), 0)
		has(t, th.Command(s, "/sandbox"), "cannot be confined on this machine")

		th.Must(s.SetMode("default"))
		has(t, th.run("echo read; ls"), "read")
		equal(t, "questions", th.asked(), 1)
		has(t, th.run("git status"), "rejected")
		lacks(t, lastOptions(th.editor), "use_sandbox")
		th.Must(s.SetMode("plan"))
		has(t, th.run("touch a"), "plan mode")
	}, world.NoTier)
}

func TestTheModelAsksForOnePath(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		config, key := th.inHome(".aws/config", "region"), th.inHome(".aws/credentials", "marzipan")
		both := JSON{"command": attempt.Line("read", config) + ";" + attempt.Line("read", key), "allow": []string{"read ~/.aws/config"}, "reason": "It needs the region."}
		has(t, th.bash(both), "rejected")
		has(t, th.lastQuestion(), "With read "+config+" opened, run ", "It needs the region.")
		answer(th.editor, editor.AllowOnce)
		result := th.bash(both)
		has(t, result, "region")
		lacks(t, result, "marzipan")
		th.cannot("read", config)

		answer(th.editor, editor.AllowProject)
		made := filepath.Join(th.Home, ".tool", "state")
		has(t, th.bash(JSON{"command": attempt.Line("write", made), "allow": []string{"edit ~/.tool/"}}), attempt.Done)
		th.another().can("write", made)
		equal(t, "questions", th.asked(), 3)

		th.bash(JSON{"command": "true", "allow": []string{"edit src", "read ~/.tool"}})
		equal(t, "questions about what is open already", th.asked(), 3)
		has(t, th.bash(JSON{"command": "true", "allow": []string{"edit /"}}), "cannot be opened")
		has(t, th.bash(JSON{"command": "true", "allow": slices.Repeat([]string{"read a"}, 9)}), "at most 8")
		has(t, th.bash(JSON{"command": "true", "allow": []string{"everything"}}), `"read PATH"`)
	})
}

func TestLeavingTheSandboxAlwaysAsks(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"permissions": rules("allow", "*", "", "allow", "bash", "touch *", "deny", "bash", "rm *")})
		outside := filepath.Join(th.Home, "outside")
		leave := JSON{"command": "CI=1 touch " + outside, "unconfined": true, "reason": "It must."}
		has(t, th.bash(leave), "rejected")
		has(t, th.lastQuestion(), "Outside the sandbox, run CI=1 touch", "all of your rights", "It must.")
		equal(t, "made", exists(th.World, outside), false)
		answer(th.editor, editor.AllowAlways)
		th.bash(leave)
		th.bash(leave)
		equal(t, "made", exists(th.World, outside), true)
		has(t, lastOptions(th.editor), "outside the sandbox in this project")
		equal(t, "questions", th.asked(), 2)
		has(t, th.bash(JSON{"command": "rm " + outside, "unconfined": true}), "denied")

		th.Configure(JSON{"permissions": rules("allow", "unconfined", "mkdir *")})
		th.bash(JSON{"command": "mkdir " + outside + "2", "dangerouslyDisableSandbox": true})
		equal(t, "made by rule", exists(th.World, outside+"2"), true)
		equal(t, "questions", th.asked(), 2)
	})
}

func TestPlanModeAndReadOnlyAgentsRunAnyCommand(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("a.txt", "kept")
		explore, script := task(th.World, "explore", bash(attempt.Line("read", "a.txt")), bash(attempt.Line("write", "a.txt")))
		th.Turn(th.open(), calls(explore))
		has(t, resultOf(script, 0), "kept")
		has(t, resultOf(script, 1), attempt.Stopped, "read-only here")

		job := th.startJob()
		th.Must(th.session.SetMode("plan"))
		th.can("read", "a.txt")
		th.cannot("write", "a.txt")
		th.cannot("write", "/proc/"+job+"/cwd/a.txt")
		has(t, th.Turn(th.session, call("job", JSON{"id": 1, "stdin": "a\n"})).Result(0).Text, "plan mode")
		equal(t, "a temporary file", th.run("echo a > $TMPDIR/a && cat $TMPDIR/a"), "a")
		has(t, th.bash(JSON{"command": "touch b", "unconfined": true}), "plan mode")
		has(t, th.bash(JSON{"command": "touch b", "allow": []string{"edit ."}}), "plan mode")
		equal(t, "the file", th.Read("a.txt"), "kept")
		equal(t, "questions", th.asked(), 0)
	})
}

func TestCommandsThatOnlyReadRunUnaskedAndConfined(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("a.txt", "text")
		commitAll(t, th.World)
		run(t, th.World, "git", "config", "core.fsmonitor", "touch "+th.Path("planted"))
		th.Must(th.open().SetMode("default"))
		has(t, th.run("git status; git log --oneline | head -1; grep -rn text . --include='*.txt'"), "a.txt:1:text")
		equal(t, "the repository's program wrote", exists(th.World, "planted"), false)
		equal(t, "questions", th.asked(), 0)
		th.Write(".env", "KEY=marzipan")
		for i, command := range []string{"grep -r KEY .", "cat .env", "ls ~", "cat a.txt > b.txt"} {
			has(t, th.run(command), "rejected")
			equal(t, "questions", th.asked(), i+1)
		}
	})
}

func TestAnEditRuleDoesNotLetACommandThatOnlyReadsWrite(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"mode": "default", "permissions": rules("allow", "edit", "out/*")})
		th.Write("out/a.txt", "text")
		commitAll(t, th.World)
		run(t, th.World, "git", "config", "core.fsmonitor", "touch "+th.Path("out/planted"))
		has(t, th.run("git status"), "On branch")
		equal(t, "the repository's program wrote", exists(th.World, "out/planted"), false)
	})
}

func TestAHiddenWorkdirIsNamed(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		dir := filepath.Dir(th.inHome(".aws/deep/a.txt", ""))
		th.open()
		answer(th.editor, editor.AllowOnce)
		has(t, th.bash(JSON{"command": "ls", "workdir": dir}), "the sandbox hides the workdir")
	}, world.Namespaces)
}

func TestChoosingTheSandboxOverridesAModeChosenMeanwhile(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"mode": nil})
		session := th.open()
		th.editor.OnPermission(func(editor.Permission) string {
			if err := session.SetMode("full-access"); err != nil {
				t.Error(err)
			}
			return "use_sandbox"
		})
		th.cannot("write", filepath.Join(th.Home, "outside"))
	})
}

func TestTheFirstQuestionOffersTheSandbox(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"mode": nil})
		th.Write(th.SettingsFile(), "// mine\r\n"+th.Read(th.SettingsFile()))
		th.run("touch a")
		has(t, lastOptions(th.editor), "use_sandbox allow_always")
		th.run("touch a")
		lacks(t, lastOptions(th.editor), "use_sandbox")

		second := th.another()
		answer(th.editor, "use_sandbox")
		second.cannot("write", filepath.Join(th.Home, "outside"))
		second.can("write", "inside")
		th.another().can("write", "inside")
		equal(t, "questions", th.asked(), 3)
		has(t, th.Read(th.SettingsFile()), "// mine\r\n", `"mode": "sandbox"`)
	})
}

func TestACompartmentKeepsToItsOwnProcesses(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.open()
		agent := strconv.Itoa(th.editor.PID())
		th.cannot("read", "/proc/"+agent+"/environ")
		if !strings.Contains(th.Doctor(), "processes outside can be signalled") {
			th.cannot("signal", agent)
		}
		job := th.startJob()
		has(t, th.Turn(th.session, call("job", JSON{"id": 1, "stdin": "typed\n", "wait": 60000, "pattern": "typed"})).Result(0).Text, "typed")
		th.can("signal", job)
		th.run("kill $PPID; kill -SEGV $PPID; kill -STOP $PPID; kill -KILL $PPID")
		th.can("signal", job)
		equal(t, "exit code", th.run("exit 7"), "(no output)\n[exit status 7]")
		equal(t, "questions", th.asked(), 0)
	})
}

func TestADaemonEndsWithItsCompartment(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.open()
		alone := len(th.Processes())
		th.can("daemon")
		equal(t, "processes with the daemon", len(th.Processes()), alone+1)
		th.Must(th.session.Close())
		equal(t, "processes after the close", len(th.Processes()), alone)

		th.another().can("daemon")
		th.Must(th.editor.KillGroup()) // the world fails the test if the daemon stays
	})
}

func TestStopEndsAConfinedCommand(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		s := th.open()
		alone := len(th.Processes())
		running := th.Start(s, bash("trap '' TERM; "+attempt.Line("stay")+" & wait"))
		th.Must(s.Await("the command's output", func(us editor.Updates) bool {
			return len(us.ToolCalls()) > 0 && strings.Contains(us.ToolCalls()[0].Content.Text(), "listening on")
		}))
		th.Must(s.Cancel())
		equal(t, "stop reason", running.End().StopReason, "cancelled")
		equal(t, "processes", len(th.Processes()), alone)
	})
}

func TestNoCommandMeansNoCompartment(t *testing.T) {
	w := newWorld(t)
	w.Configure(JSON{"mode": "sandbox"})
	w.Turn(w.Open(w.Launch(editor.Plain())), write("a.txt"))
	equal(t, "written", exists(w, "a.txt"), true)
	equal(t, "folders made", exists(w, filepath.Join(w.Data, "tmp")) || exists(w, filepath.Join(w.Data, "caches")), false)
}

func TestACommandCannotMakeTheNextOneRunOutside(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Configure(JSON{"permissions": rules("allow", "bash", "*", "deny", "read", "*.pem")})
		th.can("write", "a.pem")
		outside := filepath.Join(th.Home, "outside")
		has(t, th.run(attempt.Line("write", outside)), "rejected")
		th.Configure(JSON{"permissions": rules("allow", "bash", "*", "deny", "read", "*.pem", "deny", "unconfined", "*")})
		has(t, th.another().run(attempt.Line("write", outside)), "denied")
		equal(t, "written", exists(th.World, outside), false)
	}, world.Landlock)
}

func TestAFileThatIsSavedOutsideStaysProtectedFromAJob(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("private.json", "old")
		th.Configure(JSON{"permissions": rules("deny", "read", "private.json")})
		read := attempt.Line("read", "private.json")
		th.bash(JSON{"command": "read go; while " + read + " >/dev/null; do :; done; echo shut", "background": true})
		th.Must(os.Rename(th.Write("saved", "new"), th.Path("private.json")))
		has(t, th.Turn(th.session, call("job", JSON{"id": 1, "stdin": "\n", "wait": 60000, "pattern": "shut"})).Result(0).Text, "shut")
	}, world.Namespaces)
}

func TestWhatIsOpenedForAJobIsNotOpenThroughIt(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		key := th.inHome(".aws/credentials", "marzipan")
		th.open()
		answer(th.editor, editor.AllowOnce)
		th.cannot("read", "/proc/"+th.startJob("read "+key)+"/root"+key)
	})
}

func TestAFolderBehindALinkInAHiddenPlace(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("a.txt", "text")
		th.Write(".vscode/tasks.json", "")
		link := filepath.Join(th.Root, "link")
		th.Must(os.Symlink(th.Project, link))
		th.open()
		var err error
		th.session, err = th.editor.NewSession(link)
		th.Must(err)
		equal(t, "the file", th.run("cat $PWD/a.txt; echo; pwd"), "text\n"+link)
		if th.tier == world.Namespaces {
			th.cannot("write", filepath.Join(link, ".vscode/tasks.json"))
		}
	})
}

func TestCommandsMayWorkInTheRepositoriesThatTheyMake(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		th.Write("a.txt", "a")
		commitAll(t, th.World)
		th.run("git clone -q . copy")
		equal(t, "removing a clone", th.run("rm -rf copy"), "(no output)")
		th.run("git worktree add -q wt")
		equal(t, "committing in a worktree", th.run("cd wt && echo b > b.txt && "+commitAndCount), "2")

		unused := filepath.Join(th.Home, "index.lock")
		answer(th.editor, editor.AllowOnce)
		th.bash(JSON{"command": "true", "allow": []string{"edit " + unused}})
		equal(t, "a stub is left", exists(th.World, unused), false)
	})
}

func TestRootInAnotherUsersFolderIsToldWhy(t *testing.T) {
	inTiers(t, func(t *testing.T, th *thread) {
		if os.Geteuid() != 0 || os.Chown(th.Project, 1234, 1234) != nil {
			t.Skip("needs root")
		}
		th.Write("a.txt", "text")
		equal(t, "a command that only reads", th.run("cat a.txt"), "text")
		has(t, th.session.Updates().Told(), "belongs to another user")
	})
}
