package compat

import (
	"errors"
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new in the API to "+apiFile)

const apiFile = "testdata/api.txt"

func TestAPI(t *testing.T) {
	var now []string
	for _, pkg := range load(t, "bulkhead/engine", "bulkhead/mcpsession", "bulkhead/acp", "bulkhead/httpapi") {
		now = append(now, surface(pkg)...)
	}
	slices.Sort(now)
	now = slices.Compact(now)

	text, err := os.ReadFile(apiFile)
	if err != nil && (!*update || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	broken, added := without(recorded, now), without(now, recorded)
	switch {
	case len(broken) > 0:
		t.Errorf("programs may rely on these, which were removed or changed:\n%s\n\nThese are new:\n%s",
			strings.Join(broken, "\n"), strings.Join(added, "\n"))
	case *update:
		if err := os.WriteFile(apiFile, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	case len(added) > 0:
		t.Errorf("these are exported but not recorded:\n%s\n\nTo promise them for good: go test ./e2e/compat -run TestAPI -update",
			strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// load reads packages as the compiler exports them.
func load(t *testing.T, paths ...string) (packages []*types.Package) {
	t.Helper()
	var complaint strings.Builder
	list := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, paths...)...)
	list.Stderr = &complaint
	output, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &complaint)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		exports[fields[0]] = fields[1]
		if strings.HasPrefix(fields[0], "bulkhead/") {
			_, _ = os.ReadDir(fields[2]) // `go test` reuses a result until something that the test looked at changes.
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}
