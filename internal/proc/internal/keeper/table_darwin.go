package keeper

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// processes returns the session of every process.
func processes() (map[int]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	sessionOf := make(map[int]int, len(all))
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		if session, err := unix.Getsid(pid); pid > 0 && err == nil {
			sessionOf[pid] = session
		}
	}
	return sessionOf, nil
}

// Inspect returns the parent of a process, and whether it still runs. A zombie does not.
func Inspect(pid int) (parent int, alive bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return 0, false
	}
	return int(info.Eproc.Ppid), info.Proc.P_stat != zombie
}

// Mark returns the variables by which a child that was announced, but not yet reported, can be found.
func Mark(owner int, family uint64) []string {
	return []string{"BULKHEAD_CHILD=" + strconv.Itoa(owner) + "." + strconv.FormatUint(family, 10)}
}

// isChild reports whether pid carries the mark of the announced child.
func (e *entry) isChild(pid, owner int) bool {
	strings, err := unix.SysctlRaw("kern.procargs2", pid)
	return err == nil && bytes.Contains(strings, []byte(Mark(owner, e.id)[0]+"\x00"))
}

func rename() {}
