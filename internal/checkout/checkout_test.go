package checkout

import (
	"path/filepath"
	"testing"

	"bulkhead/internal/textfile"
)

func TestOnlyAWorktreeThatItsRepositoryNamesLeadsToIt(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"linked/.git": "gitdir: ../repo/.git/worktrees/a\n", "repo/.git/worktrees/a/gitdir": filepath.Join(top, "linked/.git") + "\n",
		"claims/.git": "gitdir: ../repo/.git/worktrees/a\n",
		"forges/.git": "gitdir: own/worktrees/a\n", "forges/own/worktrees/a/gitdir": "../../../.git\n", "forges/own/worktrees/a/commondir": "../../../../repo/.git\n",
		"planted/.git": "gitdir: ../repo/worktrees/a\n", "repo/worktrees/a/gitdir": "../../../planted/.git\n",
		"repo/module/.git": "gitdir: ../.git/modules/a\n", "repo/.git/modules/a/HEAD": "",
		"one/.git": "gitdir: ../bare/worktrees/one\n", "bare/worktrees/one/gitdir": "../../../one/.git\n",
	} {
		if err := textfile.WritePrivate(filepath.Join(top, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	for dir, want := range map[string]string{
		"repo/sub": "repo/sub", "linked": "repo", "linked/sub": "repo/sub", "claims": "claims", "forges": "forges/own/.git",
		"planted": "repo/.git", "repo/module": "repo/module", "one": "bare/.git",
	} {
		if got := InMain(filepath.Join(top, dir)); got != filepath.Join(top, want) {
			t.Errorf("%s: got %s, want %s", dir, got, want)
		}
	}
}
