package engine

import (
	"context"

	"bulkhead/mcpsession"
)

// Attachment is what a client hands over each time that it opens a session. Its servers are never stored.
type Attachment struct {
	// Cwd is the session's folder, as an absolute path. Open and Fork keep the stored one when it is empty.
	Cwd            string
	AdditionalDirs []string
	// Servers is the client's whole list. One that an earlier attachment had and this one lacks is withdrawn.
	Servers []mcpsession.Definition
	Client  Client
}

// Client says what the program that drives a session can do. The zero Client can do nothing: whatever would need
// asking is refused.
type Client struct {
	// Permissions, Forms and URLs say which kinds of Request it answers during a turn.
	Permissions, Forms, URLs bool
	// Attended says that a person watches between turns too, and can be asked about a call that a host makes.
	Attended bool
	// ReadFile and WriteFile, where set, reach files through an editor's buffers. Paths are absolute.
	ReadFile  func(ctx context.Context, sessionID, path string) (string, error)
	WriteFile func(ctx context.Context, sessionID, path, content string) error
}

// Server is the state of an MCP server that a session sees.
type Server struct {
	Name string `json:"name"`
	// Owner is session, parent or project.
	Owner string `json:"owner"`
	// Status is pending, connected, idle, disabled, failed or needs_auth. In an event it may also be removed.
	Status string `json:"status"`
	PID    int    `json:"pid,omitempty"`
	Error  string `json:"error,omitempty"`
}
