package mcpsession

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bulkhead/mcpsession/internal/secret"
	"bulkhead/mcpsession/internal/wire"
)

// The defaults of Timeouts. Startup leaves time for a launcher to download the
// server on first use.
const (
	defaultStartup   = time.Minute
	defaultCatalog   = 30 * time.Second
	defaultExecution = 10 * time.Minute
)

type secrets = secret.Set

// recipe is a definition made ready to run. It does not change.
type recipe struct {
	Definition
	problem     error  // why it cannot run
	identity    string // covers what it connects to
	fingerprint string // covers every field, and the folder
	environ     func() []string
	credentials secrets // what is plausibly one
	private     secrets // those, and every other value of Env and Headers
}

// entry is a definition in the scope that owns it.
type entry struct {
	*recipe
	owner    *Scope
	repeated bool // the list had its name more than once
	serial   int  // set by adopt
}

func (s *Scope) newEntry(def Definition, repeated bool) *entry {
	r := &recipe{Definition: def.normalized(s.dir), environ: s.environ}
	r.problem = r.check()
	r.findSecrets()
	r.identity = s.host.store.digest(struct {
		Name, Dir, URL, ID string
		Transport          Transport
		Command            []string
		Env, Headers       map[string]string
		OAuth              *OAuth
	}{r.Name, r.Dir, r.URL, r.ID, r.Transport, r.Command, r.Env, r.Headers, r.OAuth})
	r.fingerprint = s.host.store.digest(struct {
		Identity, Dir, Protocol string
		Disabled, Share         bool
		CodeMode                *bool
		Timeouts                Timeouts
		Idle                    time.Duration
		Secrets                 []string
	}{r.identity, s.dir, r.Protocol, r.Disabled, r.Share, r.CodeMode, r.Timeouts, r.IdleTimeout, r.Secrets})
	return &entry{recipe: r, owner: s, repeated: repeated}
}

// adopt returns the scope's entry with the same definition if it has one, and
// else e. It needs host.mu.
func (s *Scope) adopt(e *entry) *entry {
	for _, old := range []*entry{s.added[e.Name], s.attached[e.Name]} {
		if old != nil && old.fingerprint == e.fingerprint {
			e.serial = old.serial
			if old.repeated == e.repeated {
				return old
			}
			return e
		}
	}
	s.host.serial++
	e.serial = s.host.serial
	return e
}

// key is equal for entries that use one server. It needs host.mu.
func (e *entry) key() string {
	if e.Share && e.Transport != Custom { // a Dial belongs to whoever supplied it
		return e.fingerprint + strings.Join(e.owner.roots, "\x00")
	}
	return strconv.Itoa(e.serial)
}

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

func (r *recipe) findSecrets() {
	for _, value := range r.Secrets {
		r.credentials.Add(value)
	}
	if r.OAuth != nil {
		r.credentials.Add(r.OAuth.ClientSecret)
	}
	r.credentials.AddURL(r.URL)
	if len(r.Command) > 0 {
		r.credentials.AddArguments(r.Command[1:])
	}
	for _, values := range []map[string]string{r.Env, r.Headers} {
		for name, value := range values {
			r.credentials.AddNamed(name, value)
			if !filepath.IsAbs(value) && !strings.Contains(value, "://") { // these explain errors, and AddNamed has looked in them
				r.private.Add(value)
			}
		}
	}
	r.private = append(r.private, r.credentials...)
	r.credentials = r.credentials.Distinctive()
}
