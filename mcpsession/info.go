package mcpsession

import (
	"encoding/json"
	"slices"
	"strings"
)

// Owner says whose a server is, as seen from one scope.
type Owner string

// The owners of a server.
const (
	OwnerSession Owner = "session" // the scope itself
	OwnerParent  Owner = "parent"  // an ancestor that is not a project
	OwnerProject Owner = "project" // a scope made with ScopeOptions.Project
)

// Status is the state of a server.
type Status string

// The statuses of a server.
const (
	Pending   Status = "pending"    // starting, or restarting after a crash
	Connected Status = "connected"  // ready
	Idle      Status = "idle"       // stopped; its next call starts it
	Disabled  Status = "disabled"   // switched off or disconnected
	Failed    Status = "failed"     // ServerInfo.Error says why
	NeedsAuth Status = "needs_auth" // waiting for Scope.Login
)

// View is what a scope saw at one moment. It is shared: do not modify it.
type View struct {
	Servers []ServerInfo // sorted by name
}

// Server returns the server of that name.
func (v *View) Server(name string) (ServerInfo, bool) {
	i, ok := slices.BinarySearchFunc(v.Servers, name, func(s ServerInfo, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !ok {
		return ServerInfo{}, false
	}
	return v.Servers[i], true
}

// ServerInfo describes a server and what it offers. The lists stay filled while
// it is idle or restarting, and are empty while it is failed or disabled.
type ServerInfo struct {
	Name   string
	Owner  Owner
	Status Status
	PID    int    // of a running Stdio server
	Error  string // the cause and the last lines of stderr, with secrets masked

	// Identity is a hash of what the definition connects to, credentials
	// included. It reveals no secret, and is the same in every process that has
	// the same Options.DataDir.
	Identity string
	CodeMode *bool

	Instructions string
	Tools        []Tool
	Prompts      []Prompt
	Resources    []Resource
	Templates    []Template
	HasResources bool     // it may serve resources that it does not list
	Warnings     []string // what was left out of the lists, and why
}

// Change reports that a server, as one scope sees it, appeared, changed or left.
type Change struct {
	Server  ServerInfo
	Catalog bool // its lists or instructions changed, and not merely its status
	Removed bool
}

// Tool is a tool that a server lists.
type Tool struct {
	Name         string
	Title        string
	Description  string
	InputSchema  json.RawMessage // always a JSON object of type "object"
	OutputSchema json.RawMessage `json:",omitempty"`
	Meta         json.RawMessage `json:",omitempty"` // its _meta, untouched
	ReadOnly     bool            // the server's own claim
	AppOnly      bool            // meant for an MCP App, and not for a model

	asTask bool // it runs only as a task
}

// Prompt is a prompt that a server lists.
type Prompt struct {
	Name        string
	Description string
	Arguments   []PromptArgument
}

// PromptArgument is a named blank in a [Prompt].
type PromptArgument struct {
	Name        string
	Description string
	Required    bool
}

// Resource is a resource that a server lists.
type Resource struct {
	URI         string
	Name        string
	Description string
	MIME        string
}

// Template describes a family of resources by an RFC 6570 URI template.
type Template struct {
	URITemplate string
	Name        string
	Description string
	MIME        string
}
