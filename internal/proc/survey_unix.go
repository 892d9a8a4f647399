//go:build unix

package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Survey notes the descendants that have a session of their own now, so that they are ended with the child even if it
// dies first and orphans them. It costs a listing of all processes.
func (p *Process) Survey() {
	if isClosed(p.done) || p.blind.Load() {
		return
	}
	p.living()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, session := range p.family.Sessions() {
		if session != p.pid && !slices.Contains(p.followed, session) && p.watching.Err() == nil {
			p.followed = append(p.followed, session)
			p.followers.Go(func() { p.follow(session) })
		}
	}
}

// follow looks again whenever a session may have emptied. Otherwise the session's id would stay listed while the child
// runs on, and the system might give it to an unrelated process.
func (p *Process) follow(session int) {
	for {
		living := p.living()
		i := slices.IndexFunc(living, func(pid int) bool {
			id, _ := unix.Getsid(pid)
			return id == session
		})
		if p.watching.Err() != nil {
			return
		}
		if i < 0 {
			break
		}
		if err := awaitExit(p.watching, living[i]); err != nil {
			return
		}
	}
	p.living() // its last member may have left between the listing and the search
	p.mu.Lock()
	defer p.mu.Unlock()
	p.followed = slices.DeleteFunc(p.followed, func(id int) bool { return id == session })
}
