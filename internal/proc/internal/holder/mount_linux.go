package holder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/sandbox/layout"
)

// mountLayout gives the calling thread a mount namespace in which all is read-only, but for what l says.
func mountLayout(l layout.Layout, links []layout.Link) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	// A disk that is mounted outside later on would otherwise appear here, writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	l = append(kernelEntries(), l...)
	// All is cloned before anything is changed, so each clone shows what is really there.
	mounts := make([]mount, 0, len(l))
	defer func() {
		for _, m := range mounts {
			_ = unix.Close(m.tree)
		}
	}()
	for _, e := range l {
		m, err := prepareMount(e, len(l.Below(e.Path)) > 0 || holdsLink(e.Path, links))
		if errors.Is(err, unix.ENOENT) { // it was removed a moment ago
			continue
		}
		if err != nil {
			return fmt.Errorf("preparing %s: %w", e.Path, err)
		}
		mounts = append(mounts, m)
	}
	for _, dir := range l.Pinned() {
		if err := pin(dir); err != nil {
			return fmt.Errorf("pinning %s: %w", dir, err)
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making the files read-only: %w", err)
	}
	for _, m := range mounts {
		if err := m.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Path, err)
		}
	}
	for _, link := range links {
		_ = makeLink(link) // an earlier program may have left it; if it is missing, the program says so
	}
	for _, m := range mounts {
		if err := m.seal(); err != nil {
			return fmt.Errorf("sealing %s: %w", m.Path, err)
		}
	}
	return nil
}

// kernelEntries opens the sandbox's own /proc and /dev/shm. Root can write to parts of /proc without any capability.
func kernelEntries() layout.Layout {
	return layout.Layout{
		{Path: "/dev/shm", Access: layout.Write},
		{Path: "/proc", Access: layout.Write},
		{Path: "/proc/bus", Access: layout.Read},
		{Path: "/proc/irq", Access: layout.Read},
		{Path: "/proc/sys", Access: layout.Read},
		{Path: "/proc/sysrq-trigger", Access: layout.Read},
	}
}

// mount is an entry, and the detached tree that will be shown at its path.
type mount struct {
	layout.Entry
	tree   int
	folder bool
}

// prepareMount makes the tree for an entry. holdsOthers says that further entries lie below it.
func prepareMount(e layout.Entry, holdsOthers bool) (mount, error) {
	source := cmp.Or(e.Source, e.Path)
	info, err := os.Lstat(source)
	if err != nil {
		return mount{}, err
	}
	m := mount{Entry: e, folder: info.IsDir()}
	switch {
	case e.Access >= layout.Read:
		m.tree, err = cloneTree(source)
	case m.folder && (holdsOthers || e.Access == layout.Blank):
		m.tree, err = emptyFolder("755")
	case m.folder:
		m.tree, err = emptyFolder("0")
	case e.Access == layout.Blank:
		m.tree, err = cloneTree(blankFile)
	default:
		m.tree, err = cloneTree(hiddenFile)
	}
	return m, err
}

// attach mounts the tree. Its path is missing if it lies in a hidden or a replaced folder, and is then made there.
func (m mount) attach() error {
	if m.Access == layout.Read {
		if err := setReadOnly(m.tree, unix.AT_RECURSIVE); err != nil {
			return err
		}
	}
	err := attach(m.tree, m.Path)
	if !errors.Is(err, unix.ENOENT) {
		return err
	}
	if err := makePath(m.Path, m.folder); err != nil {
		return err
	}
	return attach(m.tree, m.Path)
}

// seal makes what stands in for a hidden path read-only, now that the mounts below it have their places.
func (m mount) seal() error {
	if m.Access >= layout.Read {
		return nil
	}
	return setReadOnly(m.tree, 0)
}

// pin keeps a folder from being renamed or removed, by making it a mount point. The writable tree then covers that mount,
// so files can still be renamed into the folder and out of it.
func pin(dir string) error {
	tree, err := cloneTree(dir)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, dir)
}

// openPath refuses links, since a confined program may have swapped one in since the layout was made.
func openPath(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// makePath makes an empty file or folder, and the folders above it. It follows no link.
func makePath(path string, folder bool) error {
	parent, err := makeParent(path)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	if folder {
		return unix.Mkdirat(parent, filepath.Base(path), 0o755)
	}
	return unix.Mknodat(parent, filepath.Base(path), unix.S_IFREG|0o644, 0)
}

// makeParent opens the folder of path, which it makes if need be.
func makeParent(path string) (int, error) {
	parent, err := openPath(filepath.Dir(path))
	if !errors.Is(err, unix.ENOENT) {
		return parent, err
	}
	if err := makePath(filepath.Dir(path), true); err != nil {
		return -1, err
	}
	return openPath(filepath.Dir(path))
}

func makeLink(link layout.Link) error {
	parent, err := makeParent(link.Path)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return unix.Symlinkat(link.Target, parent, filepath.Base(link.Path))
}

func holdsLink(dir string, links []layout.Link) bool {
	return slices.ContainsFunc(links, func(link layout.Link) bool { return layout.Inside(dir, link.Path) })
}

func cloneTree(path string) (int, error) {
	fd, err := openPath(path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	return unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
}

func emptyFolder(mode string) (int, error) {
	fs, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fs)
	if err := unix.FsconfigSetString(fs, "mode", mode); err != nil {
		return -1, err
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return -1, err
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

func attach(tree int, path string) error {
	target, err := openPath(path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func setReadOnly(tree int, flags uint) error {
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
