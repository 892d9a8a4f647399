//go:build unix

package keeper

import (
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Name is the keeper's argv[0]. Its one argument is the owner's pid, and its stdin is the socket.
const Name = "bulkhead-keeper"

func init() {
	if len(os.Args) != 2 || os.Args[0] != Name {
		return
	}
	rename()
	owner, _ := strconv.Atoi(os.Args[1])
	cleanUp(listen(syscall.Stdin), owner)
	syscall.Exit(0)
}

// entry is what the keeper knows of one family.
type entry struct {
	id       uint64
	input    int // -1 if not held
	outputs  []int
	sessions []int
	started  bool
}

func (e *entry) closeInput() {
	if e.input >= 0 {
		_ = syscall.Close(e.input)
		e.input = -1
	}
}

// listen returns the families that are left when the owner has gone.
func listen(socket int) map[uint64]*entry {
	entries := map[uint64]*entry{}
	var r receiver
	for {
		m, fd, ok := r.receive(socket)
		if !ok {
			return entries
		}
		e := entries[m.Family]
		if e == nil {
			e = &entry{id: m.Family, input: -1}
			entries[m.Family] = e
		}
		switch m.Op {
		case HoldInput:
			e.input = fd
		case HoldOutput:
			e.outputs = append(e.outputs, fd)
		case CloseInput:
			e.closeInput()
		case AddSession:
			e.sessions, e.started = append(e.sessions, m.Session), true
		case DropSession:
			e.sessions = slices.DeleteFunc(e.sessions, func(id int) bool { return id == m.Session })
		case Forget:
			e.closeInput()
			for _, fd := range e.outputs {
				_ = syscall.Close(fd)
			}
			delete(entries, m.Family)
		}
	}
}

// cleanUp releases every family, as the owner would have.
func cleanUp(entries map[uint64]*entry, owner int) {
	var all Family
	var readers []int
	for _, e := range entries {
		if !e.started {
			e.find(owner)
		}
		for _, session := range e.sessions {
			all.Add(session)
		}
		if e.input >= 0 {
			readers = append(readers, e.sessions...)
		}
	}
	all.Living() // before any child can see the end of its input and orphan its descendants
	for _, e := range entries {
		e.closeInput()
	}
	poll(InputGrace, time.Sleep, func() bool {
		return !slices.ContainsFunc(all.Living(), func(pid int) bool { return slices.Contains(readers, pid) })
	})
	End(all.Living, time.Sleep)
}

// find looks for a child whose owner died between announcing and reporting it. If it was forked it has run exec by
// now, since until then it held the owner's end of the socket open.
func (e *entry) find(owner int) {
	sessionOf, _ := processes()
	for pid, session := range sessionOf {
		if e.isChild(pid, owner) {
			e.sessions = append(e.sessions, session)
		}
	}
}
