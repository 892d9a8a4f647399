//go:build unix

package undo

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"bulkhead/engine/internal/snapshot"
)

// repository returns a site with a repository in which what script makes is committed.
func repository(t testing.TB, script string) *site {
	s := newSite(t)
	s.sh("git init -q; " + script + "\ngit add -A; git commit -qm first --allow-empty")
	// As if the index were written well after its files, so that git vouches for them.
	later := time.Now().Add(time.Hour)
	_ = os.Chtimes(s.path(".git/index"), later, later)
	return s
}

func TestCommandsAreUndoneExactly(t *testing.T) {
	for name, c := range map[string][3]string{
		"edit, make and remove": {"echo 1 >a; mkdir d; echo 2 >d/b", "", "echo 9 >a; rm -r d; mkdir -p n/n; echo 3 >n/n/c"},
		"uncommitted work":      {"echo 1 >a; echo 1 >b", "echo 2 >a; echo 3 >b; git add b; echo 4 >b; echo 5 >new", "git reset -q --hard; git clean -qf"},
		"modes and links":       {"echo 1 >a; ln -s a l; echo 2 >x; chmod 750 x", "", "chmod 600 a; rm l x; ln -s nowhere l; ln -s a x"},
		"file and folder swap":  {"echo 1 >f; mkdir d; echo 2 >d/a", "", "rm -r f d; mkdir f; echo 3 >f/a; echo 4 >d"},
		"same size and date":    {"echo 1 >a; touch -t 200101010000 a", "", "echo 2 >a; touch -t 200101010000 a"},
		"rename":                {"echo 1 >a; touch -t 200101010000 a", "", "mv a b"},
		"odd names": {`echo 1 >' a
b'; echo 2 >-é*`, "", "rm ./*"},
		"line ends": {
			`git config core.autocrlf true; printf 'a\r\nb\r\n' >dos; printf 'a\r\nb\n' >mixed; printf 'a\n' >unix`, "", "rm dos mixed unix",
		},
		"filter that keeps the size": {
			"git config filter.f.clean 'tr a b'; echo '* filter=f' >.git/info/attributes; echo aaa >a", "", "echo x >a",
		},
		"hidden from git":       {"echo 1 >a", "git update-index --assume-unchanged a; echo 2 >a", "echo 3 >a"},
		"beside ignored files":  {"echo '*.o' >.gitignore", "mkdir d; echo 1 >d/a.o", "echo 2 >d/a.c"},
		"no longer ignored":     {"printf '.env\\nout/\\n' >.gitignore", "echo key >.env; mkdir out; echo 1 >out/a", ": >.gitignore"},
		"newly ignored":         {"", "echo 1 >a", "echo a >.gitignore; echo 2 >a"},
		"a repository within":   {"git init -q sub; cd sub; echo 1 >a; git add a; git commit -qm a; cd ..", "", "echo 2 >sub/a; echo 3 >sub/b"},
		"objects with SHA-256":  {"rm -rf .git; git init -q --object-format=sha256; echo 1 >a", "", "rm a"},
		"a commit by the agent": {"echo 1 >a", "", "echo 22 >a; git commit -qam second"},
	} {
		t.Run(name, func(t *testing.T) {
			s := repository(t, c[0])
			s.sh(c[1])
			s.roundTrip(func() Changes { return s.turn(c[2]) })
		})
	}
}

func TestRandomTurns(t *testing.T) {
	s := repository(t, "mkdir d; for f in a b d/a; do echo $f >$f; done; : >d/keep")
	random := rand.New(rand.NewPCG(1, 2))
	steps := []string{"echo %[3]d >%[1]s", "rm -f %[1]s", "mv %[1]s %[2]s", "chmod +x %[1]s", "git add %[1]s", "git checkout -q %[1]s"}
	names := []string{"a", "b", "c", "d/a", "d/b"}
	for range 8 {
		var scripts []string
		for range 4 {
			step := fmt.Sprintf(steps[random.IntN(len(steps))], names[random.IntN(5)], names[random.IntN(5)], random.IntN(10))
			scripts = append(scripts, step+" || true")
		}
		s.roundTrip(func() Changes { return s.turn(scripts...) })
	}
}

func TestRepositoryIsNeitherWrittenNorRun(t *testing.T) {
	s := repository(t, "echo 1 >a; echo 1 >b; echo 'b filter=f' >.gitattributes")
	s.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch "+s.path(".git/ran")+"\n")
	s.sh(`h=$PWD/.git/hooks/post-index-change; chmod +x $h; touch a b
		for key in core.fsmonitor filter.f.clean filter.f.smudge core.pager; do git config $key $h; done`)
	s.git.Env = append(s.env, "GIT_DIR=/nowhere", "GIT_LITERAL_PATHSPECS=1")
	before := picture(s.path(".git"))
	s.roundTrip(func() Changes { return s.turn("echo 2 >a; echo 2 >b; echo 2 >c") })
	if !maps.Equal(picture(s.path(".git")), before) {
		t.Error(".git changed")
	}
}

