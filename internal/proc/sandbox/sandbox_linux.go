package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc"
	"bulkhead/internal/proc/internal/holder"
	"bulkhead/internal/proc/sandbox/sockets"
)

// replyTimeout is how long the holder may take over a request, before it is taken for stuck and ended.
const replyTimeout = 10 * time.Second

var errEnded = errors.New("the sandbox has ended")

// candidates lists the tiers to try, the best first.
func candidates() []Tier {
	abi := holder.LandlockABI()
	return []Tier{{Kind: Namespaces, landlock: abi}, {Kind: Landlock, landlock: abi}}
}

// scopesSignals reports whether a program can signal only those of its own sandbox.
func (t Tier) scopesSignals() bool { return t.Kind != Landlock || t.landlock >= holder.ABIScope }

// held is a sandbox that a holder process keeps open.
type held struct {
	tier    Tier
	process *proc.Process
	socket  *os.File
}

// Open starts a sandbox. The caller must close it.
func Open(keeper *proc.Keeper, tier Tier, o Options) (Sandbox, error) {
	if tier.Kind == Landlock && tier.landlock < holder.ABINetwork {
		return nil, errors.New("it needs Linux 6.7 or later, with Landlock switched on")
	}
	path, err := proc.Executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	process, err := keeper.Start(proc.Spec{
		Command: []string{path}, Dir: "/", MergeStderr: true, Launcher: holderLauncher{tier, theirs},
		Env: []string{"GOMAXPROCS=1", "GOGC=10"}, // or its garbage would grow to the 4 MiB at which collection starts
	})
	_ = theirs.Close()
	if err != nil {
		_ = ours.Close()
		return nil, explainStart(err)
	}
	defer process.Stdout.Close()
	h := &held{tier: tier, process: process, socket: ours}
	setup := &holder.Setup{Namespaces: tier.Kind == Namespaces, Landlock: tier.landlock, Temp: o.Temp}
	for _, overlay := range o.Overlays {
		setup.Overlays = append(setup.Overlays, holder.Overlay(overlay))
	}
	if _, err := h.call(holder.Request{Setup: setup}); err != nil {
		h.Close()
		complaint, _ := io.ReadAll(process.Stdout)
		return nil, errors.New(strings.TrimSpace(err.Error() + " " + string(complaint)))
	}
	return h, nil
}

func explainStart(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	if errno == unix.EPERM || errno == unix.EACCES || errno == unix.ENOSPC || errno == unix.EINVAL {
		return errors.New("this system lets no program make a user namespace")
	}
	return err
}

// holderLauncher forks the holder, with its socket in place of stdin.
type holderLauncher struct {
	tier   Tier
	socket *os.File
}

func (l holderLauncher) Launch(path string, spec proc.Spec, streams [3]*os.File) (proc.Child, error) {
	stage := holder.StageServe
	sys := &syscall.SysProcAttr{Setsid: true}
	if l.tier.Kind == Namespaces {
		sys.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
		sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		// They are for mounting, the loopback, joining a program's mount namespace and, the last two, an overlay.
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
	} else if l.tier.scopesSignals() {
		stage = holder.StageScope
	}
	pid, err := syscall.ForkExec(path, []string{holder.Name, stage}, &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Sys: sys, Files: []uintptr{l.socket.Fd(), streams[1].Fd(), streams[2].Fd()},
	})
	return proc.Child{Pid: pid}, err
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	// Neither can fail on a new socket.
	_ = unix.SetNonblock(pair[0], true)
	_ = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	return os.NewFile(uintptr(pair[0]), "holder"), os.NewFile(uintptr(pair[1]), "holder"), nil
}

// send makes a request, and returns the socket on which its replies come.
func (h *held) send(request holder.Request, files ...int) (*os.File, error) {
	replies, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if err := holder.Send(h.socket, request, nil, append([]int{int(theirs.Fd())}, files...)...); err != nil {
		_ = replies.Close()
		return nil, fmt.Errorf("%w (%w)", errEnded, err)
	}
	return replies, nil
}

