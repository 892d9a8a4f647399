package holder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/sandbox/layout"
)

// The versions of Landlock's ABI that brought what we use.
const (
	abiRefer = 2
	// ABINetwork restricts TCP. It is the least that can confine a program without namespaces.
	ABINetwork = 4
	// ABIScope keeps signals and abstract sockets inside.
	ABIScope = 6
	// ABIUnix restricts Unix sockets by their paths.
	ABIUnix = 9
)

const (
	readFile  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeFile = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	readAll   = readFile | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// writeAll is every right of ABINetwork, and that of ABIUnix.
	writeAll = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1 | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX

	ruleNetPort = 2 // LANDLOCK_RULE_NET_PORT
)

// LandlockABI returns the version that the kernel has, or 0.
func LandlockABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// restrictScope lets the thread and its descendants signal only each other.
func restrictScope() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return enterDomain(unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
}

// enterDomain puts the thread in a domain, from which no process outside can be traced. It forbids no file. Moving a file to
// another folder must be allowed outright, since Landlock forbids that in every domain that is silent about it.
func enterDomain(scoped uint64) error {
	return restrict(unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER, Scoped: scoped}, func(r ruleset) error {
		return r.allowPath("/", unix.LANDLOCK_ACCESS_FS_REFER)
	})
}

// restrictAccess confines the thread to a layout, and to connecting to those ports.
func restrictAccess(abi int, l layout.Layout, ports []int) error {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: writeAll, Handled_access_net: unix.LANDLOCK_ACCESS_NET_CONNECT_TCP}
	if abi < ABIUnix {
		handled.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	l = append(deviceEntries(), l...)
	return restrict(handled, func(r ruleset) error {
		errs := []error{r.allowReading("/", l)}
		for _, e := range l {
			switch e.Access {
			case layout.Write:
				errs = append(errs, r.allowPath(e.Path, writeAll))
			case layout.Read:
				errs = append(errs, r.allowReading(e.Path, l))
			}
		}
		for _, port := range ports {
			errs = append(errs, r.allowPort(port))
		}
		return errors.Join(errs...)
	})
}

// deviceEntries hides the disks and the user's terminals.
func deviceEntries() layout.Layout {
	l := layout.Layout{{Path: "/dev", Access: layout.Hidden}}
	for name := range strings.FieldsSeq("null zero full random urandom tty shm") {
		l = append(l, layout.Entry{Path: "/dev/" + name, Access: layout.Write})
	}
	return l
}

// ruleset is a set of Landlock rules while it is being filled.
type ruleset struct {
	fd      uintptr
	handled uint64
}

func restrict(handled unix.LandlockRulesetAttr, fill func(ruleset) error) error {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	if err := fill(ruleset{fd, handled.Handled_access_fs}); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allowReading lets path be read, but for what l hides below it. Landlock has no rule that denies, so a folder that holds
// something hidden is allowed one name at a time. The right to list it reaches all that is below, so it is withheld where a
// folder must look blank.
func (r ruleset) allowReading(path string, l layout.Layout) error {
	hidden := slices.DeleteFunc(l.Below(path), func(e layout.Entry) bool { return e.Access >= layout.Read })
	if len(hidden) == 0 {
		return r.allowPath(path, readAll)
	}
	var errs []error
	if !slices.ContainsFunc(hidden, isBlankFolder) {
		errs = append(errs, r.allowPath(path, unix.LANDLOCK_ACCESS_FS_READ_DIR))
	}
	children, _ := os.ReadDir(path) // what cannot be listed stays shut
	for _, child := range children {
		below := filepath.Join(path, child.Name())
		if hidden.At(below).Access == layout.Read {
			errs = append(errs, r.allowReading(below, hidden))
		}
	}
	return errors.Join(errs...)
}

func isBlankFolder(e layout.Entry) bool {
	info, err := os.Lstat(e.Path)
	return e.Access == layout.Blank && err == nil && info.IsDir()
}

// allowPath passes over a link, and a path that is gone or shut to the user.
func (r ruleset) allowPath(path string, rights uint64) error {
	fd, err := openPath(path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES) {
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= readFile | writeFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}

func (r ruleset) allowPort(port int) error {
	rule := struct{ access, port uint64 }{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(port)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, ruleNetPort, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