func TestUndoDoesNotDependOnGitsObjects(t *testing.T) {
	s := repository(t, "echo 1 >a")
	changes := s.turn("rm a")
	s.sh("rm -rf .git")
	s.undo(changes)
	s.wantFile("a", "1\n")
}

func TestLinksAndIgnoredFiles(t *testing.T) {
	s := repository(t, "echo .env >.gitignore; echo 1 >.env; ln -s .env link; ln -s absent dangling; ln -s loop loop")
	s.roundTrip(func() Changes {
		r := s.session.NewRecorder()
		s.edit(r, "link", "2")
		s.edit(r, "dangling", "3")
		end := s.begin(r, Call{Files: []string{s.path("loop"), s.path(".env")}, Command: s.scope(), Anywhere: true})
		s.sh("echo 4 >.env; echo 5 >a")
		end(Outcome{})
		if runtime.GOOS == "linux" {
			s.edit(r, "not UTF-8 \xff", "6")
		}
		return r.Changes()
	})
}

func TestCommandsAreFollowedOnlyInTheSessionsFolders(t *testing.T) {
	s := repository(t, "mkdir app lib; echo tracked >above; echo 1 >app/a; echo 1 >lib/a")
	s.write("thesis", strings.Repeat("first draft ", 200))
	scope := s.scope()
	scope.Folders = []string{s.path("app"), s.path("lib")}
	r := s.session.NewRecorder()
	end := s.begin(r, Call{Files: []string{s.path("above")}, Command: scope, Anywhere: true})
	s.sh("for f in above thesis invoice app/a lib/a; do echo 2 >$f; done")
	if strings.Contains(s.stored(), "first draft") {
		t.Error("a file outside the folders was copied")
	}
	end(Outcome{})
	report := s.undo(r.Changes())
	s.wantNote(report, s.path("above")+" was not recorded: it is outside")
	for name, want := range map[string]string{"above": "2\n", "thesis": "2\n", "invoice": "2\n", "app/a": "1\n", "lib/a": "1\n"} {
		s.wantFile(name, want)
	}
}

func TestWhatMayNotBeReadIsNotCopied(t *testing.T) {
	s := repository(t, "seq 1000 | sed s/^/marzipan/ >tracked")
	s.sh("cp tracked untracked; cp tracked named; cp tracked unchanged")
	s.denied = []string{"tracked", "untracked", "named", "unchanged"}
	r := s.session.NewRecorder()
	s.command(r, func() { s.sh("echo marzipan >>tracked; echo marzipan >>untracked") })
	s.edit(r, "named", "marzipan")
	report := s.undo(r.Changes())
	for _, name := range s.denied[:3] {
		s.wantLeft(report, name, "may not read")
	}
	if strings.Contains(s.stored(), "marzipan") || len(report.Left) != 3 {
		t.Errorf("got %+v, and the data folder has\n%s", report, s.stored())
	}
}

func TestHiddenFoldersOfTheHomeFolderAreNotRecorded(t *testing.T) {
	s := repository(t, "echo 1 >.bashrc; mkdir .config; echo 1 >.config/tracked")
	s.store.home = s.dir
	s.sh("mkdir .cache; echo 1 >.cache/a")
	s.undo(s.turn("for f in .bashrc .config/tracked .config/state .cache/a .history notes; do echo 2 >$f; done"))
	for name, want := range map[string]string{
		".bashrc": "1\n", ".config/tracked": "1\n", "notes": "", ".config/state": "2\n", ".cache/a": "2\n", ".history": "2\n",
	} {
		s.wantFile(name, want)
	}
}

func TestUndoNeverRemovesTheOnlyCopy(t *testing.T) {
	s := repository(t, "echo .env >.gitignore; echo key >.env; touch -t 200101010000 .env")
	for !snapshot.Stat(s.path(".env")).Settled(time.Now()) {
		runtime.Gosched() // a file's age shows only once the file system's clock has moved on
	}
	s.wantLeft(s.undo(s.turn("mv .env settings")), "settings", "may be the only copy")
	s.wantFile("settings", "key\n")
}

func TestUndoFollowsNoNewLink(t *testing.T) {
	s := repository(t, "mkdir d other; echo 1 >d/a; echo 2 >other/a")
	changes := s.turn("echo 2 >d/a")
	s.sh("rm -r d; ln -s other d")
	s.wantLeft(s.undo(changes), "d/a", "become a link")
	s.wantFile("other/a", "2\n")
}

func TestRepositoriesThatComeAndGoAreNamed(t *testing.T) {
	s := repository(t, "echo 1 >a")
	s.wantLeft(s.undo(s.turn("git clone -q . lib")), "lib", "it is a git repository")
	s.wantFile("lib/a", "1\n")
	s.wantNote(s.undo(s.turn("rm -rf lib")), "removed the git repository at "+s.path("lib"))
}

