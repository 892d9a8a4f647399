package permission

// Class is the sort of thing that a call does. It sets the default, and what each mode makes of it.
type Class int

// The classes.
const (
	// Harmless calls touch nothing outside the session, and are allowed unless a rule says otherwise.
	Harmless Class = iota
	Read
	Edit
	Command
	Network
	// MCP is a call to a server; MCPRead is one that the server says changes nothing. Both ask by default.
	MCP
	MCPRead
)

// Need is one thing that a call must be permitted to do.
type Need struct {
	// Action is the tool's name, or "edit" for every tool that changes a file.
	Action string
	// Resource is a resolved absolute path, one simple command, a URL, or empty.
	Resource string
	Class    Class
	// Server is the identity of the MCP server that would serve the call. An "always" answer binds to it.
	Server string
}
