package keeper

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// processes returns the session of every process. It opens no file for each, which keeps a busy machine's list cheap.
func processes() (map[int]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	sessionOf := make(map[int]int, len(names))
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if session, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0); pid > 0 && errno == 0 {
			sessionOf[pid] = int(session)
		}
	}
	return sessionOf, nil
}

// Inspect returns the parent of a process, and whether it still runs. A zombie does not: in a container, nobody may
// ever reap it.
func Inspect(pid int) (parent int, alive bool) {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, syscall.Kill(pid, 0) == nil
	}
	defer syscall.Close(fd)
	var buf [512]byte
	n, _ := syscall.Read(fd, buf[:])
	return parseStat(buf[:max(n, 0)])
}

func parseStat(stat []byte) (parent int, alive bool) {
	const state, ppid, threads = 0, 1, 17
	// The fields follow the program's name, which may itself hold spaces and brackets.
	fields := bytes.SplitN(bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:]), []byte(" "), threads+2)
	if len(fields) <= threads {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[ppid]))
	// The state is the first thread's, which can exit before the others.
	count, _ := strconv.Atoi(string(fields[threads]))
	return parent, count > 1 || string(fields[state]) != "Z" && string(fields[state]) != "X"
}

// Mark returns the variables by which a child that was announced, but not yet reported, can be found. Linux needs
// none: the child is known by its pipes.
func Mark(int, uint64) []string { return nil }

// isChild reports whether pid has one of the announced pipes as a standard stream.
func (e *entry) isChild(pid, _ int) bool {
	for _, fd := range e.outputs {
		pipe, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
		for _, stream := range []string{"1", "2"} {
			if link, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + stream); err == nil && link == pipe {
				return true
			}
		}
	}
	return false
}

// rename replaces "exe", which is what ps would call a program started by way of /proc/self/exe.
func rename() { _ = os.WriteFile("/proc/self/comm", []byte("keeper"), 0) }
