package fspath

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bulkhead/fixtures/linktest"
)

func TestResolveFollowsLinksBeforeDots(t *testing.T) {
	dir := ResolveOrClean(t.TempDir())
	if err := os.MkdirAll(filepath.Join(dir, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	linktest.Make(t, filepath.Join("a", "b"), filepath.Join(dir, "link"))
	for name, want := range map[string]string{"link/new": "a/b/new", "link/../x": "a/x", "missing/../link": "a/b"} {
		got, err := Resolve(Absolute(dir, "", name))
		if err != nil || got != filepath.Join(dir, want) {
			t.Errorf("%s: got %q, %v, want %s", name, got, err, want)
		}
	}
}

func TestInsideComparesWholeNames(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "project")
	for path, want := range map[string]bool{dir: true, filepath.Join(dir, "a"): true, dir + "-2": false, filepath.Dir(dir): false} {
		if got := Inside(dir, path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestMatch(t *testing.T) {
	for path, want := range map[string]bool{"src/gen": true, "src/a/b/gen": true, "src/gen/x.go": true, "src/general": false} {
		if got := Match("src/**/gen", path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestExpandBraces(t *testing.T) {
	if got, want := ExpandBraces("*.{c,h}"), []string{"*.{c,h}", "*.c", "*.h"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
