package search

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
	"bulkhead/internal/proc"
	"bulkhead/internal/rule"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type args = tooltest.Args

func newBench(t testing.TB, files ...string) *tooltest.Bench {
	b := tooltest.New(t, files...)
	keeper := proc.NewKeeper()
	t.Cleanup(keeper.Close)
	b.Tools = New(b.Workspace, func() git.Runner { return git.Runner{Keeper: keeper, Env: gitEnviron(b)} })
	return b
}

func gitEnviron(b *tooltest.Bench) []string {
	return append(os.Environ(), "HOME="+b.Home, "XDG_CONFIG_HOME="+b.Home, "GIT_CONFIG_NOSYSTEM=1")
}

func runGit(b *tooltest.Bench, args ...string) string {
	b.T.Helper()
	cmd := exec.CommandContext(b.T.Context(), "git", append([]string{"-c", "user.name=T", "-c", "user.email=t@example.test"}, args...)...)
	cmd.Dir, cmd.Env = b.Dir, gitEnviron(b)
	out, err := cmd.Output()
	b.Must(err)
	return string(out)
}

func expect(b *tooltest.Bench, name string, a args, want string) {
	b.T.Helper()
	if got := filepath.ToSlash(b.Text(name, a)); got != want {
		b.T.Errorf("%s %v:\ngot  %.600q\nwant %.600q", name, a, got, want)
	}
}

func TestGrep(t *testing.T) {
	b := newBench(t, "a.go", "one\nopen(x)\nthree\nfour\nfive\nOpen", "a_test.go", "open\n", "sub/b.txt", "reopen\n", "binary", "open\x00\x00\x00")
	expect(b, "grep", args{"pattern": "open"}, "a.go:2:open(x)\na_test.go:1:open\nsub/b.txt:1:reopen\n")
	expect(b, "grep", args{"pattern": `\bopen$`, "ignore_case": true, "files_only": true}, "a.go\na_test.go\n")
	expect(b, "grep", args{"pattern": "open", "glob": "*.{txt,md}"}, "sub/b.txt:1:reopen\n")
	expect(b, "grep", args{"pattern": "open", "glob": "!*.go", "path": "sub"}, "sub/b.txt:1:reopen\n")
	expect(b, "grep", args{"pattern": "pen", "path": "a.go", "context": 1}, "a.go-1-one\na.go:2:open(x)\na.go-3-three\n--\na.go-5-five\na.go:6:Open\n")
	expect(b, "grep", args{"pattern": "open", "path": "a_test.go", "glob": "*.go"}, "a_test.go:1:open\n")
	expect(b, "grep", args{"pattern": "absent"}, "No matches.\n[Skipped as binary: binary.]\n")
	b.Says("grep", args{"pattern": "open("}, "taken as plain text.]\na.go:2:")
	b.Fails("grep", args{"pattern": "(?<=a)b"}, "no lookaround")
	b.Fails("grep", args{"pattern": `a\nb`}, "one by one")
	b.Fails("grep", args{"pattern": "a", "path": "none"}, "cannot search none")
	b.Fails("grep", args{}, "required")
}

func TestUnadvertisedOptions(t *testing.T) {
	b := newBench(t, "a", strings.Repeat("x.y\n", maxResults+50), "b", "xzy\n")
	expect(b, "grep", args{"pattern": "x.y", "count": true}, fmt.Sprintf("a:%d\nb:1\n", maxResults+50))
	expect(b, "grep", args{"pattern": "x.y", "literal": true, "files_only": true}, "a\n")
	b.Says("grep", args{"pattern": "x", "limit": 2}, "a:2:x.y\n[Only the first 2 ")
	b.Says("glob", args{"pattern": "*", "limit": 1}, "[The newest 1 of 2.")
}

func TestGrepReadsFilesAsTheyAreSaved(t *testing.T) {
	for name, content := range map[string]string{
		"BOM": "\uFEFFcafé\n", "CRLF": "café\r\n", "CR": "café\rb\r",
		"UTF-16": "\xff\xfec\x00a\x00f\x00\xe9\x00\r\x00\n\x00", "unmarked": "c\x00a\x00f\x00\xe9\x00\n\x00",
	} {
		expect(newBench(t, name, content), "grep", args{"pattern": "^café$"}, name+":1:café\n")
	}
}

func TestSearchLimits(t *testing.T) {
	b := newBench(t, "wide", strings.Repeat("é", maxChunk/2+999)+"needle"+strings.Repeat("é", 999)+"\nneedle\n", "tall", strings.Repeat("-\n", 50)+"mid\n")
	got := b.Text("grep", args{"pattern": "needle"})
	if !strings.HasPrefix(got, "wide:1:…é") || !strings.Contains(got, "éneedleé") || !strings.HasSuffix(got, "é…\nwide:2:needle\n") || len(got) > 2*maxShown {
		t.Errorf("got %.999q", got)
	}
	if got := strings.Count(b.Text("grep", args{"pattern": "mid", "context": 99, "path": "tall"}), "\n"); got != maxContext+1 {
		t.Errorf("got %d lines", got)
	}
	var want strings.Builder
	for i := range 2*maxResults + 1 {
		name := fmt.Sprintf("many/%03d", i)
		b.Put(name, "x\n")
		if i < maxResults {
			want.WriteString(name + ":1:x\n")
		}
	}
	expect(b, "grep", args{"pattern": "x", "path": "many"}, want.String()+"[Only the first 200 are shown. Narrow the pattern, path or glob.]\n")
	b.Says("glob", args{"pattern": "many/*"}, "[The newest 200 of 401.")
	b.Fails("grep", args{"pattern": strings.Repeat("a", maxPattern+1)}, "longer than")
	b.Fails("grep", args{"pattern": strings.Repeat("a{1000}b", maxProgram/1000)}, "too complex")
	b.Fails("glob", args{"pattern": strings.Repeat("{a,b}", 40)}, "more than 256")
}

