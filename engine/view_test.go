package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bulkhead/engine/internal/record"
)

func (l *lab) hasTool(s *Session, name string) bool {
	return slices.ContainsFunc(s.Tools(l.ctx), func(t Tool) bool { return t.Name == name && t.Available })
}

func TestAChildInAnotherFolderFollowsItsParentsSettings(t *testing.T) {
	for name, settings := range map[string]string{
		"a switch": `{"tools": {"fetch": false}}`,
		"a rule":   `{"permissions": [{"action": "fetch", "effect": "deny"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			child, err := l.Create(l.ctx, CreateOptions{ParentID: l.session().ID(), Attachment: Attachment{Cwd: t.TempDir()}})
			l.must(err)
			if !l.hasTool(child, "fetch") {
				t.Fatal("the child lacks fetch from the start")
			}
			l.must(os.Mkdir(filepath.Join(l.dir, ".bulkhead"), 0o700))
			l.must(os.WriteFile(filepath.Join(l.dir, ".bulkhead", "config.json"), []byte(settings), 0o600))
			if l.hasTool(child, "fetch") {
				t.Error("the child keeps a tool that its parent's settings took away")
			}
		})
	}
}

func TestTakingASessionOverTakesUpAllThatChanged(t *testing.T) {
	l := newLab(t)
	l.must(os.WriteFile(filepath.Join(l.dir, ".mcp.json"), []byte(`{"mcpServers":{"ctx":{"command":`+jsonOf(l.server("", "project").Command)+`}}}`), 0o600))
	l.must(l.settings.Trust(l.dir, l.settings.Load(l.dir).Untrusted.Digest))
	first := l.session()
	window, err := New(Options{Environ: l.env})
	l.must(err)
	defer window.Close()
	extra := []string{t.TempDir()}
	second, err := window.Open(l.ctx, first.ID(), Attachment{AdditionalDirs: extra})
	l.must(err)

	l.must(first.Configure(l.ctx, ConfigPatch{Servers: map[string]bool{"ctx": false}}))
	l.must(l.Archive(l.ctx, first.ID(), true))
	l.must(first.Close())
	l.turn(second)

	if _, err := second.CallTool(l.ctx, "ctx", "whoami", nil); !errors.Is(err, ErrNotConnected) {
		t.Errorf("calling the server that the first window switched off gave %v", err)
	}
	if !second.Info().Archived {
		t.Error("the second window does not know that the session was archived")
	}
	stored, err := l.Info(l.ctx, first.ID())
	l.must(err)
	if !slices.Equal(stored.AdditionalDirs, extra) {
		t.Errorf("the stored folders are %q, and the second window works in %q", stored.AdditionalDirs, extra)
	}
}

func TestTakingASessionOverKeepsTheNameOfAnotherWindowsServer(t *testing.T) {
	l := newLab(t)
	first := l.session()
	window, err := New(Options{Environ: l.env})
	l.must(err)
	defer window.Close()
	second, err := window.Open(l.ctx, first.ID(), Attachment{})
	l.must(err)
	l.must(first.AddServer(l.ctx, l.server("ctx", "alpha")))
	l.must(first.Close())
	l.turn(second)

	row, err := record.Find(l.store, first.ID())
	l.must(err)
	if got := record.StoredOwnServers(row); !slices.Equal(got, []string{"ctx"}) {
		t.Errorf("the stored session owns %q, so Reopen would put no placeholder over the project's server", got)
	}
}
