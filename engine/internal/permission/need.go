package permission

import "bulkhead/engine/internal/permission/shell"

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
	// Connect is a connection from a compartment.
	Connect
)

// Need is one thing that a call must be permitted to do.
type Need struct {
	// Action is the tool's name, or "edit" for every tool that changes a file.
	Action string
	// Resource is a resolved absolute path, one simple command, a URL, HOST:PORT, or empty.
	Resource string
	Class    Class
	// Server is the identity of the MCP server that would serve the call. An "always" answer binds to it.
	Server string
	// Tool is the tool's name where that is not Action. Rules may use either.
	Tool string
	// Named is the absolute path by which Resource was reached, where links make the two differ. It can only make a
	// decision stricter: a .env that links to some other file is still a .env.
	Named string
	// Incidental marks a need that comes with another of its call, as an edit reads the file that it changes. It counts
	// only where it is denied, or asked about by name.
	Incidental bool

	// unresolved marks a path that is known only when a command runs. Resource is then its source text.
	unresolved bool
	// redirected marks a file that the shell opens for a command.
	redirected bool
	// command is what parsing found out about a need of class Command.
	command *shell.Command
	// wall is what holds the command that has this need.
	wall Wall
	// opening marks a path that a confined command asks to have opened. No mode allows that by itself.
	opening bool
	// folder marks an opening that is for a folder.
	folder bool
}

// String names the need in a sentence.
func (n Need) String() string {
	switch {
	case n.Class == Command:
		return "`" + n.Resource + "`"
	case n.Resource == "":
		return n.Action
	}
	return n.Action + " " + n.Resource
}

// MayWrite reports whether n is a command that is neither known to only read, nor held to that.
func (n Need) MayWrite() bool {
	return n.Class == Command && n.wall.Confinement != Reading && (n.command == nil || !n.command.ReadOnly)
}

// as returns the need to read or to edit the file of n, depending on class.
func (n Need) as(class Class) Need {
	file := fileNeed(class, n.Resource)
	file.Named = n.Named
	return file
}

func (n Need) isPath() bool { return (n.Class == Read || n.Class == Edit) && n.Resource != "" }

// opaque reports whether Resource leaves open what the call would really do.
func (n Need) opaque() bool { return n.unresolved || n.command != nil && n.command.Opaque }

func fileNeed(class Class, path string) Need {
	if class == Read {
		return Need{Action: "read", Class: Read, Resource: path}
	}
	return Need{Action: "edit", Class: Edit, Resource: path}
}
