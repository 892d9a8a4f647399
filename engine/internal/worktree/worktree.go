// Package worktree gives a session a git worktree and a branch of its own.
//
// A [Spec] names a worktree for good, and is stored with its session. [Store.Open] makes the worktree if it is not there,
// so a session whose worktree was removed gets a new one at the same path. [Tree.Close] removes it with its branch, but
// only if nothing has changed in it and no other session of any process has it open. Nothing else removes work.
//
// Each open Tree holds a shared file lock, which a crash releases. What a crash leaves unchanged is removed when the
// repository's next worktree is opened. Git runs with none of the repository's hooks and filters.
package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/checkout"
)

// Spec names a worktree. Its paths have their links resolved. Its JSON is stored.
type Spec struct {
	// Repo is the top of the checkout that the session was opened in, and Sub the way from there to the session's folder.
	Repo string `json:"repo"`
	Sub  string `json:"sub,omitempty"`
	// Root is the top of the worktree.
	Root   string `json:"root"`
	Branch string `json:"branch"`
}

// Cwd returns the folder that the session was opened in.
func (s Spec) Cwd() string { return filepath.Join(s.Repo, s.Sub) }

// Dir returns the worktree's copy of Cwd, in which the session works.
func (s Spec) Dir() string { return filepath.Join(s.Root, s.Sub) }

// Store keeps worktrees in bulkhead's data folder.
type Store struct {
	DataDir string
	Git     git.Runner
}

// Folder returns the folder in dataDir that has the worktrees, and nothing else.
func Folder(dataDir string) string { return filepath.Join(dataDir, "worktrees") }

// Name returns a new Spec for a session that is opened in cwd. It makes nothing.
func Name(dataDir, cwd string) (Spec, error) {
	resolved := fspath.ResolveOrClean(cwd)
	repo := checkout.Root(resolved)
	if repo == "" {
		return Spec{}, fmt.Errorf("%s is not in a git repository: run `git init` and make a commit there, or go without a worktree", cwd)
	}
	sub, _ := fspath.Below(repo, resolved)
	id := strings.ToLower(rand.Text()[:8])
	root := filepath.Join(fspath.ResolveOrClean(Folder(dataDir)), filepath.Base(repo)+"-"+id)
	return Spec{Repo: repo, Sub: sub, Root: root, Branch: "bulkhead-" + id}, nil
}

// Tree is an open worktree.
type Tree struct {
	Spec
	// LeftBehind is the checkout that it was just made from, if that has uncommitted changes.
	LeftBehind string

	store Store
	inUse *flock.Flock
}

// Open returns the worktree, and first makes it from the HEAD of the checkout source if it is not there.
func (s Store) Open(ctx context.Context, spec Spec, source string) (*Tree, error) {
	unlock, err := s.lockRepository(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer unlock()
	t := &Tree{Spec: spec, store: s, inUse: flock.New(s.stateFile(spec) + lockSuffix)}
	if err := t.inUse.RLock(); err != nil {
		return nil, err
	}
	s.removeAbandoned(ctx, spec)
	if err := t.ensure(ctx, source); err != nil {
		_ = t.inUse.Close()
		_, _ = s.removeIfUnchanged(context.WithoutCancel(ctx), spec) // what is left goes with the next worktree
		return nil, err
	}
	return t, nil
}

func (t *Tree) ensure(ctx context.Context, source string) error {
	st := t.store.readState(t.Spec)
	if st.Unfinished || !exists(t.Root) {
		return t.create(ctx, source, st)
	}
	st.Kept = false
	if err := t.store.writeState(st); err != nil {
		return err
	}
	return os.MkdirAll(t.Dir(), 0o777)
}

// create makes the worktree. If its branch is still there, it goes on from that.
func (t *Tree) create(ctx context.Context, source string, before state) error {
	s := t.store
	head, err := s.head(ctx, source)
	if err != nil {
		return err
	}
	if err := s.discardFolder(ctx, t.Spec); err != nil {
		return err
	}
	st := state{Spec: t.Spec, Base: head, Unfinished: true}
	add := []string{"worktree", "add", "--quiet", "--no-checkout", "-b", t.Branch, t.Root, head}
	hasBranch := s.tip(ctx, t.Spec) != ""
	if hasBranch {
		st.Base = cmp.Or(before.Base, head)
		add = []string{"worktree", "add", "--quiet", "--no-checkout", t.Root, t.Branch}
	}
	if err := s.writeState(st); err != nil {
		return err
	}
	if _, err := s.Git.Command(ctx, t.Repo, add...); err != nil {
		return err
	}
	// The files are checked out by a command of their own, since settings can name filters for this worktree alone.
	if _, err := s.Git.Command(ctx, t.Root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	if err := os.MkdirAll(t.Dir(), 0o777); err != nil { // git may track nothing in it
		return err
	}
	if dirty, _ := s.isDirty(ctx, source); dirty && !hasBranch {
		t.LeftBehind = source
	}
	st.Unfinished = false
	return s.writeState(st)
}

// head returns the commit that a checkout is on.
func (s Store) head(ctx context.Context, root string) (string, error) {
	commit, err := s.Git.Command(ctx, root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
	if err == nil && commit == "" {
		err = errors.New(root + " has no commit to start from: make one, or go without a worktree")
	}
	return commit, err
}

// tip returns the commit of the worktree's branch, or "" if there is none.
func (s Store) tip(ctx context.Context, spec Spec) string {
	commit, _ := s.Git.Command(ctx, spec.Repo, "rev-parse", "--quiet", "--verify", "refs/heads/"+spec.Branch)
	return commit
}

func (s Store) isDirty(ctx context.Context, root string) (dirty bool, err error) {
	err = s.Git.Status(ctx, root, root, func(git.Change) { dirty = true })
	return dirty, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}
