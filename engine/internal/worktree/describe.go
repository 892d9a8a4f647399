package worktree

import (
	"fmt"
	"path/filepath"

	"bulkhead/engine/internal/permission/shell"
)

// Opening tells where a session works, and how to merge its work.
func (t *Tree) Opening() string {
	text := fmt.Sprintf("This session works in the worktree %s, on the branch %s. ", t.Root, t.Branch)
	if t.LeftBehind != "" {
		text += t.Missing() + " "
	}
	return text + t.howToMerge() + " If nothing changes, both are removed when the session closes."
}

// Missing says what the worktree lacks of the checkout that it was made from, or returns "".
func (t *Tree) Missing() string {
	if t.LeftBehind == "" {
		return ""
	}
	return fmt.Sprintf("The uncommitted changes in %s were not carried into the worktree.", t.LeftBehind)
}

// Closing tells what Close did, given its results. It returns "" for a worktree that is still in use.
func (s Spec) Closing(outcome Outcome, err error) string {
	switch {
	case outcome == InUse:
		return ""
	case outcome == Removed:
		return fmt.Sprintf("Nothing changed in the worktree, so it was removed with its branch %s.", s.Branch)
	case err != nil:
		return fmt.Sprintf("The worktree %s and its branch %s are kept, since they could not be checked or removed: %v. %s", s.Root, s.Branch, err, s.howToMerge())
	}
	return fmt.Sprintf("The changes are kept in the worktree %s, on the branch %s. %s", s.Root, s.Branch, s.howToMerge())
}

func (s Spec) howToMerge() string {
	return fmt.Sprintf("To take the work over, commit what is uncommitted there, and run `git merge %s` in your own checkout. "+
		"Then `git worktree remove %s` and `git branch -d %[1]s` clear it away.", s.Branch, shell.Quote(filepath.ToSlash(s.Root)))
}
