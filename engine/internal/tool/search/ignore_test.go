package search

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bulkhead/engine/internal/gitignore"
)

func TestIgnoreFiles(t *testing.T) {
	b := newBench(t, ".git/info/exclude", "excluded\n", ".git/x", "x", ".gitignore", "\uFEFF*.log\r\n/sub/built\r\nmodules/\r\n",
		"../.gitconfig", "[core]\n\texcludesfile = ~/mine\n", "../mine", "*.swp\n", "sub/.gitignore", "!keep.log\n",
		"excluded", "x", "a.swp", "x", "a.log", "x", "sub/a.log", "x", "sub/keep.log", "x", "sub/built/a", "x", "modules/a.log", "x",
		"inner/.git/HEAD", "", "inner/a.log", "x", "big/.gitignore", strings.Repeat("a\n", gitignore.MaxFile), "big/a", "x")
	expect(b, "grep", args{"pattern": "^x", "files_only": true}, "big/a\ninner/a.log\nsub/keep.log\n")
	expect(b, "grep", args{"pattern": "^x", "files_only": true, "path": "sub"},
		"sub/keep.log\n[Skipped as ignored: sub/a.log, sub/built/."+ignoredAdvice)
	expect(b, "grep", args{"pattern": "^x", "files_only": true, "path": "modules"}, "modules/a.log\n")
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	b := newBench(t)
	runGit(b, "init")
	for _, dir := range []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/ab/"} {
		for _, name := range []string{"x", "ax", "b.x", "#x", "!x"} {
			b.Put(dir+name, "")
		}
	}
	runGit(b, "add", "ax", "a/b/x", "a/b/ab/b.x")
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	patterns := func() (text string) {
		for range 4 {
			names := make([]string, 1+random.IntN(3))
			for i := range names {
				names[i] = pick("a", "b", "x", "*", "**", "a*", "*x", "?", "[a-b]", "[!a]x", `\#x`, `\!x`, "#x", "[[:alpha:]]")
			}
			text += pick("", "", "!") + pick("", "", "/") + strings.Join(names, "/") + pick("", "", "/", "  ") + "\n"
		}
		return text
	}
	for range 60 {
		outer, inner := patterns(), patterns()
		b.Put(".gitignore", outer)
		b.Put("a/.gitignore", inner)
		want := strings.Fields(runGit(b, "ls-files", "--cached", "--others", "--exclude-standard"))
		listed, _, _ := strings.Cut(b.Text("glob", args{"pattern": "*"}), "[Skipped as ignored")
		got := strings.Fields(filepath.ToSlash(strings.TrimPrefix(listed, "No files match.")))
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("with %q and in a/ %q:\ngot  %v\nwant %v", outer, inner, got, want)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add("a/**/{b,c*}/[!x]\\ ", "a/b/c")
	f.Fuzz(func(t *testing.T, pattern, path string) {
		if strings.Contains(pattern, "\n") || len(pattern) > maxPattern {
			return
		}
		if set, err := parseGlob(pattern); err == nil && set.matches(path) && set.depth() > 0 && strings.Count(path, "/") >= set.depth() {
			t.Errorf("a match lies deeper than %d", set.depth())
		}
	})
}

func TestTrackedFilesAreNotIgnored(t *testing.T) {
	b := newBench(t, ".gitignore", "tools/*\n*.gen\nvendor/\n", ".ignore", "*.min.js\n", "tools/make.py", "x", "tools/out.py", "x", "a.gen", "x", "b.gen", "x",
		"vendor/lib/a.c", "x", "vendor/lib/a.o", "x", "vendor/lib.c", "x", "vendor/lib/a.min.js", "x",
		"inner/.gitignore", "*.log\n", "inner/a.log", "x", "inner/b.log", "x")
	runGit(b, "init")
	runGit(b, "add", "-f", ".gitignore", "tools/make.py", "a.gen", "vendor/lib/a.c", "vendor/lib/a.min.js")
	runGit(b, "commit", "-m", "x")
	runGit(b, "-C", "inner", "init")
	runGit(b, "-C", "inner", "add", "-f", "a.log")
	expect(b, "grep", args{"pattern": "^x", "files_only": true}, "a.gen\ninner/a.log\ntools/make.py\nvendor/lib/a.c\n")
	expect(b, "glob", args{"pattern": "make.*"}, "tools/make.py\n")
	expect(b, "grep", args{"pattern": "^x", "path": "tools"}, "tools/make.py:1:x\n[Skipped as ignored: tools/out.py."+ignoredAdvice)

	runGit(b, "rm", "--cached", "tools/make.py")
	runGit(b, "add", "-f", "tools/out.py")
	expect(b, "grep", args{"pattern": "^x", "path": "tools"}, "tools/out.py:1:x\n[Skipped as ignored: tools/make.py."+ignoredAdvice)

	runGit(b, "worktree", "add", "linked")
	b.Put("linked/b.gen", "x")
	b.Says("grep", args{"pattern": "^x", "glob": "linked/*.gen"}, "a.gen:1:x\n[Skipped as ignored: "+filepath.FromSlash("linked/b.gen."))

	b.Put(".git/index", "damaged")
	b.Says("grep", args{"pattern": "^x"}, "[Tracked files that match an ignore pattern were skipped too: git failed")
}

func TestTheTrackedCacheIsBounded(t *testing.T) {
	var cache trackedCache
	for i := range maxRemembered + 1 {
		cache.put(strconv.Itoa(i), trackedAnswer{})
	}
	if len(cache.answers) > maxRemembered {
		t.Errorf("it holds %d paths", len(cache.answers))
	}
}
