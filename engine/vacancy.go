package engine

import (
	"context"
	"errors"
	"slices"

	"bulkhead/engine/internal/store"
	"bulkhead/mcpsession"
)

// vacancyID marks the definition of a vacancy: a failed server that holds the place of one that the session owned before
// it was closed. Without it, a call meant for that server would reach another of its name, with other credentials.
const vacancyID = "bulkhead:vacancy"

// vacancies returns one for each server that the stored session owned, that a does not bring, and whose name the project
// or the parent has too.
func (e *Engine) vacancies(row store.Session, parent *Session, a Attachment) (defs []mcpsession.Definition) {
	st, _ := decodeState(row.State) // opening reports the damage
	var project []mcpsession.Definition
	if parent == nil && len(st.OwnServers) > 0 {
		project = e.settings.Load(a.Cwd).Servers
	}
	for _, name := range st.OwnServers {
		named := func(d mcpsession.Definition) bool { return d.Name == name }
		above := slices.ContainsFunc(project, named)
		if parent != nil {
			_, above = parent.scope.View().Server(name)
		}
		if above && !slices.ContainsFunc(a.Servers, named) {
			defs = append(defs, mcpsession.Definition{Name: name, Transport: mcpsession.Custom, ID: vacancyID, Dial: dialVacancy})
		}
	}
	return defs
}

func dialVacancy(context.Context) (mcpsession.Conn, error) {
	return nil, errors.New("it was released when the session closed: add it again, or remove it to use the other server of that name")
}

// noteAttached takes in an attachment's servers. The next commit stores their names.
func (s *Session) noteAttached(servers []mcpsession.Definition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vacant, s.state.OwnServers = nil, s.ownServers()
	for _, def := range servers {
		if def.ID == vacancyID {
			s.vacant = append(s.vacant, def.Name)
		}
	}
}

// dropVacancy removes the vacancy of that name, which a server that was added has only covered.
func (s *Session) dropVacancy(name string) {
	s.mu.Lock()
	vacant := slices.Contains(s.vacant, name)
	s.mu.Unlock()
	if vacant {
		_ = s.scope.Remove(name) // it may be gone already
	}
}

// storeOwnServers commits the names of the session's servers, if they have changed.
func (s *Session) storeOwnServers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if names := s.ownServers(); !slices.Equal(names, s.state.OwnServers) {
		s.state.OwnServers = names
		_ = s.commit(store.Change{}) // the next commit tries again
	}
}

func (s *Session) ownServers() (names []string) {
	for _, server := range s.scope.View().Servers {
		if server.Owner == mcpsession.OwnerSession {
			names = append(names, server.Name)
		}
	}
	return names
}
