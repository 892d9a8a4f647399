//go:build unix

package snapshot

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
	s.store.git.Env = append(s.env, "GIT_DIR=/nowhere", "GIT_LITERAL_PATHSPECS=1")
	before := picture(s.path(".git"))
	s.roundTrip(func() Changes { return s.turn("echo 2 >a; echo 2 >b; echo 2 >c") })
	if !maps.Equal(picture(s.path(".git")), before) {
		t.Error(".git changed")
	}
}

func TestWhatGitHasIsNotCopied(t *testing.T) {
	s := repository(t, `git config core.autocrlf input; echo 1 >a; printf 'x\r\n' >dos; echo 2 >touched`)
	s.sh("touch touched")
	for !stampOf(s.path("touched")).settled(time.Now()) {
		time.Sleep(10 * time.Millisecond) // until then, no stamp is believed
	}
	if c := s.turn("touch touched"); !c.Empty() {
		t.Errorf("got %+v", c)
	}
	if _, err := os.Stat(s.store.blobs.dir); err == nil {
		t.Error("something was copied")
	}
	if _, read := s.store.known[s.path("a")]; read {
		t.Error("a file that git vouches for was read")
	}
	changes := s.turn("rm a")
	s.sh("rm -rf .git")
	if s.undo(changes); s.read("a") != "1\n" {
		t.Error("undo depends on git's objects")
	}
}

func TestLinksIgnoredFilesAndSubfolders(t *testing.T) {
	s := repository(t, "echo .env >.gitignore; echo 1 >.env; ln -s .env link; ln -s absent dangling; ln -s loop loop; mkdir here")
	s.roundTrip(func() Changes {
		r := s.store.Begin(s.path("here"))
		s.edit(r, "link", "2")
		s.edit(r, "dangling", "3")
		r.Around(t.Context(), []string{s.path("loop")}, true, func() { s.sh("echo 4 >above; echo 5 >here/a") })
		if runtime.GOOS == "linux" {
			s.edit(r, "not UTF-8 \xff", "6")
		}
		return r.Changes()
	})
}

func TestUndoNeverRemovesTheOnlyCopy(t *testing.T) {
	s := repository(t, "echo .env >.gitignore; echo key >.env; touch -t 200101010000 .env")
	s.wantNote(s.undo(s.turn("mv .env settings")), "may have been moved")
	if s.read("settings") != "key\n" {
		t.Error("the file is lost")
	}
}

func TestUndoFollowsNoNewLink(t *testing.T) {
	s := repository(t, "mkdir d other; echo 1 >d/a; echo 2 >other/a")
	changes := s.turn("echo 2 >d/a")
	s.sh("rm -r d; ln -s other d")
	if s.wantNote(s.undo(changes), "become a link"); s.read("other/a") != "2\n" {
		t.Error("another file was overwritten")
	}
}

func TestPrivateFoldersAreNotRecorded(t *testing.T) {
	s := repository(t, "mkdir data; echo 1 >data/db; echo 1 >a")
	s.store = New(s.store.git.Keeper, s.env, s.path("store"), s.path("data"))
	if report := s.undo(s.turn("echo 2 >data/db; echo 2 >a", "echo 3 >a")); len(report.Restored) != 1 || s.read("data/db") != "2\n" {
		t.Errorf("got %+v", report)
	}
}

func TestCancelledCommandIsRecorded(t *testing.T) {
	s := repository(t, "echo 1 >a")
	s.roundTrip(func() Changes {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r, ran := s.store.Begin(s.dir), false
		r.Around(ctx, nil, true, func() { s.write("a", "2"); cancel() })
		if r.Around(ctx, nil, true, func() { ran = true }); !ran {
			t.Error("run was not called")
		}
		return r.Changes()
	})
}

func TestWhatIsNotRecordedIsSaid(t *testing.T) {
	for want, prepare := range map[string]func(*site){
		"not in a git repository":  func(s *site) { s.sh("rm -rf .git") },
		"git is not installed":     func(s *site) { s.store.git.Env = []string{"PATH="} },
		"git failed":               func(s *site) { s.write(".git/index", "damaged") },
		"too many files (over 1)":  func(s *site) { s.store.limits.treeFiles = 1 },
		"takes too long":           func(s *site) { s.store.limits.gitTime = time.Microsecond },
		"in only 1 of":             func(s *site) { s.sh("git init -q sub"); s.store.limits.repositories = 1 },
		"had to be copied":         func(s *site) { s.store.limits.scanFiles = 0 },
		"had to be copied at once": func(s *site) { s.store.limits.scanBytes = 1 },
	} {
		t.Run(want, func(t *testing.T) {
			s := repository(t, "echo 1 >a; echo 1 >b")
			prepare(s)
			s.wantNote(s.undo(s.turn("echo 2 >a")), want)
		})
	}
}

func BenchmarkCommand(b *testing.B) {
	s := newSite(b)
	for i := range 20_000 {
		s.write(fmt.Sprintf("%d/%d/%d.go", i%40, i%1000, i), strings.Repeat(fmt.Sprintln(i), 200))
	}
	s.sh("git init -q; git add -A; git -c gc.auto=0 commit -qm first; git repack -adq")
	r := s.store.Begin(s.dir)
	b.Run("first of a turn", func(b *testing.B) {
		for b.Loop() {
			r = s.store.Begin(s.dir)
			r.Around(b.Context(), nil, true, func() {})
		}
	})
	b.Run("later", func(b *testing.B) {
		for b.Loop() {
			r.Around(b.Context(), nil, true, func() {})
		}
	})
}
