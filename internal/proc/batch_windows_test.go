package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bulkhead/internal/proc/proctest"
)

// shim installs a batch file that passes its arguments to this binary as npm's do, and returns the Spec that runs it.
func shim(t *testing.T, args ...string) Spec {
	t.Helper()
	bin, self := filepath.Join(t.TempDir(), "Program Files (x86)"), command()[0]
	if err := os.Mkdir(bin, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(bin, "npx"), "#!/bin/sh\n")
	write(t, filepath.Join(bin, "npx.cmd"), "@ECHO off\r\n\""+filepath.Base(self)+"\" play %*\r\n")
	env := []string{"Path=" + bin + ";" + filepath.Dir(self), "SECRET=expanded"}
	return Spec{Command: append([]string{"npx"}, args...), Dir: t.TempDir(), Env: env, MergeStderr: true}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// FuzzBatchQuote shows that the C runtime reads a quoted argument back, so here it only has to arrive as it was quoted.
func TestShimPassesArgumentsAsText(t *testing.T) {
	k := newKeeper(t)
	for name, args := range map[string][]string{
		"plain":     {"@scope/name@1.2", "", "a b", `C:\a b\`, "a=b,c;d", "héllo"},
		"operators": {"a&echo b", "a|b>c", "(^)", "!SECRET!"},
		"quotes":    {`say "x"`, `"&echo b`, `{"a":"b c\""}`},
		"percent":   {"100%", "%SECRET%", "a%20b%20c"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, arg := range args {
				p := start(t, k, shim(t, "line", arg, "last"))
				want := " line " + strings.ReplaceAll(batchQuote(arg), "%%cd:~,%", "%") + " last"
				if got := readAll(t, p.Stdout); !strings.HasSuffix(got, want) || strings.Contains(got, "\n") {
					t.Errorf("got %.300s, want it to end in%s", got, want)
				}
			}
		})
	}
}

func TestShimTakesNoProgramFromTheWorkingFolder(t *testing.T) {
	spec := shim(t, "line", "ours")
	write(t, filepath.Join(spec.Dir, filepath.Base(command()[0])), "not the program in PATH")
	if got := readAll(t, start(t, newKeeper(t), spec).Stdout); !strings.HasSuffix(got, "line ours") {
		t.Errorf("got %s", got)
	}
}

func TestReleaseEndsWhatAShimStarted(t *testing.T) {
	p := start(t, newKeeper(t), shim(t, "child", "ready", "sleep"))
	pids := readPids(t, p.Stdout, 2)
	p.Release()
	if slices.ContainsFunc(pids, proctest.Alive) {
		t.Errorf("one of %v is left", pids)
	}
}
