package engine

import (
	"context"
	"slices"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/git"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/secret"
	"bulkhead/engine/internal/store"
	"bulkhead/engine/internal/worktree"
)

// Worktree is the git worktree that a session was created with. It exists while the session is open, and after that only
// if it has changes.
type Worktree struct {
	// Cwd is the folder that the session works in: the worktree's copy of its own Cwd.
	Cwd    string `json:"cwd"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
}

func worktreeInfo(spec worktree.Spec) *Worktree {
	if spec == (worktree.Spec{}) {
		return nil
	}
	return &Worktree{Cwd: spec.Dir(), Path: spec.Root, Branch: spec.Branch}
}

// workplace is the worktree that a session works in. It is zero for one that works in its own Cwd.
type workplace struct {
	spec      worktree.Spec
	checkouts permission.Checkouts
	// own is nil if the worktree is the parent's.
	own *worktree.Tree
	// closing is what became of own, in words. It is set when the session has closed.
	closing string
}

// dir returns the folder that a session with that Cwd works in.
func (w *workplace) dir(cwd string) string {
	if w.checkouts == nil {
		return cwd
	}
	return w.spec.Dir()
}

// storedWorktree returns the worktree of a stored session that is opened in cwd. It has none once moved to another folder.
func storedWorktree(row store.Session, cwd string) worktree.Spec {
	spec := record.StoredWorktree(row)
	if spec.Root == "" || !sameFolder(spec.Cwd(), cwd) {
		return worktree.Spec{}
	}
	return spec
}

// originalCwd returns the Cwd of a stored session if cwd is the folder of its worktree, and otherwise cwd.
func originalCwd(row store.Session, cwd string) string {
	if spec := record.StoredWorktree(row); spec.Root != "" && fspath.ResolveOrClean(cwd) == spec.Dir() {
		return spec.Cwd()
	}
	return cwd
}

// nameWorktree returns the worktree for a new session, or none if the options ask for none.
func (e *Engine) nameWorktree(o CreateOptions) (worktree.Spec, error) {
	if !o.Worktree {
		return worktree.Spec{}, nil
	}
	spec, err := worktree.Name(e.paths.Data, o.Cwd)
	if err != nil {
		return spec, errs.New(ErrInvalid, "cannot make a worktree: %v", err)
	}
	return spec, nil
}

func (e *Engine) worktrees(cwd string) worktree.Store {
	env := secret.Withhold(e.env, e.settings.Load(cwd), nil)
	return worktree.Store{DataDir: e.paths.Data, Git: git.Runner{Keeper: e.keeper, Env: env}}
}

// openWorkplace opens the session's worktree, if it has one. A session with its parent's Cwd works in the parent's
// worktree, or starts its own from that.
func (e *Engine) openWorkplace(ctx context.Context, row store.Session, parent *Session, cwd string) (workplace, error) {
	var inherited workplace
	if parent != nil && parent.place.checkouts != nil && sameFolder(parent.project.Dir, cwd) {
		inherited = workplace{spec: parent.place.spec, checkouts: parent.place.checkouts}
	}
	spec := storedWorktree(row, cwd)
	if spec.Root == "" || spec == inherited.spec {
		return inherited, nil
	}
	sources := inherited.checkouts
	if sources == nil {
		sources = permission.Checkouts{spec.Repo}
	}
	tree, err := e.worktrees(cwd).Open(ctx, spec, sources[0])
	if ctx.Err() == nil && err != nil {
		err = errs.New(ErrInvalid, "cannot make a worktree: %v", err)
	}
	return workplace{spec: spec, checkouts: slices.Concat(permission.Checkouts{spec.Root}, sources), own: tree}, err
}

// announce tells the client that has just attached where the session works.
func (w *workplace) announce(notices *notifier) {
	if w.own != nil {
		notices.send(LevelInfo, "%s", w.own.Opening())
	}
}

// close removes the session's own worktree if nothing has changed in it. All that ran in it must have ended.
func (w *workplace) close() {
	if w.own != nil {
		w.closing = w.spec.Closing(w.own.Close())
	}
}

// report tells a task's caller what became of the subagent's worktree. It returns "" if there was none.
func (w *workplace) report() string {
	if w.own == nil {
		return ""
	}
	return strings.TrimSpace(w.closing + " " + w.own.Missing())
}

// inTaskWorktree reports whether path lies in the worktree of a subagent, which is no part of the user's turn.
func (v *invocation) inTaskWorktree(path string) bool {
	root := v.s.place.spec.Root
	return root != v.s.main.place.spec.Root && fspath.Inside(root, path)
}
