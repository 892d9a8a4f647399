package mcpsession

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bulkhead/mcpsession/internal/wire"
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

// The defaults of Timeouts. Startup leaves time for a launcher to download the
// server on first use.
const (
	defaultStartup   = time.Minute
	defaultCatalog   = 30 * time.Second
	defaultExecution = 10 * time.Minute
)

// normalized returns a copy that shares no memory with d, with defaults filled in.
func (d Definition) normalized(dir string) Definition {
	d.Command, d.Secrets = append([]string(nil), d.Command...), append([]string(nil), d.Secrets...)
	d.Env, d.Headers = cloneMap(d.Env), cloneMap(d.Headers)
	if d.OAuth != nil {
		d.OAuth = new(*d.OAuth)
	}
	if d.CodeMode != nil {
		d.CodeMode = new(*d.CodeMode)
	}
	switch {
	case d.Transport != "":
	case d.Dial != nil:
		d.Transport = Custom
	case d.URL != "":
		d.Transport = HTTP
	default:
		d.Transport = Stdio
	}
	if d.Transport == Stdio && !filepath.IsAbs(d.Dir) {
		d.Dir = filepath.Join(dir, d.Dir)
	}
	d.Timeouts = Timeouts{
		Startup:   cmp.Or(d.Timeouts.Startup, defaultStartup),
		Catalog:   cmp.Or(d.Timeouts.Catalog, defaultCatalog),
		Execution: cmp.Or(d.Timeouts.Execution, defaultExecution),
	}
	return d
}

// cloneMap makes an empty map nil, so that the two compare as equal.
func cloneMap(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return maps.Clone(m)
}

func (d Definition) remote() bool { return d.Transport == HTTP || d.Transport == SSE }

func (d Definition) check() error {
	switch {
	case strings.TrimSpace(d.Name) == "":
		return errors.New("the server has no name")
	case !slices.Contains([]string{"", ProtocolLegacy, ProtocolAuto, Protocol20260728}, d.Protocol):
		return fmt.Errorf("its protocol is %q, and must be %s, %s or %s", d.Protocol, ProtocolLegacy, ProtocolAuto, Protocol20260728)
	case min(d.Timeouts.Startup, d.Timeouts.Catalog, d.Timeouts.Execution, d.IdleTimeout) < 0:
		return errors.New("one of its timeouts is negative")
	case d.remote():
		return d.checkRemote()
	case d.Transport == Stdio:
		return d.checkLocal()
	case d.Transport != Custom:
		return fmt.Errorf("its transport is %q, and must be %s, %s or %s", d.Transport, Stdio, HTTP, SSE)
	case d.Dial == nil:
		return errors.New("it has a custom transport and no way to dial it")
	}
	return nil
}

func (d Definition) checkLocal() error {
	if len(d.Command) == 0 || d.Command[0] == "" {
		return errors.New("it has no command")
	}
	for name, value := range d.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			name, _, _ = strings.Cut(name, "=") // what follows may be a secret
			return fmt.Errorf("its variable %q is not valid: a name cannot be empty or hold =, and neither it nor a value can hold NUL", name)
		}
	}
	return nil
}

func (d Definition) checkRemote() error {
	if u, err := url.Parse(d.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return errors.New("its URL must start with https:// or http:// and name a host")
	}
	for name, value := range d.Headers {
		if !wire.IsToken(name) || strings.ContainsAny(value, "\r\n\x00") {
			name, _, _ = strings.Cut(name, ":") // what follows may be a secret
			return fmt.Errorf("its header %q is not valid: a name cannot hold a space or colon, nor a value a line break", name)
		}
	}
	return nil
}
