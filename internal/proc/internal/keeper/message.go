//go:build unix

package keeper

import "syscall"

// Op is what a message tells the keeper.
type Op byte

// The operations. The two that hold a pipe carry it with them.
const (
	HoldInput Op = iota + 1
	HoldOutput
	CloseInput
	AddSession
	DropSession
	Forget
)

// Message is one report from the owner to the keeper.
type Message struct {
	Op      Op
	Family  uint64
	Session int
}

// Messages have one size, so that each read takes one message and the file that came with it.
const messageSize = 17

// Bytes returns the message as it is sent.
func (m Message) Bytes() []byte {
	b := make([]byte, messageSize)
	b[0] = byte(m.Op)
	for i := range 8 {
		b[1+i], b[9+i] = byte(m.Family>>(8*i)), byte(uint64(m.Session)>>(8*i))
	}
	return b
}

func decode(b [messageSize]byte) Message {
	var family, session uint64
	for i := range 8 {
		family |= uint64(b[1+i]) << (8 * i)
		session |= uint64(b[9+i]) << (8 * i)
	}
	return Message{Op: Op(b[0]), Family: family, Session: int(session)}
}

type receiver struct {
	data    [messageSize]byte
	control [64]byte
}

// receive returns the next message and its file, or -1. It reports false when the owner has gone.
func (r *receiver) receive(socket int) (m Message, fd int, ok bool) {
	fd = -1
	for have := 0; have < messageSize; {
		n, controlSize, _, _, err := syscall.Recvmsg(socket, r.data[have:], r.control[:], 0)
		switch {
		case err == syscall.EINTR: // a system call returns a bare Errno
			continue
		case err == syscall.ECONNRESET, err == nil && n == 0:
			return m, fd, false
		case err != nil:
			syscall.Exit(1) // the owner lives, so its children must too; it starts another keeper
		}
		have += n
		if control, _ := syscall.ParseSocketControlMessage(r.control[:controlSize]); len(control) > 0 {
			if fds, _ := syscall.ParseUnixRights(&control[0]); len(fds) > 0 {
				fd = fds[0]
			}
		}
	}
	return decode(r.data), fd, true
}
