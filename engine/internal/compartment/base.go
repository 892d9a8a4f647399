package compartment

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/proc/sandbox"
	"bulkhead/internal/proc/sandbox/layout"
	"bulkhead/internal/proc/sandbox/sockets"
)

// draft is a layout while it is being put together. Of two entries for one path, the later counts.
type draft struct {
	host   *Host
	tier   sandbox.Tier
	policy *permission.Policy
	// readOnly says that no rule makes a path writable.
	readOnly bool

	entries []layout.Entry
	// guarded are the paths that must not change, whether or not they exist.
	guarded []string
	// restriction is what the rules restrict by pattern, and found the paths that match so far.
	restriction permission.Restriction
	found       []string
	// others are the other worktrees of the writable repositories.
	others []repository
	// made are the repositories that confined commands have made, and so may also remove.
	made []string
	// repositories are the work trees that the folders lie in, and mainCheckouts those that they are linked to.
	repositories, mainCheckouts []string
}

// set adds an entry for what a path leads to, if that exists.
func (d *draft) set(path string, access layout.Access) {
	if exists(path) {
		d.add(layout.Entry{Path: fspath.ResolveOrClean(path), Access: access})
	}
}

func (d *draft) add(e layout.Entry) {
	if exists(e.Path) {
		d.entries = append(d.entries, e)
	}
}

func (d *draft) layout() layout.Layout { return layout.New(d.entries...) }

// addTemp gives the program a temporary folder, and where the tier can, shows it in place of the system's. Those hold other
// programs' files and sockets.
func (d *draft) addTemp(temp string) {
	d.set(temp, layout.Write)
	if !d.tier.HasMounts() {
		return
	}
	for _, shared := range []string{"/tmp", "/var/tmp"} {
		d.add(layout.Entry{Path: fspath.ResolveOrClean(shared), Access: layout.Write, Source: temp})
	}
	d.set("/run/user", layout.Blank)
}

// reveal lets paths be read where they lie below something concealed. It never takes access away, nor reveals a path that
// is concealed by name.
func (d *draft) reveal(paths ...string) {
	l := d.layout()
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		resolved := fspath.ResolveOrClean(path)
		if e := l.At(resolved); concealed(e) && e.Path != resolved {
			d.set(resolved, layout.Read)
			l = d.layout()
		}
	}
}

// links returns the symbolic links on the way to paths that l conceals, although it shows where they lead.
func links(l layout.Layout, paths []string) (found []layout.Link) {
	for _, path := range paths {
		var followed []string
		resolved, err := fspath.Trace(path, func(link string) { followed = append(followed, link) })
		if err != nil || concealed(l.At(resolved)) {
			continue
		}
		for _, link := range followed {
			if target, err := os.Readlink(link); err == nil && concealed(l.At(link)) {
				found = append(found, layout.Link{Path: link, Target: target})
			}
		}
	}
	return found
}

// programFolders returns the absolute folders of a PATH.
func programFolders(path string) []string {
	return slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// concealed reports whether what is really at an entry's path cannot be seen.
func concealed(e layout.Entry) bool { return e.Access < layout.Read || e.Source != "" }

// addFolders opens the session's folders, and their repositories so that commits work.
func (d *draft) addFolders() {
	for _, folder := range d.policy.Folders {
		folder = fspath.ResolveOrClean(folder)
		access := layout.Read
		if !d.readOnly && d.policy.MayWriteIn(folder) {
			access = layout.Write
		}
		repository := findRepository(folder, d.host.home())
		d.repositories = append(d.repositories, repository.root)
		if filepath.Base(repository.common) == ".git" {
			d.mainCheckouts = append(d.mainCheckouts, filepath.Dir(repository.common))
		}
		d.set(folder, access)
		for _, dir := range repository.dirs() {
			d.set(dir, access)
		}
		if access == layout.Write {
			d.guarded = append(d.guarded, repository.controlFiles(folder)...)
			d.others = append(d.others, repository.otherWorktrees()...)
			for _, inner := range innerRepositories(folder) {
				if !slices.Contains(d.made, inner) {
					d.guarded = append(d.guarded, repositoryAt(inner).ownControlFiles()...)
				}
			}
			for _, name := range permission.ControlNames() {
				d.guarded = append(d.guarded, filepath.Join(folder, name))
			}
		}
	}
}

// guardControlFiles makes what decides about later programs read-only, wherever it could be written.
func (d *draft) guardControlFiles(l layout.Layout) {
	for _, other := range d.others {
		if l.At(other.root).Access == layout.Write && l.At(other.root).Source == "" {
			d.guarded = append(d.guarded, other.worktreeControlFiles()...)
		} else { // another thread's
			d.add(layout.Entry{Path: other.own, Access: layout.Read, Optional: true})
		}
	}
	for _, path := range d.guarded {
		if !exists(path) {
			continue
		}
		resolved := fspath.ResolveOrClean(path)
		if above := l.At(resolved); above.Access == layout.Write && above.Source == "" && !slices.Contains(d.policy.Folders, resolved) {
			d.add(layout.Entry{Path: resolved, Access: layout.Read, Optional: true})
		}
	}
}

// guardHome adds the files from which the user's shell and desktop start programs. They matter if the home folder is writable.
func (d *draft) guardHome() {
	for _, name := range slices.Concat(permission.ControlNames(), strings.Fields(".config .local/bin Library/LaunchAgents")) {
		d.guarded = append(d.guarded, filepath.Join(d.host.home(), name))
	}
}

// hideSecrets hides credentials and bulkhead's own files. A file of credentials looks empty, since package managers read
// theirs at every start and some give up at an error.
func (d *draft) hideSecrets() {
	for _, path := range d.policy.Credentials() {
		if !exists(path) {
			d.guarded = append(d.guarded, path)
		}
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			d.add(layout.Entry{Path: path, Access: layout.Hidden})
		} else if err == nil && !onlyNamesRegistries(path) {
			d.add(layout.Entry{Path: path, Access: layout.Blank})
		}
	}
	for _, path := range d.policy.OwnFiles() {
		d.add(layout.Entry{Path: path, Access: layout.Hidden})
		d.guarded = append(d.guarded, path)
	}
}

// hideSockets covers the host's Unix sockets that l shows, which a read-only mount does not shut. The other tiers refuse the
// connection itself.
func (d *draft) hideSockets(l layout.Layout) {
	if !d.tier.HasMounts() {
		return
	}
	// These may be bound in another network namespace, as when a container is given the host's.
	known := []string{
		"/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock", "/run/dbus/system_bus_socket",
		d.host.env.Get("SSH_AUTH_SOCK"), strings.TrimPrefix(d.host.env.Get("DOCKER_HOST"), "unix://"),
	}
	for _, path := range append(sockets.HostPaths(), known...) {
		info, err := os.Stat(path)
		if err != nil || info.Mode()&fs.ModeSocket == 0 {
			continue
		}
		if resolved := fspath.ResolveOrClean(path); !concealed(l.At(resolved)) {
			d.add(layout.Entry{Path: resolved, Access: layout.Hidden})
		}
	}
}
