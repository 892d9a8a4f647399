// Package provider finds the models that a user can use, and opens them.
//
// A provider is a preset, an entry in settings, or both. What is known of a model comes from the catalog, else from
// the provider's own list, and settings correct either. No server is contacted unless the user has named it or given
// a key for it.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/catalog"
	"bulkhead/engine/internal/model/wire"
	"bulkhead/internal/budget"
	"bulkhead/internal/config"
)

// Registry serves all sessions of a process. It is safe for concurrent use.
type Registry struct {
	env    config.Env
	keys   *config.Keys
	log    *zap.Logger
	client *wire.Client

	// mu guards the maps, and is never held during a request.
	mu        sync.Mutex
	overrides map[string]config.Provider
	// listings holds what each provider last said of its models.
	listings map[string]*listing
}

// NewRegistry reads no file and opens no connection. keys and log may be nil.
func NewRegistry(env config.Env, keys *config.Keys, bodies *budget.Budget, log *zap.Logger) *Registry {
	return &Registry{
		env: env, keys: keys, log: cmp.Or(log, zap.NewNop()), client: wire.NewClient(env, bodies),
		overrides: map[string]config.Provider{}, listings: map[string]*listing{},
	}
}

// Close ends idle connections. Steps must have returned.
func (r *Registry) Close() { r.client.Close() }

// Override replaces what p sets of a provider, until the process ends.
func (r *Registry) Override(id string, p config.Provider) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.overrides[id] = p
}

// Model is a model that is ready to talk to.
type Model struct {
	Info model.Info
	// Fingerprint changes when the endpoint, the key or Info does. It reveals none of them.
	Fingerprint string

	client *wire.Client
	target *wire.Target
	api    string
	ollama bool
	// window is the context size that settings give, or zero.
	window int
}

// Converse starts a conversation.
func (m *Model) Converse() model.Conversation {
	conversation := m.client.Converse(m.target, dialectOf(m.api)(m.target))
	if m.ollama && !inCloud(m.target.Model) {
		return newOllamaConversation(m, conversation)
	}
	return conversation
}

