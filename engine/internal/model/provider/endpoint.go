package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/wire"
	"bulkhead/internal/config"
)

const (
	// hostedStall allows for a model that reasons at length and shows none of it.
	hostedStall = 5 * time.Minute
	// localStall allows for loading a model and reading a long prompt on a CPU.
	localStall = 30 * time.Minute
)

// endpoint is a provider with its preset, environment, stored key, settings and editor's override laid over each other.
type endpoint struct {
	config.Provider
	id string
	// preset is zero for a provider that only settings know.
	preset preset
	// source says where the key, or else the provider, came from.
	source string
	keyVar string
	// configured says that settings or the editor name the provider, and moved that they give its address.
	configured, moved bool
}

// ids lists the providers of settings and the editor, and then the other presets.
func (r *Registry) ids(s *config.Settings) []string {
	r.mu.Lock()
	named := slices.AppendSeq(slices.Collect(maps.Keys(s.Providers)), maps.Keys(r.overrides))
	r.mu.Unlock()
	slices.Sort(named)
	ids := slices.Compact(named)
	for _, p := range presets() {
		if !slices.Contains(ids, p.id) {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// endpoint returns nil for a provider that nothing defines.
func (r *Registry) endpoint(s *config.Settings, id string) *endpoint {
	e := &endpoint{id: id}
	all := presets()
	if i := slices.IndexFunc(all, func(p preset) bool { return p.id == id }); i >= 0 {
		e.preset = all[i]
	}
	e.Provider, e.configured = s.Providers[id]
	r.mu.Lock()
	override, overridden := r.overrides[id]
	r.mu.Unlock()
	if e.preset.id == "" && !e.configured && !overridden {
		return nil
	}
	r.findKey(e)
	r.findAddress(e)
	if overridden {
		e.override(override)
	}
	return e
}

// findKey prefers settings, then a stored key, then the environment: the more deliberate, the stronger.
func (r *Registry) findKey(e *endpoint) {
	if len(e.preset.keyVars) > 0 {
		e.keyVar = e.preset.keyVars[0]
	}
	e.APIKey = strings.TrimSpace(e.APIKey)
	if e.APIKey != "" {
		e.source = "settings"
		return
	}
	if r.keys != nil {
		e.APIKey = strings.TrimSpace(r.keys.Get(e.id))
		if e.APIKey != "" {
			e.source = "stored"
			return
		}
	}
	for _, name := range e.preset.keyVars {
		e.APIKey = strings.TrimSpace(r.env.Get(name))
		if e.APIKey != "" {
			e.source, e.keyVar = "environment", name
			return
		}
	}
	if e.configured && (e.BaseURL != "" || e.preset.local) {
		e.source = "settings"
	}
}

func (r *Registry) findAddress(e *endpoint) {
	e.moved = e.BaseURL != ""
	api := e.preset.api
	if !e.moved && e.preset.urlVar != "" {
		e.BaseURL = strings.TrimSpace(r.env.Get(e.preset.urlVar))
		// OPENAI_BASE_URL mostly points at a compatible server, and those all have the chat API.
		if e.id == "openai" && e.BaseURL != "" && !strings.Contains(e.BaseURL, "openai.") {
			api = apiChat
		}
	}
	e.API = cmp.Or(e.API, api, apiChat)
	e.BaseURL = cmp.Or(e.BaseURL, e.preset.baseURL)
	if e.BaseURL != "" {
		e.BaseURL = e.preset.complete(e.BaseURL, e.API)
	}
}

func (e *endpoint) override(o config.Provider) {
	e.Disabled = o.Disabled
	if o.Disabled {
		return
	}
	if o.BaseURL != "" && o.BaseURL != e.BaseURL {
		// The user's credentials were not meant for another address.
		e.BaseURL, e.APIKey, e.Headers = o.BaseURL, "", nil
	}
	e.API, e.APIKey = cmp.Or(o.API, e.API), cmp.Or(o.APIKey, e.APIKey)
	e.StallTimeout = cmp.Or(o.StallTimeout, e.StallTimeout)
	if o.Headers != nil {
		e.Headers = o.Headers
	}
	if o.Models != nil {
		e.Models = o.Models
	}
	e.source, e.configured, e.moved = "editor", true, e.moved || o.BaseURL != ""
}

// check says why the provider cannot be used, if it cannot.
func (e *endpoint) check() error {
	fail := func(kind model.Failure, format string, args ...any) error {
		return &model.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
	}
	u, err := url.Parse(e.BaseURL)
	elsewhere := e.moved && e.BaseURL != e.preset.baseURL
	switch {
	case e.Disabled:
		return fail(model.Permanent, "The provider %s is disabled. Enable it, or choose another model.", e.id)
	case dialectOf(e.API) == nil:
		return fail(model.Permanent, "The api of provider %s is %q. Make it one of %s.", e.id, e.API, strings.Join(APIs(), ", "))
	case e.APIKey == "" && len(e.preset.keyVars) > 0 && !elsewhere && len(e.Headers) == 0:
		return fail(model.Unauthorized, "There is no API key for %s. Set %s, or run `bulkhead auth login %s`.", e.preset.name, e.keyVar, e.id)
	case e.BaseURL == "" && e.preset.urlVar != "":
		return fail(model.Permanent, "The provider %s has no address. Set %s, or its baseURL in settings.", e.id, e.preset.urlVar)
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return fail(model.Permanent, "The provider %s needs a baseURL that starts with http:// or https://.", e.id)
	}
	return nil
}

// isOllama reports whether the name or the port says so. The server's list may show it too.
func (e *endpoint) isOllama() bool {
	u, err := url.Parse(e.BaseURL)
	return e.preset.id == "ollama" || err == nil && u.Port() == "11434"
}

// target returns the endpoint's part of a wire.Target.
func (e *endpoint) target() *wire.Target {
	t := &wire.Target{Provider: e.id, Preset: e.preset.id, BaseURL: e.BaseURL, APIKey: e.APIKey, Headers: e.Headers, KeyHelp: e.keyHelp()}
	t.Transport = e.transport
	switch {
	case e.StallTimeout > 0:
		t.Stall = time.Duration(min(e.StallTimeout, 1<<31-1)) * time.Millisecond
	case t.Local() || e.preset.local:
		t.Stall = localStall
	default:
		t.Stall = hostedStall
	}
	return t
}

func (e *endpoint) keyHelp() string {
	login := "`bulkhead auth login " + e.id + "`"
	switch {
	case e.source == "editor":
		return "Check the provider's credentials in the editor."
	case e.APIKey == "":
		return "None is set: run " + login + ", or give the provider an apiKey in settings."
	case e.source == "environment":
		return "It came from " + e.keyVar + ": correct that, or run " + login + "."
	case e.source == "stored":
		return "Run " + login + " to store another."
	}
	return "Correct the provider's apiKey in settings."
}
