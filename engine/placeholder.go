package engine

import (
	"context"
	"errors"
	"slices"

	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/store"
	"bulkhead/mcpsession"
)

// placeholderID marks the definition of a placeholder: a failed server that keeps the name of one that the session owned
// before it was closed. Without it, a call meant for that server would reach another of its name, with other credentials.
const placeholderID = "bulkhead:placeholder"

// placeholders returns one for each server that the stored session owned, that a does not bring, and whose name the project
// or the parent has too.
func (e *Engine) placeholders(row store.Session, parent *Session, a Attachment) (defs []mcpsession.Definition) {
	owned := record.StoredOwnServers(row)
	if len(owned) == 0 {
		return nil
	}
	inherited := e.inheritedServers(parent, a.Cwd)
	for _, name := range owned {
		brought := slices.ContainsFunc(a.Servers, func(d mcpsession.Definition) bool { return d.Name == name })
		if !brought && slices.Contains(inherited, name) {
			defs = append(defs, mcpsession.Definition{Name: name, Transport: mcpsession.Custom, ID: placeholderID, Dial: dialPlaceholder})
		}
	}
	return defs
}

// inheritedServers names the servers that a session gets from its parent, or else from the project in dir.
func (e *Engine) inheritedServers(parent *Session, dir string) (names []string) {
	if parent != nil {
		for _, server := range parent.Servers() {
			names = append(names, server.Name)
		}
		return names
	}
	for _, def := range e.settings.Load(dir).Servers {
		names = append(names, def.Name)
	}
	return names
}

func dialPlaceholder(context.Context) (mcpsession.Conn, error) {
	return nil, errors.New("it was released when the session closed: add it again, or remove it to use the other server of that name")
}