func TestTheDataFolderIsNotRecorded(t *testing.T) {
	s := repository(t, "mkdir data; echo 1 >data/db; echo 1 >a")
	s.data = s.path("data")
	s.startProcess()
	s.openSession("within")
	report := s.undo(s.turn("echo 2 >data/db; echo 2 >a", "echo 3 >a"))
	if len(report.Restored) != 1 {
		t.Errorf("got %+v", report)
	}
	s.wantFile("data/db", "2\n")
}

func TestCommandThatBeginsInTheMiddleOfAnother(t *testing.T) {
	for name, otherSession := range map[string]bool{"of a subagent": false, "of another session": true} {
		t.Run(name, func(t *testing.T) {
			s := repository(t, "echo committed >a; mkdir d; echo 1 >d/b")
			s.write("a", "uncommitted")
			r := s.session.NewRecorder()
			first, firstRecorder := s, r
			if otherSession {
				first = s.neighbour(false)
				firstRecorder = first.session.NewRecorder()
			}
			endFirst := first.begin(firstRecorder, Call{Command: s.scope(), Anywhere: true})
			s.sh("git stash -q; mv d aside; echo 1 >temporary")
			s.command(r, func() {
				s.sh("rm temporary; mv aside d; git stash pop -q")
				endFirst(Outcome{})
			})
			before := picture(s.dir)
			report := s.undo(r.Changes())
			if !maps.Equal(picture(s.dir), before) {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestStoppedCommandIsRecorded(t *testing.T) {
	s := repository(t, "echo 1 >a")
	s.roundTrip(func() Changes {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		r := s.session.NewRecorder()
		call := Call{Command: s.scope(), Anywhere: true}
		recording, err := r.Begin(ctx, call)
		if err != nil {
			t.Fatal(err)
		}
		s.write("a", "2")
		stop()
		recording.End(ctx, Outcome{})
		if _, err := r.Begin(ctx, call); err == nil {
			t.Error("a call may begin after Stop")
		}
		return r.Changes()
	})
}

func TestCommandThatOutlivesItsProcessIsSaid(t *testing.T) {
	s := repository(t, "echo 1 >a")
	r := s.session.NewRecorder()
	end := s.begin(r, Call{Command: s.scope(), Anywhere: true})
	defer end(Outcome{})
	s.wantNote(s.undo(r.Changes()), "bulkhead ended first")
}

func TestWhatIsNotRecordedIsSaid(t *testing.T) {
	for want, prepare := range map[string]func(*site){
		"not in a git repository": func(s *site) { s.sh("rm -rf .git") },
		"git is not installed":    func(s *site) { s.git.Env = []string{"PATH="} },
		"git failed":              func(s *site) { s.write(".git/index", "damaged") },
		"too many files (over 1)": func(s *site) { s.store.limits.Files = 1 },
		"takes too long":          func(s *site) { s.store.limits.Time = 0 },
	} {
		t.Run(want, func(t *testing.T) {
			s := repository(t, "echo 1 >a; echo 1 >b")
			prepare(s)
			s.wantNote(s.undo(s.turn("echo 2 >a")), want)
		})
	}
}

func TestBudgetOfOneScan(t *testing.T) {
	for name, limit := range map[string]func(*snapshot.Limits){
		"files": func(l *snapshot.Limits) { l.CopiedFiles = 1 },
		"bytes": func(l *snapshot.Limits) { l.CopiedBytes = 10 },
	} {
		t.Run(name, func(t *testing.T) {
			s := repository(t, "echo 1 >small")
			s.sh("echo 2 >small; seq 100 >large")
			limit(&s.store.limits)
			s.wantLeft(s.undo(s.turn("rm small large")), "large", "had to be copied at once")
			s.wantFile("small", "2\n")
		})
	}
}

func TestLogGrowsWithWhatChanged(t *testing.T) {
	s := repository(t, "")
	s.write("untouched", strings.Repeat("x", 1<<20))
	r := s.session.NewRecorder()
	s.command(r, func() {
		for i := range 500 {
			s.write(fmt.Sprint("vendor/", i), strings.Repeat(fmt.Sprintln(i), 1000))
		}
	})
	afterCommand := r.log.size
	for i := range 100 {
		s.edit(r, "f", strings.Repeat(fmt.Sprintln(i), 1000))
	}
	if afterCommand > 500*500 || r.log.size-afterCommand > 100*500 {
		t.Errorf("the log has %d bytes after the command and %d after the edits, want at most 500 for each change", afterCommand, r.log.size)
	}
}

func BenchmarkCommand(b *testing.B) {
	s := newSite(b)
	for i := range 20_000 {
		s.write(fmt.Sprintf("%d/%d/%d.go", i%40, i%1000, i), strings.Repeat(fmt.Sprintln(i), 200))
	}
	s.sh("git init -q; git add -A; git -c gc.auto=0 commit -qm first; git repack -adq")
	r := s.session.NewRecorder()
	b.Run("with no scan ahead", func(b *testing.B) {
		for b.Loop() {
			s.session.keep(nil)
			s.command(r, func() {})
		}
	})
	b.Run("later", func(b *testing.B) {
		for b.Loop() {
			s.command(r, func() { s.write("made", "x") })
		}
	})
}
