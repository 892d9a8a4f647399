package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"bulkhead/internal/config/jsonc"
	"bulkhead/mcpsession"
)

// serverEntry is a server in our own words or in those of Claude, Cursor, VS Code, Zed, Gemini CLI or opencode.
type serverEntry struct {
	origin
	Type        string      `json:"type" alias:"transport,transportType" enum:"local,remote,stdio,http,streamable-http,sse" doc:"Left out, it follows from command or url."`
	Command     command     `json:"command" doc:"The program and its arguments."`
	Args        []string    `json:"args" doc:"Further arguments."`
	Cwd         string      `json:"cwd" doc:"The folder that the program starts in."`
	Environment pairs       `json:"environment" alias:"env" doc:"Variables for the program."`
	EnvFile     string      `json:"envFile" doc:"A file of NAME=value lines with more variables."`
	URL         string      `json:"url" alias:"serverUrl,httpUrl" doc:"The endpoint of a remote server."`
	Headers     pairs       `json:"headers" doc:"Headers to send with each request."`
	OAuth       oauthOption `json:"oauth" alias:"auth" doc:"False never signs in; an object says how to."`
	Disabled    *bool       `json:"disabled" doc:"Keeps the server off until a session switches it on."`
	Enabled     *bool       `json:"enabled" doc:"The opposite of disabled."`
	CodeMode    *bool       `json:"codemode" doc:"Whether the model reaches the server's tools through execute."`
	Protocol    string      `json:"protocol" enum:"legacy,auto,2026-07-28" doc:"How a connection is opened."`
	Timeout     timeouts    `json:"timeout" doc:"Milliseconds to wait."`
	IdleTimeout int         `json:"idleTimeout" doc:"Milliseconds without a call after which the server stops until it is needed."`
	Share       bool        `json:"share" doc:"Lets projects with an identical server use one process."`
}

// takeUnknown passes over other programs' keys that only describe a server or loosen their own rules. One that restricts,
// such as "disabledTools", is reported, since the user would count on it.
func (*serverEntry) takeUnknown(_ *binder, m jsonc.Member) bool {
	allTools := isOneOf(m.Key, "tools") && m.Value.String() == `["*"]`
	return allTools || isOneOf(m.Key, "source", "settings", "remote", "name", "description", "icon", "gallery", "version", "dev",
		"autoApprove", "alwaysAllow", "alwaysLoad", "trust", "_meta")
}

func (e *serverEntry) bind(b *binder, v *jsonc.Value) {
	faults := b.faults
	b.bindStruct(v, reflect.ValueOf(e).Elem())
	if b.faults > faults || e.onlySwitches() {
		return
	}
	if err := e.check(b.expander == nil); err != nil {
		b.fault(v.Line, "%v", err)
	} else if e.EnvFile != "" && b.expander != nil {
		b.under("envFile", func() { e.readEnvFile(b, v.Line) })
	}
}

func (e *serverEntry) off() bool {
	return e.Disabled != nil && *e.Disabled || e.Enabled != nil && !*e.Enabled
}

// onlySwitches reports whether the entry defines no server, but turns an earlier file's on or off.
func (e *serverEntry) onlySwitches() bool {
	defines := len(e.Command.words)+len(e.Args)+len(e.Environment)+len(e.Headers) > 0 || e.URL != "" || e.Type != ""
	return !defines && (e.Disabled != nil || e.Enabled != nil)
}

func (e *serverEntry) check(unexpanded bool) error {
	local, remote := len(e.Command.words) > 0 && strings.TrimSpace(e.Command.words[0]) != "", e.URL != ""
	switch saysLocal := e.Type == "local" || e.Type == "stdio"; {
	case local && remote:
		return errors.New(`it has both a "command" and a "url": keep one`)
	case !local && !remote:
		return errors.New(`a server needs a "command" to start or a "url" to connect to`)
	case remote && saysLocal:
		return fmt.Errorf(`the type %q needs a "command"; for a "url" write "remote"`, e.Type)
	case local && e.Type != "" && !saysLocal:
		return fmt.Errorf(`the type %q needs a "url"; for a "command" write "local"`, e.Type)
	case e.OAuth.CallbackPort > math.MaxUint16:
		return errors.New(`"callback_port" must be at most 65535`)
	}
	if err := checkURL(strings.TrimSpace(e.URL)); remote && err != nil && (!unexpanded || !hasReference(e.URL)) {
		return fmt.Errorf(`"url" %w`, err)
	}
	return nil
}

// definition converts a valid entry. Relative folders start from base, or from the session's if base is "".
func (e *serverEntry) definition(name, base, home string) mcpsession.Definition {
	d := mcpsession.Definition{
		Name: name, Disabled: e.off(), CodeMode: e.CodeMode, Protocol: e.Protocol, Share: e.Share,
		IdleTimeout: milliseconds(e.IdleTimeout),
		Timeouts: mcpsession.Timeouts{
			Startup:   milliseconds(e.Timeout.Startup),
			Catalog:   milliseconds(e.Timeout.Catalog),
			Execution: milliseconds(e.Timeout.Execution),
		},
	}
	for _, r := range e.references {
		if r.secret() {
			d.Secrets = append(d.Secrets, r.value)
		}
	}
	d.Secrets = set(append(d.Secrets, e.OAuth.ClientSecret))
	if e.URL != "" {
		d.Transport, d.URL, d.Headers = mcpsession.HTTP, strings.TrimSpace(e.URL), e.Headers
		if e.Type == "sse" {
			d.Transport = mcpsession.SSE
		}
		d.OAuth = e.oauth()
		return d
	}
	d.Transport, d.Env = mcpsession.Stdio, overlay(maps.Clone(e.Command.env), e.Environment)
	d.Dir = expandHome(e.Cwd, home)
	if base != "" {
		d.Dir = absolute(d.Dir, base)
	}
	d.Command = e.argv(d.Dir, home)
	return d
}

func (e *serverEntry) argv(dir, home string) []string {
	argv := slices.Concat(e.Command.words, e.Args)
	argv[0] = strings.TrimSpace(argv[0])
	if e.Command.line && len(argv) == 1 {
		argv = splitCommandLine(argv[0], dir, home)
	}
	argv[0] = expandHome(argv[0], home)
	return argv
}

func (e *serverEntry) oauth() *mcpsession.OAuth {
	o := e.OAuth
	for name := range e.Headers {
		o.off = o.off || strings.EqualFold(name, "Authorization")
	}
	if o.off || o.Enabled != nil && !*o.Enabled {
		return nil
	}
	return &mcpsession.OAuth{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scope: strings.Join(o.Scope, " "),
		CallbackPort: o.CallbackPort, RedirectURI: o.RedirectURI, MetadataURL: o.MetadataURL,
	}
}

func milliseconds(n int) time.Duration { return time.Duration(n) * time.Millisecond }
