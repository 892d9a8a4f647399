package holder

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/internal/keeper"
	"bulkhead/internal/proc/sandbox/sockets"
)

// Landlock allows ports, and only those that are known before a program starts. That would break every test which listens
// on a free port and connects to it. So seccomp shows the holder each connect. If it is for a port on the loopback where the
// sandbox itself listens, the holder connects a socket and puts it in place of the program's. Any other call goes on to
// Landlock, so a program gains nothing by changing the address after the holder has read it.

// connectTimeout is how many seconds the holder waits for a listener whose queue is full.
const connectTimeout = 2

// The kernel's struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id          uint64
		pid, _      uint32
		_, _        uint32
		_           uint64
		fd, address uint64
		_           [4]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
	replacement struct {
		id                              uint64
		flags, source, target, newFlags uint32
	}
)

func ioctl[T notification | response | replacement](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// connector answers the calls of connect that one program and its descendants make.
type connector struct {
	notifications int
	// own has the listeners that were found to be the sandbox's.
	own map[sockets.Listener]bool
}

// serve returns when the last of those processes has gone.
func (c *connector) serve() {
	defer unix.Close(c.notifications)
	for {
		waiting := []unix.PollFd{{Fd: int32(c.notifications), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if waiting[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notification
		if ioctl(c.notifications, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) == nil {
			answer := c.answer(n)
			_ = ioctl(c.notifications, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // the caller may have been killed
		}
	}
}

func (c *connector) answer(n notification) response {
	leaveToLandlock := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	target := readAddress(n)
	if address := target.Addr().Unmap(); !address.IsLoopback() && !address.IsUnspecified() {
		return leaveToLandlock
	}
	listening := false
	for _, listener := range sockets.HostListeners() {
		if listener.Address.Port() != target.Port() {
			continue
		}
		if !c.owns(listener) {
			return leaveToLandlock
		}
		listening = true
	}
	if !listening { // a program that waits for its server to start expects this
		return response{id: n.id, errno: -int32(unix.ECONNREFUSED)}
	}
	errno, _ := errors.AsType[unix.Errno](c.connect(n, target))
	return response{id: n.id, errno: -int32(errno)}
}

// readAddress returns the zero value unless the call is for an IPv4 or an IPv6 address.
func readAddress(n notification) netip.AddrPort {
	raw := make([]byte, unix.SizeofSockaddrInet6)
	local := []unix.Iovec{{Base: &raw[0]}}
	local[0].SetLen(len(raw))
	size, err := unix.ProcessVMReadv(int(n.pid), local, []unix.RemoteIovec{{Base: uintptr(n.address), Len: len(raw)}}, 0)
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case err == nil && family == unix.AF_INET && size >= 8:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case err == nil && family == unix.AF_INET6 && size >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port)
	}
	return netip.AddrPort{}
}

func (c *connector) owns(listener sockets.Listener) bool {
	if !c.own[listener] {
		c.own[listener] = slices.ContainsFunc(listener.Owners(), isDescendant)
	}
	return c.own[listener]
}

func isDescendant(owner sockets.Owner) bool {
	pid := owner.Pid
	for pid > 1 && pid != os.Getpid() {
		pid, _ = keeper.Inspect(pid)
	}
	return pid == os.Getpid()
}

// connect gives the program a connected socket under the number, and with the flags, of its own.
func (c *connector) connect(n notification, target netip.AddrPort) error {
	family := unix.AF_INET6
	var address unix.Sockaddr = &unix.SockaddrInet6{Addr: target.Addr().As16(), Port: int(target.Port())}
	if target.Addr().Is4() {
		family = unix.AF_INET
		address = &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// None of these can fail on a new socket.
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: connectTimeout})
	err = unix.Connect(fd, address)
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, address)
	}
	if errors.Is(err, unix.EINPROGRESS) {
		return unix.ETIMEDOUT
	}
	if err != nil {
		return err
	}
	flags := openFlags(n)
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{})
	_ = unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0)
	return ioctl(c.notifications, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &replacement{
		id: n.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(fd), target: uint32(n.fd), newFlags: flags & unix.O_CLOEXEC,
	})
}

func openFlags(n notification) uint32 {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", n.pid, uint32(n.fd)))
	_, rest, _ := strings.Cut(string(info), "flags:")
	octal, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	flags, _ := strconv.ParseUint(octal, 8, 32)
	return uint32(flags)
}