func receive(replies *os.File) (holder.Reply, holder.Message, error) {
	reply, m, err := holder.Receive[holder.Reply](replies)
	switch {
	case err != nil:
		err = errEnded
	case reply.Errno != 0:
		err = reply.Errno
	case reply.Error != "":
		err = errors.New(reply.Error)
	}
	return reply, m, err
}

// receiveInTime is receive for the first reply to a request.
func (h *held) receiveInTime(replies *os.File) (holder.Reply, holder.Message, error) {
	timer := time.AfterFunc(replyTimeout, h.process.Kill)
	defer timer.Stop()
	return receive(replies)
}

// call makes a request that has one reply.
func (h *held) call(request holder.Request) (holder.Message, error) {
	replies, err := h.send(request)
	if err != nil {
		return holder.Message{}, err
	}
	defer replies.Close()
	_, m, err := h.receiveInTime(replies)
	return m, err
}

func (h *held) Confine(spec proc.Spec, limits Limits) proc.Spec {
	spec.Launcher = programLauncher{h, limits}
	return spec
}

// programLauncher has the holder fork a program.
type programLauncher struct {
	held   *held
	limits Limits
}

func (l programLauncher) Launch(path string, spec proc.Spec, streams [3]*os.File) (proc.Child, error) {
	run := &holder.Run{
		Path: path, Dir: spec.Dir, Args: spec.Command, Env: spec.Env,
		Layout: l.limits.Layout, Links: l.limits.Links, Ports: l.limits.Ports, Apart: l.limits.Apart,
	}
	replies, err := l.held.send(holder.Request{Run: run}, int(streams[0].Fd()), int(streams[1].Fd()), int(streams[2].Fd()))
	if err != nil {
		return proc.Child{}, err
	}
	started, m, err := l.held.receiveInTime(replies)
	if err != nil {
		_ = replies.Close()
		return proc.Child{}, err
	}
	child := proc.Child{Pid: started.Pid}
	if l.held.tier.Kind == Namespaces {
		child.Pid = m.Pid
	}
	child.Wait = func() (syscall.WaitStatus, error) {
		defer replies.Close()
		exited, _, err := receive(replies)
		return exited.Status, err
	}
	return child, nil
}

func (h *held) Listen(address string) (net.Listener, error) {
	config := net.ListenConfig{Control: h.moveInside}
	return config.Listen(context.Background(), "tcp", address)
}

func (h *held) Dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: h.moveInside}
	return dialer.DialContext(ctx, "tcp", address)
}

// moveInside replaces a socket that package net has just made with one of the sandbox's network.
func (h *held) moveInside(network, _ string, conn syscall.RawConn) error {
	if !h.tier.HasLoopback() {
		return nil
	}
	family := unix.AF_INET
	if network == "tcp6" {
		family = unix.AF_INET6
	}
	m, err := h.call(holder.Request{Socket: family})
	if err != nil {
		return err
	}
	inside := m.Files[0]
	defer unix.Close(inside)
	_ = unix.SetsockoptInt(inside, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // cannot fail on a new socket
	var dupErr error
	err = conn.Control(func(fd uintptr) { dupErr = unix.Dup3(inside, int(fd), unix.O_CLOEXEC) })
	return errors.Join(err, dupErr)
}

func (h *held) Listeners() []sockets.Listener {
	if !h.tier.HasLoopback() || h.Ended() {
		return nil
	}
	return sockets.ListenersOf(h.process.Pid())
}

func (h *held) Ended() bool {
	select {
	case <-h.process.Done():
		return true
	default:
		return false
	}
}

// Close relies on the holder, which ends what is left and exits once its socket has closed.
func (h *held) Close() {
	_ = h.socket.Close()
	h.process.Kill()
}
