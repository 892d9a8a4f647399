package holder

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/sandbox/sockets"
)

// idleTime is how long after a request the holder gives its spare memory back.
const idleTime = 300 * time.Millisecond

func init() {
	if len(os.Args) != 2 || os.Args[0] != Name {
		return
	}
	if os.Args[1] == StageScope {
		fmt.Fprintln(os.Stderr, scope())
		syscall.Exit(1)
	}
	serve()
	syscall.Exit(0)
}

// scope returns only if it fails. Landlock restricts one thread, and exec makes that thread the whole process.
func scope() error {
	if err := restrictScope(); err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", []string{Name, StageServe}, os.Environ())
}

// holder is the state of the holder process. Its goroutines end with the process.
type holder struct {
	setup    Setup
	children *children
}

func serve() {
	_ = os.WriteFile("/proc/self/comm", []byte("holder"), 0) // or ps calls it "exe"
	// Signals are caught and dropped, so that "kill 1" does no harm. Ignoring them would be passed on to the children.
	signal.Notify(make(chan os.Signal, 1))
	_ = unix.SetNonblock(syscall.Stdin, true) // cannot fail on a socket
	owner := os.NewFile(uintptr(syscall.Stdin), "owner")
	h := &holder{children: newChildren()}
	tidy := time.AfterFunc(idleTime, debug.FreeOSMemory)
	for {
		request, m, err := Receive[Request](owner)
		if err != nil || len(m.Files) == 0 {
			break
		}
		h.answer(request, os.NewFile(uintptr(m.Files[0]), "replies"), m.Files[1:])
		closeAll(m.Files[1:])
		tidy.Reset(idleTime)
	}
	h.children.endAll()
	if h.setup.Temp != "" {
		_ = os.RemoveAll(h.setup.Temp)
	}
}

// answer takes replies over. If the owner has stopped reading them, there is nobody to tell of a failure.
func (h *holder) answer(request Request, replies *os.File, streams []int) {
	var files []int
	var err error
	switch {
	case request.Setup != nil:
		err = h.setUp(*request.Setup)
	case request.Run != nil:
		err = h.run(request.Run, replies, streams)
		if err == nil {
			return
		}
	default:
		files, err = newSocket(request.Socket)
	}
	var reply Reply
	if failure, ok := errors.AsType[execError](err); ok {
		reply.Errno = failure.Errno
	} else if err != nil {
		reply.Error = err.Error()
	}
	_ = Send(replies, reply, nil, files...)
	_ = replies.Close()
	closeAll(files)
}

func (h *holder) setUp(setup Setup) error {
	h.setup = setup
	// The programs run as the same user, and could otherwise take the holder over with ptrace.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("refusing ptrace: %w", err)
	}
	if setup.Namespaces {
		return furnish(setup.Overlays)
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func newSocket(family int) ([]int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return []int{fd}, nil
}

// execError is the failure of a program to start, in a sandbox that was built without fault.
type execError struct{ syscall.Errno }

// run starts a program from a thread that it has confined.
func (h *holder) run(r *Run, replies *os.File, streams []int) error {
	// The child is not reaped meanwhile, so its id stays valid until the owner has it.
	h.children.mu.Lock()
	defer h.children.mu.Unlock()
	var pid int
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		var err error
		pid, err = h.confineAndFork(r, streams)
		done <- err
	}()
	if err := <-done; err != nil {
		return err
	}
	h.children.waiters[pid] = replies
	var credentials []byte
	if h.setup.Namespaces { // the kernel translates this id for the owner
		credentials = unix.UnixCredentials(&unix.Ucred{Pid: int32(pid), Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())})
	}
	_ = Send(replies, Reply{Pid: pid}, credentials)
	return nil
}

// confineAndFork restricts the calling thread, and starts the program from it.
func (h *holder) confineAndFork(r *Run, streams []int) (pid int, err error) {
	if h.setup.Namespaces {
		if err := mountLayout(r.Layout, r.Links); err != nil {
			return 0, err
		}
		namespace, err := unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, fmt.Errorf("opening the mount namespace: %w", err)
		}
		defer func() { go renewMounts(namespace, pid, r.Layout) }()
	}
	if err := h.restrict(r); err != nil {
		return 0, err
	}
	return fork(r, streams)
}

func (h *holder) restrict(r *Run) error {
	if err := dropPrivileges(); err != nil {
		return err
	}
	var err error
	switch {
	case !h.setup.Namespaces:
		err = restrictAccess(h.setup.Landlock, r.Layout, r.Ports)
	case r.Apart && h.setup.Landlock >= abiRefer:
		err = enterDomain(0)
	}
	if err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	if !h.setup.Namespaces {
		if fd, err := reportConnects(); err == nil { // without it, Landlock decides alone
			go (&connector{notifications: fd, own: map[sockets.Listener]bool{}}).serve()
		}
	}
	return filterCalls(h.setup)
}

// dropPrivileges takes all capabilities from the thread. No program that it starts gets any, not even one of root's.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("setting no_new_privs: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return nil
}

func fork(r *Run, streams []int) (int, error) {
	attributes := &syscall.ProcAttr{Dir: r.Dir, Env: r.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, fd := range streams {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	pid, err := syscall.ForkExec(r.Path, r.Args, attributes)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return 0, execError{errno}
	}
	return pid, err
}

func closeAll(files []int) {
	for _, fd := range files {
		_ = unix.Close(fd)
	}
}
