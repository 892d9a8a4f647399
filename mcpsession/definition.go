package mcpsession

import (
	"context"
	"encoding/json"
	"time"
)

// Transport says how a server is reached.
type Transport string

// The transports of a [Definition].
const (
	Stdio  Transport = "stdio"  // a child process
	HTTP   Transport = "http"   // Streamable HTTP, falling back to SSE
	SSE    Transport = "sse"    // the older HTTP+SSE
	Custom Transport = "custom" // whatever Definition.Dial returns
)

// The values of Definition.Protocol.
const (
	// ProtocolLegacy opens with the initialize handshake. So does an empty
	// Protocol, which moves on to discovery only if the server refuses it.
	ProtocolLegacy = "legacy"
	// ProtocolAuto tries discovery first, and then the handshake.
	ProtocolAuto = "auto"
	// Protocol20260728 insists on the revision that has no handshake.
	Protocol20260728 = "2026-07-28"
)

// Definition describes one server. Its values are literal: nothing is expanded.
type Definition struct {
	Name      string
	Transport Transport

	// Command, Dir and Env apply to Stdio. A relative or empty Dir is taken from
	// the scope's folder, and Env wins over Options.Environ.
	Command []string
	Dir     string
	Env     map[string]string

	// URL, Headers and OAuth apply to HTTP and SSE. With a nil OAuth the server
	// is never sent a stored token.
	URL     string
	Headers map[string]string
	OAuth   *OAuth

	// Dial opens a Custom connection. Functions cannot be compared, so ID stands
	// for it when a scope decides whether the definition changed.
	ID   string
	Dial func(context.Context) (Conn, error)

	// Disabled keeps the server off except where Scope.SetEnabled switches it on.
	Disabled bool
	// CodeMode is passed through to ServerInfo.
	CodeMode *bool
	Protocol string
	Timeouts Timeouts

	// IdleTimeout, if positive, stops the server after that long without a call.
	// Its catalog stays listed, and the next call starts it again.
	IdleTimeout time.Duration
	// Share lets scopes use one connection when their definitions and folders
	// are identical.
	Share bool

	// Secrets are values to mask, beyond those found in Env, Headers and URL.
	Secrets []string
}

// Timeouts bound the waits for a server. A zero field takes its default.
type Timeouts struct {
	Startup   time.Duration // connecting and the handshake
	Catalog   time.Duration // listing tools, prompts and resources
	Execution time.Duration // one call; progress restarts it, and a question to the user suspends it
}

// OAuth configures signing in to a remote server. The zero value discovers the
// authorization server and registers a client with it.
type OAuth struct {
	ClientID     string
	ClientSecret string
	Scope        string
	CallbackPort int
	RedirectURI  string
	MetadataURL  string
}

// Conn carries whole JSON-RPC messages to and from a Custom server. Read and
// Write must return when their context ends or Close is called.
type Conn interface {
	Read(context.Context) (json.RawMessage, error)
	Write(context.Context, json.RawMessage) error
	Close() error
}
