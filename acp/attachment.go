package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
	"bulkhead/mcpsession"
)

// attachParams is the parameters of session/new, load, resume and fork.
type attachParams struct {
	Cwd            string          `json:"cwd"`
	AdditionalDirs []string        `json:"additionalDirectories"`
	Servers        []serverEntry   `json:"mcpServers"`
	ConfigOptions  []initialOption `json:"configOptions"`
	SystemPrompt   json.RawMessage `json:"systemPrompt"`
	Meta           struct {
		Bulkhead attachMeta `json:"bulkhead"`
	} `json:"_meta"`
}

// attachMeta is _meta.bulkhead in an attach.
type attachMeta struct {
	Tools        map[string]bool `json:"tools"`
	Servers      map[string]bool `json:"servers"`
	Permissions  []engine.Rule   `json:"permissions"`
	SystemPrompt string          `json:"systemPrompt"`
	Worktree     bool            `json:"worktree"`
}

// UnmarshalJSON refuses a field that it does not know: a rule whose "resource" is misspelt would match everything.
func (m *attachMeta) UnmarshalJSON(raw []byte) error {
	type fields attachMeta
	d := json.NewDecoder(bytes.NewReader(raw))
	d.DisallowUnknownFields()
	err := d.Decode((*fields)(m))
	if err != nil {
		if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
			return fmt.Errorf("_meta.bulkhead has the unknown field %.100s: it takes tools, servers, systemPrompt, worktree "+
				"and permissions, each with action, resource and effect", field)
		}
	}
	return err
}

// initialOption is an entry of configOptions. Its value may be of any type.
type initialOption struct {
	ConfigID string          `json:"configId"`
	Value    json.RawMessage `json:"value"`
}

// text returns the value if it is a string, and otherwise "", which no picker offers.
func (o initialOption) text() (value string) {
	_ = json.Unmarshal(o.Value, &value)
	return value
}

func checkInitialOptions(options []initialOption) error {
	seen := map[string]bool{}
	for _, o := range options {
		if o.ConfigID == "" || o.Value == nil || seen[o.ConfigID] {
			return invalid(`Each entry of "configOptions" needs a "value", and a "configId" that no other has.`)
		}
		seen[o.ConfigID] = true
	}
	return nil
}

// serverEntry is an entry of mcpServers. It has the members of every type of server.
type serverEntry struct {
	Type     string      `json:"type"`
	Name     string      `json:"name"`
	Command  string      `json:"command"`
	Args     []string    `json:"args"`
	Env      namedValues `json:"env"`
	URL      string      `json:"url"`
	Headers  namedValues `json:"headers"`
	ServerID string      `json:"serverId"`
}

// namedValues is ACP's list of names and values. It takes an object too, which is what Lua makes of an empty list.
type namedValues map[string]string

func (v *namedValues) UnmarshalJSON(raw []byte) error {
	if raw[0] == '{' {
		return json.Unmarshal(raw, (*map[string]string)(v))
	}
	var list []sdk.EnvVariable // A header has the same members.
	err := json.Unmarshal(raw, &list)
	for _, entry := range list {
		if *v == nil {
			*v = namedValues{}
		}
		(*v)[entry.Name] = entry.Value
	}
	return err
}

// definition does not validate the entry. A server that is wrong fails by itself when it starts, and the user is told why.
func (a *agent) definition(s serverEntry) mcpsession.Definition {
	d := mcpsession.Definition{Name: s.Name, Transport: mcpsession.Transport(s.Type)}
	switch {
	case s.Type == "acp":
		d.Transport, d.Protocol, d.ID = mcpsession.Custom, mcpsession.ProtocolAuto, s.ServerID
		d.Dial = func(context.Context) (mcpsession.Conn, error) { return a.dial(s.ServerID) }
	case s.Type == "stdio" || s.Type == "" && (s.Command != "" || s.URL == ""):
		d.Transport, d.Env = mcpsession.Stdio, s.Env
		if s.Command != "" {
			d.Command = append([]string{s.Command}, s.Args...)
		}
	default:
		d.Transport, d.URL, d.Headers = cmp.Or(d.Transport, mcpsession.HTTP), s.URL, s.Headers
	}
	return d
}

func checkFolders(cwd string, more []string) error {
	if cwd == "" {
		return invalid(`"cwd" is missing. Give the session's folder as an absolute path.`)
	}
	for _, dir := range append([]string{cwd}, more...) {
		if !filepath.IsAbs(dir) {
			return invalid("The folder %.200q is not an absolute path.", dir)
		}
	}
	return nil
}

// attachment validates the parameters, so that a bad request opens nothing.
func (a *agent) attachment(p attachParams) (engine.Attachment, error) {
	at := engine.Attachment{Cwd: p.Cwd, AdditionalDirs: p.AdditionalDirs, Client: a.engineClient()}
	if p.SystemPrompt != nil && string(p.SystemPrompt) != "null" {
		return at, invalid(`"systemPrompt" is not supported. session/new takes text to append as _meta.bulkhead.systemPrompt.`)
	}
	for _, rule := range p.Meta.Bulkhead.Permissions {
		if err := rule.Validate(); err != nil {
			return at, invalid("In _meta.bulkhead.permissions, %v.", err)
		}
	}
	for _, s := range p.Servers {
		at.Servers = append(at.Servers, a.definition(s))
	}
	return at, cmp.Or(checkFolders(p.Cwd, p.AdditionalDirs), checkInitialOptions(p.ConfigOptions))
}

// engineClient says what the editor can do for a session.
func (a *agent) engineClient() engine.Client {
	e := a.editor.Load()
	client := engine.Client{Permissions: true, Attended: true, Forms: e.Forms, URLs: e.URLs}
	if e.ReadFile && !e.losesUnsavedChanges {
		client.ReadFile = a.readFile
	}
	if e.WriteFile && !e.losesUnsavedChanges {
		client.WriteFile = a.writeFile
	}
	return client
}

// choices is what _meta.bulkhead chooses for the session.
func (p attachParams) choices() engine.ConfigPatch {
	b := p.Meta.Bulkhead
	return engine.ConfigPatch{Tools: b.Tools, Servers: b.Servers, Permissions: b.Permissions}
}
