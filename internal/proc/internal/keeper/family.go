//go:build unix

package keeper

import (
	"slices"
	"syscall"
	"time"
)

// How long each stage of ending a family waits, in order.
const (
	// InputGrace is how long a child has to exit after its stdin closed.
	InputGrace = 500 * time.Millisecond
	// TermGrace is how long a family has to exit after SIGTERM.
	TermGrace = time.Second
	// killWait is how long we wait for SIGKILL to take effect.
	killWait = 2 * time.Second
)

// Family is a set of sessions: a child's own, and those that its descendants started.
type Family struct {
	// sessions says of each whether its leader is known to be gone. A process that then turns up with the leader's id is
	// an unrelated one that was given that id after the session had emptied.
	sessions map[int]bool
}

// Add makes a session part of the family.
func (f *Family) Add(session int) {
	if f.sessions == nil {
		f.sessions = map[int]bool{}
	}
	f.sessions[session] = false
}

// Reaped notes that the leader of a session has been waited for.
func (f *Family) Reaped(session int) {
	if _, ok := f.sessions[session]; ok {
		f.sessions[session] = true
	}
}

// Sessions returns the ids of the sessions, in order.
func (f *Family) Sessions() []int {
	ids := make([]int, 0, len(f.sessions))
	for id := range f.sessions {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// Living returns the members that have not exited. On the way it takes in the sessions that members have started, and
// forgets those that are empty.
func (f *Family) Living() []int {
	if len(f.sessions) == 0 {
		return nil
	}
	living, occupied := f.survey()
	if len(living) == 0 && f.anyGroupExists() {
		// Listing is not atomic: a member may have forked and exited while we looked.
		living, occupied = f.survey()
	}
	for id := range f.sessions {
		if !occupied[id] {
			delete(f.sessions, id)
		}
	}
	return living
}

func (f *Family) anyGroupExists() bool {
	for id := range f.sessions {
		if syscall.Kill(-id, 0) == nil {
			return true
		}
	}
	return false
}

func (f *Family) survey() (living []int, occupied map[int]bool) {
	occupied = map[int]bool{}
	sessionOf, err := processes()
	if err != nil {
		// Out of file descriptors, say. Groups can still be signalled, by their negative ids.
		for id := range f.sessions {
			occupied[id] = syscall.Kill(-id, 0) == nil
			if occupied[id] {
				living = append(living, -id)
			}
		}
		return living, occupied
	}
	for id, leaderGone := range f.sessions {
		if _, present := sessionOf[id]; !present {
			f.sessions[id] = true
		} else if leaderGone {
			delete(f.sessions, id)
		}
	}
	for unseen := f.members(sessionOf); len(unseen) > 0; {
		before := len(living)
		for _, pid := range unseen {
			if _, alive := Inspect(pid); alive {
				living = append(living, pid)
				occupied[sessionOf[pid]] = true
			}
			delete(sessionOf, pid)
		}
		f.adopt(living[before:], sessionOf)
		unseen = f.members(sessionOf)
	}
	return living, occupied
}

func (f *Family) members(sessionOf map[int]int) (pids []int) {
	for pid, session := range sessionOf {
		if _, ok := f.sessions[session]; ok {
			pids = append(pids, pid)
		}
	}
	return pids
}

// adopt takes in the sessions whose leaders are children of parents.
func (f *Family) adopt(parents []int, sessionOf map[int]int) {
	if len(parents) == 0 {
		return
	}
	for pid, session := range sessionOf {
		if pid != session {
			continue
		}
		if parent, _ := Inspect(pid); slices.Contains(parents, parent) {
			f.Add(session)
		}
	}
}

// End asks the processes that living returns to exit, then forces them, and returns when there are none or they have
// outlasted SIGKILL. It calls pause between looks; pause may return early.
func End(living func() []int, pause func(time.Duration)) {
	pids := living()
	if len(pids) == 0 {
		return
	}
	signal(pids, syscall.SIGTERM)
	signal(pids, syscall.SIGCONT) // a stopped process handles no signal
	if poll(TermGrace, pause, func() bool { return len(living()) == 0 }) {
		return
	}
	poll(killWait, pause, func() bool {
		pids := living()
		signal(pids, syscall.SIGKILL)
		return len(pids) == 0
	})
}

// signal signals the groups of pids, each once: that also reaches a process forked since they were listed.
func signal(pids []int, sig syscall.Signal) {
	sent := map[int]bool{}
	for _, pid := range pids {
		group := -pid
		if pid > 0 {
			group, _ = syscall.Getpgid(pid)
		}
		if group > 1 && !sent[group] {
			sent[group] = true
			_ = syscall.Kill(-group, sig)
		}
	}
}

// poll reports whether done came true within limit.
func poll(limit time.Duration, pause func(time.Duration), done func() bool) bool {
	deadline := time.Now().Add(limit)
	for step := 2 * time.Millisecond; !done(); step = min(2*step, 100*time.Millisecond) {
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		pause(min(step, left))
	}
	return true
}
