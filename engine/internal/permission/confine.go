package permission

import (
	"slices"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// unconfinedAction is the action of a command that asks to run outside the compartment.
const unconfinedAction = "unconfined"

// Confinement says how a compartment holds a command.
type Confinement int

// The kinds of confinement.
const (
	Unconfined Confinement = iota
	// Reading lets a command write only temporary files and caches.
	Reading
	// Writing also lets it write in the session's folders.
	Writing
)

// Wall is what a compartment will really enforce around a command. The policy need not ask about that.
type Wall struct {
	Confinement Confinement
	// Guards says that guarded files cannot be changed even inside a writable folder.
	Guards bool
}

// Confinement returns how the mode wants every command confined.
func (p *Policy) Confinement() Confinement {
	wanted := Unconfined
	for ; p != nil; p = p.Parent {
		switch p.Mode {
		case Plan:
			return Reading
		case Sandbox:
			wanted = Writing
		}
	}
	return wanted
}

// Behind returns the needs that a command has when it runs behind w.
func Behind(w Wall, needs []Need) []Need {
	needs = slices.Clone(needs)
	for i := range needs {
		needs[i].wall = w
	}
	return needs
}

// Outside returns the needs of a command that asks to leave its compartment. What allows the command inside does not allow
// that, so each part needs the action "unconfined". What denies it still does.
func Outside(needs []Need) []Need {
	var all []Need
	for _, n := range needs {
		if n.Class == Command {
			escape := n
			escape.Action = unconfinedAction
			all = append(all, escape)
			n.Incidental = true
		}
		all = append(all, n)
	}
	return all
}

// WithoutWall returns the needs of a command that runs outside because it cannot be confined. It is judged as in the default
// mode, but a rule that denies or asks about leaving the compartment holds.
func WithoutWall(needs []Need) []Need {
	all := slices.Clone(needs)
	for _, n := range needs {
		if n.Class == Command {
			n.Action = unconfinedAction
			n.Incidental = true
			all = append(all, n)
		}
	}
	return all
}

// Opening returns the need to have a resolved path opened for a confined command. class is Read or Edit.
func Opening(class Class, path string) Need {
	n := fileNeed(class, path)
	n.opening = true
	return n
}

// AsFolder returns an opening of which IsFolder is true.
func (n Need) AsFolder() Need {
	n.folder = true
	return n
}

// IsFolder reports whether an opening whose path does not exist yet is for a folder.
func (n Need) IsFolder() bool { return n.folder }

// IsOpening reports whether n is the need to have a path opened.
func (n Need) IsOpening() bool { return n.opening }

// runsConfined reports whether the mode lets n through because a compartment holds it. r is the matching rule, or nil.
func (p *Policy) runsConfined(n Need, r *rule.Rule) bool {
	switch {
	case n.wall.Confinement == Unconfined:
		return false
	case p.Mode == Sandbox:
		return true
	}
	return p.Mode == Plan && n.wall.Confinement == Reading && r == nil
}

// wallEnforces reports whether a wall applies the rules to a file. A pattern for any folder is looked for only in the session's.
func (p *Policy) wallEnforces(w Wall, file Need) bool {
	if w.Confinement == Unconfined {
		return false
	}
	// Outside the folders nothing can be written anyway.
	if file.Class == Edit || fspath.AnyInside(p.paths().folders, file.Resource) {
		return true
	}
	for i, r := range p.Rules {
		rooted := func(pattern pathPattern) bool { return pattern.root != "" && pattern.matches(file.Resource) }
		if r.Effect != rule.Allow && appliesTo(r, file) && slices.ContainsFunc(p.paths().patterns[i], rooted) {
			return true
		}
	}
	return false
}

// takesOwnRule reports whether only a rule that names n's action allows it, and no wildcard. Those are leaving the compartment,
// and a connection of a command that is to change nothing, since it could change something at the other end.
func (n Need) takesOwnRule() bool {
	return n.Action == unconfinedAction || n.Class == Connect && n.wall.Confinement == Reading
}

// holds reports whether the wall keeps a command from a guarded file, so that there is nothing to ask.
func (w Wall) holds(g guard) bool {
	switch {
	case w.Confinement == Unconfined:
		return false
	case g.control:
		return w.Guards || w.Confinement == Reading
	}
	return g.stored
}
