package holder

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data. An argument is read by its lower half, which comes first on our machines.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
)

const (
	// x32Calls is where the numbers of x86-64's second ABI begin.
	x32Calls = 0x4000_0000
	// socketType masks the flags out of a socket's type.
	socketType = 0xf
	whole      = ^uint32(0)
)

// callRule decides a system call whose arguments meet all conditions. An errno of 0 lets it through. The first match wins.
type callRule struct {
	number uint32
	errno  unix.Errno
	when   []condition
}

// condition holds if an argument, masked, equals value.
type condition struct{ argument, mask, value uint32 }

// callRules closes the ways out that neither namespaces nor Landlock see.
func callRules(setup Setup) []callRule {
	rules := []callRule{
		// io_uring makes sockets without a system call, and the kernel's keyrings hold credentials.
		{number: unix.SYS_IO_URING_SETUP, errno: unix.ENOSYS},
		{number: unix.SYS_KEYCTL, errno: unix.ENOSYS},
		{number: unix.SYS_ADD_KEY, errno: unix.ENOSYS},
		{number: unix.SYS_REQUEST_KEY, errno: unix.ENOSYS},
	}
	family := func(f uint32) condition { return condition{0, whole, f} }
	if setup.Namespaces {
		return append(rules, callRule{unix.SYS_SOCKET, unix.EACCES, []condition{family(unix.AF_VSOCK)}})
	}
	// The holder is in the scope of its programs' signals, and a stray "kill -9" must not end it.
	for _, target := range []int{os.Getpid(), -os.Getpid(), -1} {
		rules = append(rules, callRule{unix.SYS_KILL, unix.EPERM, []condition{{0, whole, uint32(target)}}})
	}
	// Landlock judges plain TCP alone, and there only connect: not UDP, MPTCP, or a first packet sent by Fast Open.
	stream := condition{1, socketType, unix.SOCK_STREAM}
	for _, f := range []uint32{unix.AF_INET, unix.AF_INET6} {
		for _, protocol := range []uint32{0, unix.IPPROTO_TCP} {
			rules = append(rules, callRule{unix.SYS_SOCKET, 0, []condition{family(f), stream, {2, whole, protocol}}})
		}
	}
	rules = append(rules, callRule{unix.SYS_SOCKET, 0, []condition{family(unix.AF_NETLINK), {2, whole, unix.NETLINK_ROUTE}}})
	if setup.Landlock >= ABIUnix {
		rules = append(rules, callRule{unix.SYS_SOCKET, 0, []condition{family(unix.AF_UNIX)}})
	} else { // one of a pair of datagram sockets can send to any path
		rules = append(rules,
			callRule{unix.SYS_SOCKETPAIR, 0, []condition{stream}},
			callRule{unix.SYS_SOCKETPAIR, 0, []condition{{1, socketType, unix.SOCK_SEQPACKET}}},
			callRule{number: unix.SYS_SOCKETPAIR, errno: unix.EACCES},
		)
	}
	return append(rules,
		callRule{number: unix.SYS_SOCKET, errno: unix.EACCES},
		callRule{unix.SYS_SENDTO, unix.EACCES, []condition{{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}}},
		callRule{unix.SYS_SENDMSG, unix.EACCES, []condition{{2, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}}},
		callRule{unix.SYS_SENDMMSG, unix.EACCES, []condition{{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}}},
	)
}

// filterCalls applies callRules to the thread. Calls of another ABI have other numbers, so all of those are refused.
func filterCalls(setup Setup) error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	program := []unix.SockFilter{
		load(offsetArch),
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1},
		verdict(unix.ENOSYS),
		load(offsetNumber),
		{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32Calls, Jf: 1},
		verdict(unix.ENOSYS),
	}
	for _, rule := range callRules(setup) {
		program = append(program, rule.compile()...)
	}
	program = append(program, verdict(0))
	if _, err := install(program, 0); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

// reportConnects returns the file on which the thread's calls of connect, and its descendants', wait for an answer. It fails
// where a program above us already listens to system calls.
func reportConnects() (int, error) {
	return install([]unix.SockFilter{
		load(offsetNumber),
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CONNECT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		verdict(0),
	}, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
}

// install does without the mitigation of speculation that older kernels switch on with a filter, which slows builds.
func install(program []unix.SockFilter, flags uintptr) (int, error) {
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// compile builds the rule from its end, so that each test knows how much to jump over if it fails.
func (r callRule) compile() []unix.SockFilter {
	program := []unix.SockFilter{verdict(r.errno)}
	require := func(value uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(program))}
	}
	for _, c := range r.when {
		mask := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask}
		program = slices.Insert(program, 0, load(offsetArgs+8*c.argument), mask, require(c.value))
	}
	return slices.Insert(program, 0, load(offsetNumber), require(r.number))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func verdict(errno unix.Errno) unix.SockFilter {
	if errno == 0 {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	}
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
