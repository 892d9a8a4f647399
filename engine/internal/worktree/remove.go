package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bulkhead/internal/checkout"
)

// closeTimeout bounds the removal of a worktree, which a session's close waits for.
const closeTimeout = time.Minute

// Outcome is what became of a worktree at its close.
type Outcome int

// The outcomes.
const (
	// Kept is a worktree that has changes, or that could not be shown to have none.
	Kept Outcome = iota
	Removed
	// InUse is a worktree that another session has open.
	InUse
)

// Close removes the worktree and its branch, unless it has changes or is in use. With an error it is kept.
func (t *Tree) Close() (Outcome, error) {
	_ = t.inUse.Close() // at worst the worktree then counts as in use
	return t.store.Tidy(t.Spec)
}

// Tidy is Close for a worktree that the caller does not have open.
func (s Store) Tidy(spec Spec) (Outcome, error) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	unlock, err := s.lockRepository(ctx, spec)
	if err != nil {
		return Kept, err
	}
	defer unlock()
	return s.removeIfUnchanged(ctx, spec)
}

// removeAbandoned tidies the repository's worktrees whose sessions were killed, apart from that of opening. The caller has
// locked the repository.
func (s Store) removeAbandoned(ctx context.Context, opening Spec) {
	folder := s.stateFolder(opening)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), stateSuffix) {
			continue
		}
		st, ok := readStateFile(filepath.Join(folder, entry.Name()))
		switch {
		case !ok || st.Spec == opening:
		case !st.Kept:
			_, _ = s.removeIfUnchanged(ctx, st.Spec) // it is kept, which loses nothing
		case !exists(st.Root):
			s.forget(st.Spec)
		}
	}
}

// removeIfUnchanged does the work of Close. The caller has locked the repository.
func (s Store) removeIfUnchanged(ctx context.Context, spec Spec) (Outcome, error) {
	probe := flock.New(s.stateFile(spec) + lockSuffix)
	unused, err := probe.TryLock()
	_ = probe.Close() // nobody can open the worktree while the repository is locked
	if err != nil {
		return Kept, err
	}
	if !unused {
		return InUse, nil
	}
	st := s.readState(spec)
	removed, err := s.remove(ctx, st)
	if removed {
		s.forget(spec)
		return Removed, nil
	}
	if ctx.Err() == nil {
		st.Kept = true
		_ = s.writeState(st) // without the mark it is only looked at again
	}
	return Kept, err
}

// remove removes the worktree and its branch if neither has changed.
func (s Store) remove(ctx context.Context, st state) (removed bool, err error) {
	tip := s.tip(ctx, st.Spec)
	switch {
	case tip != "" && tip != st.Base:
		return false, nil
	case st.Unfinished || !exists(st.Root):
		err = s.discardFolder(ctx, st.Spec)
	default:
		unchanged, err := s.isUnchanged(ctx, st)
		if err != nil || !unchanged {
			return false, err
		}
		if err := s.removeFolder(ctx, st.Spec); err != nil {
			return false, err
		}
	}
	if err == nil && tip != "" {
		// Git refuses if the branch is checked out, as it is in a worktree that the user has moved.
		_, err = s.Git.Command(ctx, st.Repo, "branch", "--delete", "--force", st.Branch)
	}
	return err == nil, cmp.Or(err, ctx.Err())
}

// isUnchanged reports whether the worktree is on its branch at its first commit, with no changed or untracked file.
func (s Store) isUnchanged(ctx context.Context, st state) (bool, error) {
	// A command may have pointed the worktree's .git at another repository.
	if checkout.InMain(st.Root) == st.Root {
		return false, nil
	}
	head, err := s.Git.Command(ctx, st.Root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil || head != st.Base+"\nrefs/heads/"+st.Branch {
		return false, err
	}
	dirty, err := s.isDirty(ctx, st.Root)
	return !dirty, err
}

// removeFolder has git remove the worktree. Git looks for changes once more, and refuses one with a submodule in it.
func (s Store) removeFolder(ctx context.Context, spec Spec) error {
	options, err := s.Git.WithoutPrograms(ctx, spec.Root) // git looks with the worktree's own settings
	if err != nil {
		return err
	}
	_, err = s.Git.Command(ctx, spec.Repo, append(options, "worktree", "remove", spec.Root)...)
	return err
}

// discardFolder clears away a worktree that is unfinished or whose folder is gone.
func (s Store) discardFolder(ctx context.Context, spec Spec) error {
	if err := os.RemoveAll(spec.Root); err != nil {
		return err
	}
	// This fails if git does not list it. The second --force is for the lock that an interrupted git leaves.
	_, _ = s.Git.Command(ctx, spec.Repo, "worktree", "remove", "--force", "--force", spec.Root)
	return nil
}
