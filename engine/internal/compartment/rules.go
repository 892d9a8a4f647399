package compartment

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/rule"
)

// maxRestricted is how many files and folders the rules may hide or protect. Each costs a mount at every command.
const maxRestricted = 2000

// finish lays the policy's rules over the base layout. opened are the paths that the user has opened for this one program.
func (d *draft) finish(search *searcher, opened []permission.Need) (layout.Layout, error) {
	if d.policy.Restricts(permission.Read, permission.AnyFileIn("/"), "") != rule.Allow {
		return nil, errors.New("a rule keeps every file from being read")
	}
	for _, folder := range d.policy.Folders {
		if !usableWithoutPrivileges(folder) {
			return nil, fmt.Errorf("%s belongs to another user, and root has no special rights in a sandbox. Run bulkhead as that user", folder)
		}
	}
	openings := append(d.policy.Openings(), opened...)
	slices.SortFunc(openings, func(a, b permission.Need) int { return cmp.Compare(a.Resource, b.Resource) })
	// Control files and sockets stay shut in a folder that a rule opens, unless it names them.
	base := slices.Clone(d.entries)
	d.open(openings)
	widened := d.layout()
	d.entries = base
	d.guardControlFiles(widened)
	d.hideSockets(widened)
	d.open(openings)
	if err := d.restrict(search, opened); err != nil {
		return nil, err
	}
	return d.layout(), nil
}

// open raises the access at each path. Entries below it stay, so opening the home folder does not open ~/.ssh.
func (d *draft) open(openings []permission.Need) {
	for _, n := range openings {
		wanted := accessFor(n.Class)
		if d.readOnly {
			wanted = layout.Read
		}
		now := d.layout().At(n.Resource)
		if now.Source != "" && now.Path == n.Resource && wanted == layout.Read {
			continue // a /tmp that can be written is worth more than one that can be read
		}
		if now.Access < wanted || now.Source != "" {
			d.add(layout.Entry{Path: n.Resource, Access: wanted})
		}
	}
}

func accessFor(class permission.Class) layout.Access {
	if class == permission.Edit {
		return layout.Write
	}
	return layout.Read
}

// restrict lowers the access wherever a rule or an answer denies or asks.
func (d *draft) restrict(search *searcher, opened []permission.Need) error {
	restriction := d.policy.Restriction()
	found, err := search.find(restriction)
	if err != nil {
		return err
	}
	if len(found) > maxRestricted {
		return fmt.Errorf("rules deny or ask about more than %d files here. Name their folders instead", maxRestricted)
	}
	d.restriction = restriction
	d.found = found
	l := d.layout()
	// An entry that changed nothing may matter now, as the exception below a folder that a rule restricts.
	for _, path := range slices.Concat(d.paths(), d.exceptions()) {
		if e := l.At(path); e.Source == "" && !d.host.isPrivate(path) {
			e.Path = path
			d.lower(e, "", opened)
		}
	}
	for _, named := range slices.Concat(restriction.Paths, found) {
		e := l.At(fspath.ResolveOrClean(named))
		e.Path = fspath.ResolveOrClean(named)
		if e.Source != "" {
			continue
		}
		if !exists(e.Path) && d.ceiling(e.Path, named, opened) < layout.Write {
			d.guarded = append(d.guarded, e.Path)
		}
		if d.ceiling(e.Path, named, opened) < e.Access {
			d.lower(e, named, opened)
		}
	}
	return nil
}

func (d *draft) paths() []string {
	paths := make([]string, len(d.entries))
	for i, e := range d.entries {
		paths[i] = e.Path
	}
	return paths
}

func (d *draft) exceptions() (paths []string) {
	for _, n := range d.policy.Openings() {
		paths = append(paths, n.Resource)
	}
	return paths
}

// lower adds e with no more access than the rules leave it.
func (d *draft) lower(e layout.Entry, named string, opened []permission.Need) {
	if ceiling := d.ceiling(e.Path, named, opened); ceiling < e.Access {
		e.Access = ceiling
		e.Optional = false
	}
	d.add(e)
}

// ceiling returns the most that the rules let a program do at a path. named is the link that led there, or "".
func (d *draft) ceiling(path, named string, opened []permission.Need) layout.Access {
	restricted := func(class permission.Class) bool {
		effect := d.restricts(class, path, named)
		// The answer about a folder covers what is in it if the question was due to a rule for that folder.
		answered := slices.ContainsFunc(opened, func(n permission.Need) bool {
			return n.Class >= class && layout.Inside(n.Resource, path) && d.restricts(class, n.Resource, "") == rule.Ask
		})
		return effect == rule.Deny || effect == rule.Ask && !answered
	}
	switch {
	case restricted(permission.Read):
		return layout.Hidden
	case restricted(permission.Edit):
		return layout.Read
	}
	return layout.Write
}

// restricts is Policy.Restricts, in which a rule for all that is in a folder counts for the folder.
func (d *draft) restricts(class permission.Class, path, named string) rule.Effect {
	effect := d.policy.Restricts(class, path, named)
	if info, err := os.Lstat(path); effect == rule.Allow && err == nil && info.IsDir() {
		return d.policy.Restricts(class, permission.AnyFileIn(path), "")
	}
	return effect
}

// isPrivate reports whether path is a temporary folder or a cache of ours, to which no rule applies.
func (h *Host) isPrivate(path string) bool {
	return layout.Inside(fspath.ResolveOrClean(h.tempRoot()), path) || layout.Inside(fspath.ResolveOrClean(h.cacheRoot()), path)
}
