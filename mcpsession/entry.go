package mcpsession

import (
	"strconv"
	"strings"
	"time"
)

// prepared is a definition made ready to run. It does not change.
type prepared struct {
	Definition
	problem     error  // why it cannot run
	identity    string // a hash of what it connects to
	fingerprint string // a hash of every field, and the folder
	environ     func() []string
	confinement *confinement // nil unless it is confined
	credentials secrets      // the values that look like credentials
	private     secrets      // credentials, and every other value of Env and Headers
}

// entry is a definition in the scope that owns it.
type entry struct {
	*prepared
	owner    *Scope
	repeated bool // the list had its name more than once
	serial   int  // equal for equal definitions in one scope; set by intern
}

func (s *Scope) newEntry(def Definition, repeated bool) *entry {
	r := &prepared{Definition: def.normalized(s.dir), environ: s.environ}
	r.problem = r.check()
	r.findSecrets()
	r.confinement = s.confinementOf(r.Definition)
	r.identity = s.host.store.digest(struct {
		Name, Dir, URL, ID string
		Transport          Transport
		Command            []string
		Env, Headers       map[string]string
		OAuth              *OAuth
		Confinement        *confinement `json:",omitempty"`
	}{r.Name, r.Dir, r.URL, r.ID, r.Transport, r.Command, r.Env, r.Headers, r.OAuth, r.confinement})
	r.fingerprint = s.host.store.digest(struct {
		Identity, Dir, Protocol string
		Disabled, Share         bool
		CodeMode                *bool
		Timeouts                Timeouts
		Idle                    time.Duration
		Secrets                 []string
	}{r.identity, s.dir, r.Protocol, r.Disabled, r.Share, r.CodeMode, r.Timeouts, r.IdleTimeout, r.Secrets})
	return &entry{prepared: r, owner: s, repeated: repeated}
}

// intern returns the entry to use for e. If the scope has an equal definition, the
// result has its serial, and so keeps its server. It needs host.mu.
func (s *Scope) intern(e *entry) *entry {
	for _, old := range []*entry{s.added[e.Name], s.attached[e.Name]} {
		if old != nil && old.fingerprint == e.fingerprint {
			e.serial = old.serial
			if old.repeated == e.repeated {
				return old
			}
			return e
		}
	}
	s.host.serial++
	e.serial = s.host.serial
	return e
}

// key is equal for entries that use one server. It needs host.mu.
func (e *entry) key() string {
	if e.Share && e.Transport != Custom { // a Dial belongs to whoever supplied it
		return e.fingerprint + strings.Join(e.owner.roots, "\x00")
	}
	if e.confinement != nil { // its compartment is built for these folders
		return strconv.Itoa(e.serial) + strings.Join(e.owner.roots, "\x00")
	}
	return strconv.Itoa(e.serial)
}
