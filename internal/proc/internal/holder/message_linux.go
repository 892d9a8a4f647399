package holder

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"bulkhead/internal/proc/sandbox/layout"
)

// Name is the holder's argv[0]. Its one argument is a stage, and its stdin is the owner's socket.
const Name = "bulkhead-holder"

// The stages of a holder.
const (
	// StageScope keeps the process from signalling outsiders, and then goes on to StageServe.
	StageScope = "scope"
	StageServe = "serve"
)

// Request is one thing that the owner asks for: one of its fields is set.
type Request struct {
	Setup *Setup `json:",omitempty"`
	Run   *Run   `json:",omitempty"`
	// Socket asks for a TCP socket of that address family, in the holder's network.
	Socket int `json:",omitempty"`
}

// Setup is the first request.
type Setup struct {
	// Namespaces says that the holder was started in new ones. Otherwise Landlock confines its programs.
	Namespaces bool
	// Landlock is the version of that ABI to use, or 0.
	Landlock int
	// Temp is a folder to remove at the end.
	Temp     string
	Overlays []Overlay
}

// Overlay makes the files of Lower show at Path, while changes go to Upper. Work is for the kernel's own use.
type Overlay struct{ Path, Lower, Upper, Work string }

// Run starts a program. It comes with the three standard streams, and gets one Reply at the start and one at the exit.
type Run struct {
	Path, Dir string
	Args, Env []string
	Layout    layout.Layout
	Links     []layout.Link
	// Ports are the TCP ports that it may connect to, when Landlock confines it.
	Ports []int
	// Apart keeps it from using the rights of the sandbox's other programs, through ptrace or /proc.
	Apart bool
}

// Reply answers a Request.
type Reply struct {
	Error string `json:",omitempty"`
	// Errno is set in place of Error if the program itself could not be started.
	Errno  syscall.Errno      `json:",omitempty"`
	Pid    int                `json:",omitempty"`
	Status syscall.WaitStatus `json:",omitempty"`
}

// maxFiles is how many files a message carries at most: its body, a socket for the replies and three streams.
const maxFiles = 5

// Message is what arrives on a socket.
type Message struct {
	Files []int
	// Pid is the id in the attached credentials, as the receiver sees that process.
	Pid int
}

// Send writes a value to a packet socket. The value goes in a file of its own, since a packet cannot be as long as a command.
func Send[T Request | Reply](socket *os.File, value T, credentials []byte, files ...int) error {
	fd, err := unix.MemfdCreate("message", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	body := os.NewFile(uintptr(fd), "message")
	defer body.Close()
	if err := json.NewEncoder(body).Encode(value); err != nil {
		return err
	}
	control := append(unix.UnixRights(append([]int{fd}, files...)...), credentials...)
	conn, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = conn.Write(func(fd uintptr) bool {
		sendErr = unix.Sendmsg(int(fd), []byte{0}, control, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	return errors.Join(err, sendErr)
}

// Receive reads what Send wrote. It returns io.EOF once the other end has closed. The caller closes the files.
func Receive[T Request | Reply](socket *os.File) (value T, m Message, err error) {
	conn, err := socket.SyscallConn()
	if err != nil {
		return value, m, err
	}
	control := make([]byte, unix.CmsgSpace(4*maxFiles)+unix.CmsgSpace(unix.SizeofUcred))
	var size int
	var receiveErr error
	err = conn.Read(func(fd uintptr) bool {
		_, size, _, _, receiveErr = unix.Recvmsg(int(fd), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
		return !errors.Is(receiveErr, unix.EAGAIN)
	})
	if err := errors.Join(err, receiveErr); err != nil {
		return value, m, err
	}
	m = parseControl(control[:size])
	if len(m.Files) == 0 {
		return value, m, io.EOF
	}
	body := os.NewFile(uintptr(m.Files[0]), "message")
	defer body.Close()
	m.Files = m.Files[1:]
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return value, m, err
	}
	err = json.NewDecoder(body).Decode(&value)
	return value, m, err
}

func parseControl(control []byte) (m Message) {
	parts, _ := unix.ParseSocketControlMessage(control) // the kernel wrote it
	for _, part := range parts {
		if files, err := unix.ParseUnixRights(&part); err == nil {
			m.Files = files
		}
		if credentials, err := unix.ParseUnixCredentials(&part); err == nil {
			m.Pid = int(credentials.Pid)
		}
	}
	return m
}
