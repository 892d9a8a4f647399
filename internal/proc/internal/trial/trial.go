//go:build unix

package trial

import (
	"os"
	"strconv"
	"syscall"
)

func init() {
	if len(os.Args) != 6 || os.Args[1] != Argument {
		return
	}
	allowed, readOnly, hidden := os.Args[2], os.Args[3], os.Args[4]
	port, _ := strconv.Atoi(os.Args[5])
	_, readErr := os.ReadFile(hidden)
	result := Held
	switch {
	case os.WriteFile(allowed, nil, 0o600) != nil:
		result = "a permitted write failed"
	case os.WriteFile(readOnly, nil, 0o600) == nil:
		result = "a forbidden write went through"
	case readErr == nil:
		result = "a forbidden read went through"
	case connects(port):
		result = "a forbidden connection went through"
	}
	_, _ = os.Stdout.WriteString(result)
	syscall.Exit(0)
}

func connects(port int) bool {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	return syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}) == nil
}
