//go:build unix

package search

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestPipesNeverHang(t *testing.T) {
	b := newBench(t, "f", "x")
	b.Must(syscall.Mkfifo(b.Path("pipe"), 0o600))
	b.Must(syscall.Mkfifo(b.Path(".gitignore"), 0o600))
	expect(b, "grep", args{"pattern": "x"}, "f:1:x\n")
	b.Fails("grep", args{"pattern": "x", "path": "pipe"}, "named pipe")
}

// BenchmarkGrep searches Go's own source, beside ripgrep where that is installed. No pattern has so many matches that
// the search ends early.
func BenchmarkGrep(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Skip(err)
	}
	source := filepath.Join(strings.TrimSpace(string(goroot)), "src")
	for _, e := range []struct{ name, pattern string }{
		{"literal", "ErrShortBuffer"},
		{"fold", "(?i)deadline exceeded"},
		{"regexp", `func \(\w+ \*Server\) \w+`},
		{"alternatives", "ErrBodyNotAllowed|SetMaxIdleConns|FIXME"},
		{"classes", `\b[A-Z]{5}[0-9]{5}\b`},
		{"common literal", `\w+\.\w+\(\d{9}\)`},
		{"no literal", `[a-z]+_?\d{9}[xyz]`},
	} {
		b.Run(e.name+"/grep", func(b *testing.B) {
			bench := newBench(b)
			measure(b, syscall.RUSAGE_SELF, func() {
				if got := bench.Text("grep", args{"pattern": e.pattern, "path": source}); strings.Contains(got, "[Only the first") {
					b.Fatal("the search ended early")
				}
			})
		})
		b.Run(e.name+"/package regexp", func(b *testing.B) {
			measure(b, syscall.RUSAGE_SELF, func() { searchWithRegexp(b, e.pattern, source) })
		})
		b.Run(e.name+"/ripgrep", func(b *testing.B) {
			if _, err := exec.LookPath("rg"); err != nil {
				b.Skip(err)
			}
			measure(b, syscall.RUSAGE_CHILDREN, func() {
				if out, err := exec.Command("rg", "--no-config", "--hidden", "-n", e.pattern, source).CombinedOutput(); err != nil && len(out) > 0 {
					b.Fatalf("%v: %s", err, out)
				}
			})
		})
	}
}

// searchWithRegexp is a sketch of grep with package regexp in the place of its automaton. It matches only the lines that
// have a needle, and reports nothing. It reads each file whole, which grep would not.
func searchWithRegexp(b *testing.B, pattern, root string) {
	q, err := newQuery(grepArgs{Pattern: pattern})
	if err != nil {
		b.Fatal(err)
	}
	re := regexp.MustCompile(pattern)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	search := func(path string) error {
		text, err := os.ReadFile(path)
		if err != nil || bytes.IndexByte(text, 0) >= 0 {
			return err
		}
		text = append(text, '\n')
		m := matcher{needles: q.needles, next: slices.Repeat([]int{-1}, len(q.needles))}
		for at := 0; ; {
			if m.needles != nil {
				at = m.nextNeedle(text, at)
			}
			if at == len(text) {
				return nil
			}
			start, end := lineAround(text, at)
			re.Match(text[start : end-1])
			at = end
		}
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			workers.Go(func() error { return search(path) })
		}
		return err
	})
	if err := errors.Join(err, workers.Wait()); err != nil {
		b.Fatal(err)
	}
}

func measure(b *testing.B, who int, run func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	run()
	before := cpu()
	for b.Loop() {
		run()
	}
	b.ReportMetric((cpu()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}
