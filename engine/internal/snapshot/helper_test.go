package snapshot

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"bulkhead/internal/proc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a folder to work in, and a session's store.
type site struct {
	testing.TB
	dir   string
	env   []string
	store *Store
}

func newSite(t testing.TB) *site {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	k := proc.NewKeeper()
	t.Cleanup(k.Close)
	dir, _ := resolve(t.TempDir())
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	return &site{t, dir, env, New(k, env, filepath.Join(t.TempDir(), "store"))}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	s.Helper()
	_ = os.MkdirAll(filepath.Dir(s.path(name)), 0o755)
	if err := os.WriteFile(s.path(name), []byte(text), 0o644); err != nil {
		s.Fatal(err)
	}
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

func (s *site) sh(script string) {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// edit records the writing of one named file.
func (s *site) edit(r *Recorder, name, text string) {
	r.Around(s.Context(), []string{s.path(name)}, false, func() { s.write(name, text) })
}

// turn records commands as one turn.
func (s *site) turn(scripts ...string) Changes {
	r := s.store.Begin(s.dir)
	for _, script := range scripts {
		r.Around(s.Context(), nil, true, func() { s.sh(script) })
	}
	return r.Changes()
}

// resumed returns the changes and the store as another process would have them.
func (s *site) resumed(c Changes) (*Store, Changes) {
	var decoded Changes
	data, _ := json.Marshal(c)
	if err := json.Unmarshal(data, &decoded); err != nil || len(data) > 1000 {
		s.Fatalf("%s: %v", data, err)
	}
	return New(s.store.git.Keeper, s.env, s.store.blobs.dir), decoded
}

func (s *site) undo(c Changes) Report {
	s.Helper()
	store, c := s.resumed(c)
	report, err := store.Undo(s.Context(), c)
	if err != nil {
		s.Fatal(err)
	}
	return report
}

// picture returns everything under dir, but repositories' own folders below it.
func picture(dir string) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d.IsDir() && d.Name() == ".git" && path != dir {
			return fs.SkipDir
		}
		info, _ := d.Info()
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		all[path[len(dir):]] = fmt.Sprint(info.Mode(), content)
		return nil
	})
	return all
}

// roundTrip checks that undo gives back exactly what was there before the turn, and redo what was there after.
func (s *site) roundTrip(turn func() Changes) {
	s.Helper()
	before := picture(s.dir)
	changes := turn()
	after := picture(s.dir)
	if report := s.undo(changes); !maps.Equal(picture(s.dir), before) || len(report.Notes) > 0 {
		s.Fatalf("undo: %+v\ngot  %q\nwant %q", report, picture(s.dir), before)
	}
	if report, err := s.store.Redo(s.Context(), changes); !maps.Equal(picture(s.dir), after) || err != nil {
		s.Fatalf("redo: %+v, %v\ngot  %q\nwant %q", report, err, picture(s.dir), after)
	}
}

func (s *site) wantNote(report Report, want string) {
	s.Helper()
	if !strings.Contains(strings.Join(report.Notes, "\n"), want) {
		s.Errorf("got %+v, want a note with %q", report, want)
	}
}
