//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"bulkhead/internal/proc/internal/keeper"
)

// sendTimeout is how long the keeper process may leave its socket full before it is replaced.
const sendTimeout = 5 * time.Second

// guard keeps one keeper process running, and in step with the families that exist.
type guard struct {
	watchers sync.WaitGroup

	mu       sync.Mutex // guards the rest, and orders messages
	families map[uint64]*record
	lastID   uint64
	pid      int      // the keeper's, until it is reaped
	socket   *os.File // nil while there is no keeper
	deaths   int      // keepers in a row that died young
	retry    *time.Timer
	closed   bool
}

// record is what a new keeper must be told of a family.
type record struct {
	pipes    [3]*os.File
	sessions []int
}

// announce registers a child that is about to start.
func (g *guard) announce(pipes [3]*os.File) (uint64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.socket == nil {
		if err := g.spawn(); err != nil {
			return 0, fmt.Errorf("the process that cleans up after us did not start: %w", err)
		}
	}
	if g.families == nil {
		g.families = map[uint64]*record{}
	}
	g.lastID++
	g.families[g.lastID] = &record{pipes: pipes}
	g.sendPipes(g.lastID, pipes)
	return g.lastID, nil
}

// update sets the sessions of a family.
func (g *guard) update(id uint64, sessions []int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.families[id]
	if r == nil {
		return
	}
	g.sendMissing(keeper.AddSession, id, sessions, r.sessions)
	g.sendMissing(keeper.DropSession, id, r.sessions, sessions)
	r.sessions = sessions
}

// closeInput makes the keeper let go of a child's stdin, so that the child can see its end.
func (g *guard) closeInput(id uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r := g.families[id]; r != nil {
		r.pipes[0] = nil
		g.send(keeper.Message{Op: keeper.CloseInput, Family: id}, nil)
	}
}

func (g *guard) forget(id uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.families, id)
	g.send(keeper.Message{Op: keeper.Forget, Family: id}, nil)
}

func (g *guard) close() {
	g.mu.Lock()
	g.closed = true
	if g.retry != nil {
		g.retry.Stop()
	}
	g.killKeeper() // every family has been ended, so it has nothing left to do
	g.mu.Unlock()
	g.watchers.Wait()
}

func (g *guard) killKeeper() {
	if g.socket != nil {
		_ = syscall.Kill(g.pid, syscall.SIGKILL)
	}
}

// spawn starts a keeper and tells it all that we know.
func (g *guard) spawn() error {
	path, err := Executable()
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	g.pid, err = syscall.ForkExec(path, []string{keeper.Name, strconv.Itoa(os.Getpid())}, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1", "GOGC=10"}, // or its garbage would grow to the 4 MiB at which collection starts
		Files: []uintptr{theirs.Fd(), null.Fd(), null.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		_ = ours.Close()
		return err
	}
	g.socket = ours
	pid := g.pid
	g.watchers.Go(func() { g.watch(pid, ours) })
	for id, r := range g.families {
		g.sendPipes(id, r.pipes)
		g.sendMissing(keeper.AddSession, id, r.sessions, nil)
	}
	return nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// The lock keeps a concurrent fork from inheriting the pair before it is marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	_ = syscall.SetNonblock(pair[0], true) // cannot fail on a new socket
	return os.NewFile(uintptr(pair[0]), "keeper"), os.NewFile(uintptr(pair[1]), "keeper"), nil
}

// watch replaces the keeper when it dies.
func (g *guard) watch(pid int, socket *os.File) {
	born := time.Now()
	if awaitExit(context.Background(), pid) != nil {
		_, _ = socket.Read(make([]byte, 1)) // the keeper never writes, so this too ends with it
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	_, _ = reap(pid)
	_ = socket.Close()
	g.socket = nil
	if time.Since(born) > time.Second {
		g.deaths = 0
	}
	g.replace()
}

// replace starts a new keeper if one is needed: at once, unless they keep dying.
func (g *guard) replace() {
	const eagerTries = 5
	if g.closed || g.socket != nil || len(g.families) == 0 {
		return
	}
	g.deaths++
	if g.deaths <= eagerTries && g.spawn() == nil {
		return
	}
	g.retry = time.AfterFunc(time.Second, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.deaths = eagerTries - 1
		g.replace()
	})
}

func (g *guard) sendMissing(op keeper.Op, id uint64, sessions, except []int) {
	for _, session := range sessions {
		if !slices.Contains(except, session) {
			g.send(keeper.Message{Op: op, Family: id, Session: session}, nil)
		}
	}
}

func (g *guard) sendPipes(id uint64, pipes [3]*os.File) {
	for i, op := range []keeper.Op{keeper.HoldInput, keeper.HoldOutput, keeper.HoldOutput} {
		// The keeper need not hold a pipe that is absent, or that the caller has closed.
		if conn, err := pipes[i].SyscallConn(); err == nil {
			_ = conn.Control(func(fd uintptr) {
				g.send(keeper.Message{Op: op, Family: id}, syscall.UnixRights(int(fd)))
			})
		}
	}
}

// send passes a message to the keeper. One that cannot take it is killed, and its successor is told everything.
func (g *guard) send(m keeper.Message, rights []byte) {
	conn, err := g.socket.SyscallConn()
	if err != nil {
		return
	}
	_ = g.socket.SetWriteDeadline(time.Now().Add(sendTimeout))
	var sendErr error
	err = conn.Write(func(fd uintptr) bool {
		sendErr = syscall.Sendmsg(int(fd), m.Bytes(), rights, nil, 0)
		// macOS reports a full buffer as EMSGSIZE when the message carries a file.
		return !errors.Is(sendErr, syscall.EAGAIN) && !errors.Is(sendErr, syscall.EMSGSIZE)
	})
	if err != nil || sendErr != nil {
		g.killKeeper()
	}
}
