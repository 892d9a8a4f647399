package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bulkhead/engine/internal/worktree"
	"bulkhead/internal/config"
	"bulkhead/mcpsession"
)

func newPool(t *testing.T, settings string) *Pool {
	home := t.TempDir()
	file := filepath.Join(home, "config.json")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	env := config.Env{"HOME=" + home, "USERPROFILE=" + home, "BULKHEAD_CONFIG=" + file, "BULKHEAD_DATA=" + home, "OPENAI_API_KEY=key"}
	paths, err := config.Locate(env)
	if err != nil {
		t.Fatal(err)
	}
	host := mcpsession.NewHost(mcpsession.Options{})
	t.Cleanup(host.Close)
	return NewPool(env, paths.Data, config.NewLoader(env, paths), host, nil)
}

func TestAProjectLastsUntilItsLastUserLeaves(t *testing.T) {
	pool, dir := newPool(t, "{}"), t.TempDir()
	first, second := pool.Join(dir, worktree.Spec{}), pool.Join(dir, worktree.Spec{})
	if first != second {
		t.Fatal("two sessions in one folder have two projects")
	}
	first.Decline("digest")
	first.Leave()
	if err := second.Scope.Attach(nil); err != nil {
		t.Errorf("with one user left: %v", err)
	}
	second.Leave()
	if err := second.Scope.Attach(nil); !errors.Is(err, mcpsession.ErrClosed) {
		t.Errorf("with no user left: %v", err)
	}
	again := pool.Join(dir, worktree.Spec{})
	defer again.Leave()
	if !again.Declined("digest") || again.Declined("other") {
		t.Error("the pool does not remember just what was declined")
	}
}

func TestOnlyCommandsGetAKeyThatIsPassedOn(t *testing.T) {
	p := newPool(t, `{"bash": {"passEnv": ["OPENAI_API_KEY"]}}`).Join(t.TempDir(), worktree.Spec{})
	defer p.Leave()
	const key = "OPENAI_API_KEY=key"
	if !slices.Contains(p.ShellEnviron(), key) || slices.Contains(p.ServerEnviron(), key) || slices.Contains(p.GitEnviron(), key) {
		t.Errorf("commands get %q, servers %q and git %q", p.ShellEnviron(), p.ServerEnviron(), p.GitEnviron())
	}
}
