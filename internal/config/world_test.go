package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const (
	userFile    = "home/.config/bulkhead/config.json"
	projectFile = "repo/.bulkhead/config.json"
	mcpFile     = "repo/.mcp.json"
)

// world is a home folder and a repository.
type world struct {
	testing.TB
	*Loader
	top, repo string
}

func newWorld(t testing.TB, variables ...string) *world {
	top := t.TempDir()
	home := filepath.Join(top, "home")
	env := append(Env{"HOME=" + home, "USERPROFILE=" + home}, variables...)
	paths, err := Locate(env)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t, NewLoader(env, paths), top, filepath.Join(top, "repo")}
	return w.write("repo/.git/HEAD", "")
}

func (w *world) path(name string) string { return filepath.Join(w.top, name) }

func (w *world) write(name, text string) *world {
	w.Helper()
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o700); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
	return w
}

func (w *world) settings() *Settings { return w.Load(w.repo) }

// clean returns settings that must have no problem.
func (w *world) clean() *Settings {
	w.Helper()
	s := w.settings()
	if len(s.Problems) > 0 {
		w.Fatal(problems(s))
	}
	return s
}

func (w *world) trust(dir string) *Settings {
	w.Helper()
	u := w.Load(dir).Untrusted
	if u == nil {
		w.Fatal("nothing asks for trust")
	}
	if err := w.Trust(dir, u.Digest); err != nil {
		w.Fatal(err)
	}
	return w.Load(dir)
}

func problems(s *Settings) string {
	var lines []string
	for _, p := range s.Problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

func rules(s *Settings) string {
	var list []string
	for _, r := range s.Permissions {
		list = append(list, r.String())
	}
	return strings.Join(list, "; ")
}

func serverNames(s *Settings) string {
	var names []string
	for _, d := range s.Servers {
		names = append(names, d.Name)
	}
	return strings.Join(names, " ")
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