// Open returns the model that id, "provider/model", names. It need not be one that Models lists. A provider's name
// alone stands for its default model.
func (r *Registry) Open(ctx context.Context, s *config.Settings, id, sessionID string) (*Model, error) {
	providerID, name, _ := strings.Cut(strings.TrimSpace(id), "/")
	e := r.endpoint(s, providerID)
	if e == nil {
		e = r.endpoint(s, strings.ToLower(providerID))
	}
	if e == nil {
		return nil, &model.Error{Message: fmt.Sprintf(
			"The model %q names no known provider. Write it as provider/model, where provider is in settings or one of: %s.",
			id, strings.Join(r.ids(s), ", "))}
	}
	err := e.check()
	if err == nil && name == "" {
		name, err = r.defaultOf(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	listed := &listing{}
	if _, known := catalog.Find(e.preset.id, name); !known && (e.Models[name].ContextWindow == 0 || e.preset.local || e.isOllama()) {
		listed = r.list(ctx, e, name)
	}
	t := e.describe(name, listed)
	t.Session = sessionID
	return &Model{
		Info: t.Info, Fingerprint: wire.Digest(fmt.Sprint(e.API, *t), 26),
		client: r.client, target: t, api: e.API, ollama: listed.ollama || e.preset.id == "ollama", window: e.Models[name].ContextWindow,
	}, nil
}

// Default returns the model of a new session: BULKHEAD_MODEL, else the one in settings, else the default of the first
// provider that can be used.
func (r *Registry) Default(ctx context.Context, s *config.Settings) (string, error) {
	if id := r.chosen(s); id != "" {
		e := r.endpoint(s, strings.TrimSuffix(id, "/"))
		if e == nil || e.check() != nil {
			return id, nil // Open judges it
		}
		return r.defaultID(ctx, e)
	}
	var first error
	for _, e := range r.usable(s) {
		id, err := r.defaultID(ctx, e)
		if err == nil {
			return id, nil
		}
		first = cmp.Or(first, err)
	}
	// A provider that is half set up is the likeliest thing that the user meant.
	for _, id := range r.ids(s) {
		if e := r.endpoint(s, id); e.source != "" && !e.Disabled {
			first = cmp.Or(first, e.check())
		}
	}
	if first != nil {
		return "", first
	}
	return "", &model.Error{Kind: model.Unauthorized, Message: "No model is set up. Run `bulkhead auth login`, or set a key such as " +
		"ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY. For a local server, set BULKHEAD_MODEL to " +
		"ollama/NAME, lmstudio/NAME or llamacpp/NAME."}
}

func (r *Registry) chosen(s *config.Settings) string {
	return cmp.Or(strings.TrimSpace(r.env.Get("BULKHEAD_MODEL")), strings.TrimSpace(s.Model))
}

func (r *Registry) defaultID(ctx context.Context, e *endpoint) (string, error) {
	name, err := r.defaultOf(ctx, e)
	if err != nil {
		return "", err
	}
	return e.id + "/" + name, nil
}

func (r *Registry) defaultOf(ctx context.Context, e *endpoint) (string, error) {
	names, usual := e.names(), e.preset.model
	entries := catalog.Models(e.preset.id)
	if i := slices.IndexFunc(entries, func(m catalog.Entry) bool { return m.Default }); i >= 0 {
		usual = cmp.Or(usual, entries[i].ID)
	}
	switch {
	case usual != "" && (len(names) == 0 || slices.Contains(names, usual)):
		return usual, nil
	case len(names) > 0:
		return names[0], nil
	}
	l := r.list(ctx, e, "")
	if len(l.models) > 0 {
		return l.models[0].ID, nil
	}
	why := "Its server lists none."
	if l.err != nil {
		why = e.target().Explain(l.err).Message
	}
	return "", &model.Error{Message: fmt.Sprintf("No model of provider %s is known. %s To name one, set \"model\" to %s/NAME.", e.id, why, e.id)}
}

// usable returns the providers that could serve a request and that the user has named or given a key for.
func (r *Registry) usable(s *config.Settings) []*endpoint {
	var endpoints []*endpoint
	for _, id := range r.ids(s) {
		if e := r.endpoint(s, id); r.isUsable(s, e) {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints
}

func (r *Registry) isUsable(s *config.Settings, e *endpoint) bool {
	names := func(id string) bool { return strings.HasPrefix(id+"/", e.id+"/") }
	return e.check() == nil && (!e.preset.local || e.source != "" || names(r.chosen(s)) || names(s.Model))
}

// Models lists the models of the providers that can be used. A local preset, and one whose models neither settings nor
// the catalog list, is asked for them.
func (r *Registry) Models(ctx context.Context, s *config.Settings) []model.Info {
	endpoints := r.usable(s)
	lists := make([][]model.Info, len(endpoints))
	var asking sync.WaitGroup
	for i, e := range endpoints {
		asking.Go(func() { lists[i] = r.modelsOf(ctx, s, e) })
	}
	asking.Wait()
	return slices.Concat(lists...)
}

func (r *Registry) modelsOf(ctx context.Context, s *config.Settings, e *endpoint) []model.Info {
	names := e.names()
	entries := catalog.Models(e.preset.id)
	chosen, isChosen := strings.CutPrefix(r.chosen(s), e.id+"/")
	listed := &listing{}
	if len(names)+len(entries) == 0 || e.preset.local {
		listed = r.list(ctx, e, chosen)
	}
	for _, entry := range entries {
		names = append(names, entry.ID)
	}
	for _, m := range listed.models {
		if _, set := e.Models[strings.TrimSuffix(m.ID, ":latest")]; !set {
			names = append(names, m.ID)
		}
	}
	if isChosen {
		names = append(names, chosen)
	}
	var infos []model.Info
	seen := map[string]bool{"": true}
	for _, name := range append(names, e.preset.model) {
		if !seen[name] {
			infos, seen[name] = append(infos, e.describe(name, listed).Info), true
		}
	}
	return infos
}

// Status describes a provider. It holds no secret.
type Status struct {
	ID, Name, API, BaseURL string
	// KeyVar is the variable from which a preset takes its key.
	KeyVar string
	// Source is where the key, or else the provider, came from: "environment", "stored", "settings", "editor" or "".
	Source           string
	Usable, Disabled bool
}

// Providers describes the configured providers and the presets. It contacts none.
func (r *Registry) Providers(s *config.Settings) []Status {
	var all []Status
	for _, id := range r.ids(s) {
		e := r.endpoint(s, id)
		all = append(all, Status{
			ID: id, Name: cmp.Or(e.preset.name, id), API: e.API, BaseURL: wire.PublicURL(e.BaseURL), KeyVar: e.keyVar,
			Source: e.source, Usable: r.isUsable(s, e), Disabled: e.Disabled,
		})
	}
	return all
}
