package view

import (
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/worktree"
)

// Policy returns the rules in force, with those of every session above as a ceiling. It judges as if the user had also
// given the extra grants.
func (v *View) Policy(extra ...permission.Grant) *permission.Policy {
	readable := []string{v.Outputs}
	if v.Confined != nil {
		readable = append(readable, v.Confined()...)
	}
	for _, skill := range v.Library.Skills {
		readable = append(readable, skill.Dir)
	}
	for _, id := range v.main().Choices.ForkedFrom {
		readable = append(readable, v.OutputsOf(id))
	}
	return v.policy(readable, extra, v.Checkouts)
}

// UsesSaved reports whether the answers saved for the project count. They do not while rules cannot be read, since those may
// deny what an answer allows.
func (v *View) UsesSaved() bool {
	return v.main().Saved.Problem == "" && !v.Settings.RulesLost
}

// policy judges the calls of a session, this one or one below it, that works in the first of checkouts. If this session's
// folder has a copy there, the copy takes its place.
func (v *View) policy(readable []string, extra []permission.Grant, checkouts permission.Checkouts) *permission.Policy {
	if !checkouts.Holds(v.Dir) {
		checkouts = v.Checkouts
	}
	dir := checkouts.InFirst(v.Dir)
	agent := v.Choices.Agent
	p := &permission.Policy{
		Dir: dir, Home: v.Paths.Home, Folders: append([]string{dir}, v.Choices.AdditionalDirs...), Readable: readable, Getenv: v.Env.Get,
		Checkouts: checkouts, Worktrees: worktree.Folder(v.Paths.Data),
		Protected: append([]string{v.Paths.Data}, v.Settings.Files...),
		Mode:      v.Mode(),
		Rules:     append(v.Settings.RulesAfter(agent.Permissions), v.Choices.Config.Permissions...),
		Grants:    slices.Concat(v.main().Choices.Grants, extra),
	}
	if v.UsesSaved() {
		p.Grants = append(p.Grants, v.main().Saved.Grants...)
	}
	if v.Settings.RulesLost && p.Mode != permission.Plan {
		p.Mode = permission.Default // the rules that cannot be read may deny what a looser mode would let through
	}
	switch v.Kind {
	case Subagent:
		p.Parent = v.Parent.policy(readable, extra, checkouts)
	case Child:
		p.Parent = v.Parent.policy(readable, nil, checkouts) // an answer given in a child grants nothing in its parent
	}
	if agent.ReadOnly {
		p.Parent = &permission.Policy{Mode: permission.Plan, OnlyRefuses: true, Dir: p.Dir, Home: p.Home, Folders: p.Folders, Parent: p.Parent}
	}
	return p
}
