package holder

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Two files in the sandbox's own /dev, which are mounted over the files that a layout hides.
const (
	hiddenFile = "/dev/.hidden"
	blankFile  = "/dev/.blank"
)

// furnish gives new namespaces what all programs in them share: /proc, /dev, a loopback and the overlays.
func furnish(overlays []Overlay) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("mounting in a user namespace: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := makeDevices(); err != nil {
		return fmt.Errorf("making /dev: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("starting the loopback: %w", err)
	}
	// Where these fail, a program cannot have a port below 1024, or starts with an empty cache.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	for _, o := range overlays {
		_ = mountOverlay(o)
	}
	return nil
}

// makeDevices replaces /dev with one that has no disk and none of the user's terminals.
func makeDevices() error {
	devices := map[string]int{}
	for name := range strings.FieldsSeq("null zero full random urandom tty") {
		fd, err := cloneTree("/dev/" + name)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		devices["/dev/"+name] = fd
	}
	if err := unix.Mount("tmpfs", "/dev", "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	errs := []error{
		os.Mkdir("/dev/pts", 0o755),
		unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620"),
		os.Mkdir("/dev/shm", 0o755),
		unix.Mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
		os.Symlink("pts/ptmx", "/dev/ptmx"),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("/proc/self/fd/0", "/dev/stdin"),
		os.Symlink("/proc/self/fd/1", "/dev/stdout"),
		os.Symlink("/proc/self/fd/2", "/dev/stderr"),
		os.WriteFile(hiddenFile, nil, 0),
		os.WriteFile(blankFile, nil, 0o400),
	}
	for path, fd := range devices {
		errs = append(errs, os.WriteFile(path, nil, 0o600), attach(fd, path))
	}
	return errors.Join(errs...)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// mountOverlay names the folders by descriptor, since the options have no way to quote a path. The mount is volatile, or
// its end would wait for the whole disk to be synced.
func mountOverlay(o Overlay) error {
	var files []int
	defer func() { closeAll(files) }()
	for _, path := range []string{o.Path, o.Lower, o.Upper, o.Work} {
		fd, err := openPath(path)
		if err != nil {
			return err
		}
		files = append(files, fd)
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr,volatile", fdPath(files[1]), fdPath(files[2]), fdPath(files[3]))
	return unix.Mount("overlay", fdPath(files[0]), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

func fdPath(fd int) string { return fmt.Sprintf("/proc/self/fd/%d", fd) }
