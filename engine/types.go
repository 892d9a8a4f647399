package engine

import (
	"context"
	"encoding/json"
	"time"

	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

// Rule decides the tool calls whose Action and Resource match its patterns, in which * is a wildcard. Its Effect is
// "allow", "ask" or "deny". In a list the last match wins.
type Rule = rule.Rule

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

// Config is what has been chosen for one session. It is stored with it, and inherited by its children and forks.
type Config struct {
	// Model is "provider/model". Empty means the default.
	Model string `json:"model,omitempty"`
	// Effort is one of the model's levels of reasoning. Empty means its default.
	Effort string `json:"effort,omitempty"`
	// Mode is the ID of one of Modes.
	Mode string `json:"mode,omitempty"`
	// Tools switches tools off or on by name. * is a wildcard, and the closest pattern wins.
	Tools map[string]bool `json:"tools,omitempty"`
	// Servers switches the project's servers off or on by name.
	Servers     map[string]bool `json:"servers,omitempty"`
	Permissions []Rule          `json:"permissions,omitempty"`
}

// ConfigPatch changes a Config. A nil field keeps what is there, and any other replaces it whole.
type ConfigPatch struct {
	Model       *string         `json:"model,omitempty"`
	Effort      *string         `json:"effort,omitempty"`
	Mode        *string         `json:"mode,omitempty"`
	Tools       map[string]bool `json:"tools,omitzero"`
	Servers     map[string]bool `json:"servers,omitzero"`
	Permissions []Rule          `json:"permissions,omitzero"`
}

// Mode is a way of deciding what needs asking.
type Mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Info describes a stored session.
type Info struct {
	ID             string    `json:"id"`
	ParentID       string    `json:"parentId,omitempty"`
	Cwd            string    `json:"cwd"`
	AdditionalDirs []string  `json:"additionalDirectories,omitempty"`
	Title          string    `json:"title,omitempty"`
	Archived       bool      `json:"archived,omitempty"`
	CreatedAt      time.Time `json:"createdAt"`
	UpdatedAt      time.Time `json:"updatedAt"`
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

// Tool is an entry in a session's effective list of tools.
type Tool struct {
	// Name is what the model, tool switches and rules call it.
	Name string `json:"name"`
	// Server and ServerTool are an MCP tool's server, and its name there.
	Server      string `json:"server,omitempty"`
	ServerTool  string `json:"serverTool,omitempty"`
	Description string `json:"description,omitempty"`
	// Available says that the model can call it. Otherwise Reason says what took it away.
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	// CodeMode says that the model reaches it through execute, and is not sent its definition.
	CodeMode    bool            `json:"codemode,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Meta        json.RawMessage `json:"_meta,omitempty"`
}

// Command is a slash command. A prompt whose text starts with "/" and its Name runs it.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Hint describes its arguments, if it takes any.
	Hint string `json:"hint,omitempty"`
}

// Model describes a model that can be used.
type Model struct {
	// ID is "provider/model".
	ID            string `json:"id"`
	Name          string `json:"name"`
	ContextWindow int    `json:"contextWindow"`
	Images        bool   `json:"images,omitempty"`
	// Efforts lists the levels of reasoning that it takes, weakest first.
	Efforts []string `json:"efforts,omitempty"`
	// InputPrice and OutputPrice are in US dollars for a million tokens.
	InputPrice  float64 `json:"inputPrice,omitempty"`
	OutputPrice float64 `json:"outputPrice,omitempty"`
}

// Provider describes a source of models. It holds no secret.
type Provider struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// API is openai-chat, openai-responses, anthropic or gemini.
	API     string `json:"api"`
	BaseURL string `json:"baseURL"`
	// KeyVar is the variable that usually holds its key.
	KeyVar string `json:"keyVar,omitempty"`
	// Source says where its key or address comes from: environment, stored, settings, editor, or nowhere when empty.
	Source   string `json:"source,omitempty"`
	Usable   bool   `json:"usable"`
	Disabled bool   `json:"disabled,omitempty"`
}

// Route sends a provider's requests elsewhere, or disables the provider, for as long as the Engine lives.
type Route struct {
	API, BaseURL string
	Headers      map[string]string
	Disabled     bool
}