func TestSearchStops(t *testing.T) {
	b := newBench(t, "f", "x")
	call, err := b.Prepare("grep", args{"pattern": "x"})
	b.Must(err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := call.Run(ctx, b); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled search gave %v", err)
	}
	synctest.Test(t, func(t *testing.T) {
		call := searcher{Workspace: b.Workspace}.call("grep", "", mustResolve(b), scope{}, func(ctx context.Context, _ *walker) (string, bool) {
			<-ctx.Done()
			return "so far\n", true
		})
		if result, err := call.Run(t.Context(), b); err != nil || !strings.HasPrefix(result.Content[0].Text, "so far\n[Stopped after 1m") {
			t.Errorf("got %v, %v", result, err)
		}
	})
}

func mustResolve(b *tooltest.Bench) tool.Path {
	root, err := b.Resolve(".")
	b.Must(err)
	return root
}

func TestGlob(t *testing.T) {
	names := []string{"a.go", "src/b.go", "src/deep/c.ts", "src/[id].tsx", ".github/d.yml"}
	b := newBench(t)
	for i, name := range names {
		b.Put(name, "")
		b.Must(os.Chtimes(b.Path(name), time.Time{}, time.Unix(int64(1000-i), 0)))
	}
	for pattern, want := range map[string]string{
		"*.go": "a.go\nsrc/b.go\n", "./*.go": "a.go\n", "src/*.go": "src/b.go\n", "*/*.go": "src/b.go\n", "**/*.{go,ts}": "a.go\nsrc/b.go\nsrc/deep/c.ts\n",
		"c.ts": "src/deep/c.ts\n", "src/deep/": "src/deep/c.ts\n", "src/[id].tsx": "src/[id].tsx\n", "[!a].go": "src/b.go\n", "*.yml": ".github/d.yml\n",
		filepath.ToSlash(b.Dir) + "/src/**/c.*": "src/deep/c.ts\n", "*.rs": "No files match.\n",
	} {
		expect(b, "glob", args{"pattern": pattern}, want)
	}
	expect(b, "glob", args{"pattern": "deep/*", "path": "src"}, "src/deep/c.ts\n")
	b.Fails("glob", args{"pattern": "*.{go"}, "not closed")
}

func TestSearchIsJudged(t *testing.T) {
	b := newBench(t, ".env", "key", "private/a", "key", "plain", "key", "../outside/b", "key")
	b.Link("link", "../outside")
	b.Link("file", ".env")
	b.SetRules(rule.Rule{Action: "read", Resource: "private", Effect: rule.Deny})
	expect(b, "grep", args{"pattern": "key"}, "plain:1:key\n[Skipped 2 file(s) that need permission to read.]\n")
	b.Says("glob", args{"pattern": "{a,b}"}, "No files match.\n[Skipped 1 file(s) that need permission to read.]\n")
	for _, e := range []struct {
		name, pattern, path string
		want                rule.Effect
	}{
		{"grep", "key", "", rule.Allow}, {"grep", "key", ".env", rule.Ask}, {"grep", "key", "file", rule.Ask}, {"grep", "key", "link", rule.Ask},
		{"grep", "key", "private/a", rule.Deny}, {"glob", "../outside/*", "", rule.Ask}, {"glob", "link/*", "", rule.Ask}, {"glob", "~/*", "", rule.Ask},
	} {
		call, err := b.Prepare(e.name, args{"pattern": e.pattern, "path": e.path})
		b.Must(err)
		if got := b.Policy.Decide(call.Needs...).Effect; got != e.want {
			t.Errorf("%v is %s", e, got)
		}
	}
}

func TestNoMatchesSaysWhatMayBeWhy(t *testing.T) {
	b := newBench(t, "src/a.go", "one\n")
	b.Says("grep", args{"pattern": `one\|two`}, "write a|b")
	b.Says("grep", args{"pattern": "one", "path": "src", "glob": "src/*.go"}, "No file was searched")
	expect(b, "grep", args{"pattern": "two", "glob": "*.go"}, "No matches.\n")
}

func TestInvisibleCharactersInNames(t *testing.T) {
	b := newBench(t, "shots/At 9.15\u202fPM.txt", "x", "shots/plain.txt", "y")
	spelt := strings.TrimSuffix(b.Text("grep", args{"pattern": "x", "files_only": true}), "\n")
	if !strings.HasSuffix(spelt, `At 9.15\u202fPM.txt"`) {
		t.Fatalf("got %s", spelt)
	}
	for _, pattern := range []string{"* PM.txt", "shots/At 9.15 PM.txt", "*\u202f*", `*\u202fPM.*`, spelt} {
		if got := b.Text("glob", args{"pattern": pattern}); got != spelt+"\n" {
			t.Errorf("%s gave %s", pattern, got)
		}
	}
	b.Says("grep", args{"pattern": "x", "glob": "* PM.txt"}, spelt+":1:x")
	b.Says("grep", args{"pattern": "x", "path": spelt}, spelt+":1:x")
	b.Says("grep", args{"pattern": "x", "path": "shots/At 9.15 PM.txt"}, spelt+":1:x")
}
