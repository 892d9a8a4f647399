package mcpsession

import (
	"errors"
	"fmt"
)

// Errors that a scope's methods wrap.
var (
	ErrNoServer     = errors.New("no such MCP server")
	ErrNotConnected = errors.New("MCP server is not connected")
	ErrClosed       = errors.New("the scope is closed")
)

func ofServer(server string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("MCP server %q: %w", server, err)
}

func replaced(name string) error {
	return fmt.Errorf("%w: %q was replaced by another server of that name, so the call was not made", ErrNotConnected, name)
}

// unavailable says why the server takes no calls.
func (b binding) unavailable() error {
	if b.server == nil {
		return fmt.Errorf("%w: %q is switched off", ErrNotConnected, b.entry.Name)
	}
	return fmt.Errorf("%w: %q: %s", ErrNotConnected, b.entry.Name, b.state.problem)
}
