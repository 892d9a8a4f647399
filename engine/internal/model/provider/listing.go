package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"bulkhead/engine/internal/model/catalog"
	"bulkhead/engine/internal/model/wire"
)

const (
	// listTimeout bounds all the questions to one server, since a session waits for the answers.
	listTimeout = 2 * time.Second
	// A local server's list is cached only briefly, since it changes as models are loaded.
	localFresh  = 10 * time.Second
	hostedFresh = time.Hour
	failedFresh = 10 * time.Second
)

// listing is what a provider said of its models. It is not changed once stored.
type listing struct {
	// digest identifies the address and key that were asked.
	digest string
	until  time.Time
	models []listedModel
	// ollama says that the server is an Ollama, whatever the provider is called.
	ollama bool
	err    error
}

// listedModel is a model as its server describes it.
type listedModel struct {
	catalog.Entry
	// noTools and oneCall tell what its chat template lacks.
	noTools, oneCall bool
	// textOnly says that in any API its server takes no documents, and only text in a result.
	textOnly bool
	// routed says that llama.cpp starts it on demand, and anyName that it answers whichever model is asked for.
	routed, anyName bool
	// created changes when the model does. Until then, description stays valid.
	created     int64
	description *description
}

// find returns the model that a name stands for, or a zero one.
func (l *listing) find(name string) listedModel {
	for _, m := range l.models {
		if m.ID == name || m.anyName || l.ollama && sameAtOllama(m.ID, name) {
			return m
		}
	}
	return listedModel{}
}

// list returns a provider's own list of models, from the cache while that is fresh. The model that is wanted, if any,
// is asked about first, since time may run out.
func (r *Registry) list(ctx context.Context, e *endpoint, wanted string) *listing {
	t := e.target()
	// A local server that imitates Anthropic's API has OpenAI's list too.
	if e.API == apiGemini || e.API == apiAnthropic && !t.Local() {
		return &listing{}
	}
	l := &listing{digest: wire.Digest(fmt.Sprint(e.API, t.BaseURL, t.APIKey, t.Headers), 26)}
	r.mu.Lock()
	old := r.listings[e.id]
	r.mu.Unlock()
	if old != nil && old.digest != l.digest {
		old = nil
	}
	if old != nil && time.Now().Before(old.until) {
		return old
	}
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	s := &server{client: r.client, target: t, api: e.API, wanted: wanted, before: cmp.Or(old, &listing{}), isOllama: e.isOllama()}
	l.models, l.err = s.models(limited)
	l.ollama, l.err = s.isOllama, cmp.Or(l.err, limited.Err())
	fresh := hostedFresh
	if t.Local() {
		fresh = localFresh
	}
	if l.err != nil {
		r.log.Info("could not list models", zap.String("provider", e.id), zap.Error(t.Explain(l.err)))
		fresh = failedFresh
		if old != nil && len(old.models) > 0 {
			// A busy server's models have not changed, and a guess at their windows could start a compaction.
			l.models, l.ollama = keepKnown(l.models, old), old.ollama
		}
	}
	l.until = time.Now().Add(fresh)
	if ctx.Err() == nil {
		r.mu.Lock()
		r.listings[e.id] = l
		r.mu.Unlock()
	}
	return l
}

// keepKnown returns the models of the old list, with the descriptions that Ollama gave before the new listing failed.
func keepKnown(unfinished []listedModel, old *listing) []listedModel {
	models := slices.Clone(old.models)
	for _, m := range unfinished {
		if i := slices.IndexFunc(models, func(o listedModel) bool { return o.ID == m.ID }); i >= 0 && models[i].description == nil && m.description != nil {
			models[i] = m
		}
	}
	return models
}

// server asks an OpenAI-compatible server about its models.
type server struct {
	client      *wire.Client
	target      *wire.Target
	api, wanted string
	before      *listing
	isOllama    bool
}

func (s *server) models(ctx context.Context) ([]listedModel, error) {
	var list struct {
		Data []struct {
			ID               string `json:"id"`
			OwnedBy          string `json:"owned_by"`
			Created          int64  `json:"created"`
			ContextLength    int    `json:"context_length"`
			ContextWindow    int    `json:"context_window"`
			MaxContextLength int    `json:"max_context_length"`
			MaxModelLen      int    `json:"max_model_len"`
			Meta             struct {
				Context int `json:"n_ctx"`
			} `json:"meta"`
			Status struct {
				Args []string `json:"args"`
			} `json:"status"`
			Architecture struct {
				Inputs []string `json:"input_modalities"`
			} `json:"architecture"`
			Capabilities struct {
				Vision bool  `json:"vision"`
				Tools  *bool `json:"function_calling"`
			} `json:"capabilities"`
		} `json:"data"`
	}
	address := s.target.URL("/models", nil)
	if s.api == apiAnthropic {
		address = s.target.URL("/v1/models", nil)
	}
	if err := wire.Fetch(ctx, s.client, s.target, address, s.target.Bearer(), nil, &list); err != nil {
		return nil, err
	}
	var entries []listedModel
	owners := map[string]bool{}
	for _, m := range list.Data {
		owners[m.OwnedBy] = true
		if m.ID != "" && !strings.Contains(strings.ToLower(m.ID), "embed") && or(m.Capabilities.Tools, true) {
			window := max(cmp.Or(m.Meta.Context, m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContextLength, slotSize(m.Status.Args)), 0)
			images := m.Capabilities.Vision || slices.Contains(m.Architecture.Inputs, "image")
			entries = append(entries, listedModel{
				Entry: catalog.Entry{ID: m.ID, ContextWindow: window, Images: images}, created: m.Created, routed: len(m.Status.Args) > 0,
			})
		}
	}
	// Ollama, LM Studio and llama.cpp each have their own API for the context size that a model runs with, which is
	// mostly far below its maximum. The models' owner field identifies the server, whatever the provider is called.
	switch preset := s.target.Preset; {
	case preset == "llamacpp" || owners["llamacpp"]:
		s.isOllama = false
		s.llamaCpp(ctx, entries)
	case preset == "lmstudio" || owners["organization_owner"]:
		s.lmStudio(ctx, entries)
	case s.isOllama || owners["library"]:
		entries, s.isOllama = s.ollama(ctx, entries), true
	}
	// The first is the default.
	slices.SortStableFunc(entries, func(a, b listedModel) int {
		switch {
		case a.noTools == b.noTools:
			return 0
		case a.noTools:
			return 1
		}
		return -1
	})
	return entries, nil
}

// getNative asks the server's own API. Without an answer, the list is just less exact.
func getNative[T any](ctx context.Context, s *server, path string, query url.Values, body wire.Body, out *T) {
	_ = wire.Fetch(ctx, s.client, s.target, s.target.RootURL(path, query), s.target.Bearer(), body, out)
}

func (s *server) lmStudio(ctx context.Context, entries []listedModel) {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			Type   string `json:"type"`
			Loaded int    `json:"loaded_context_length"`
			Max    int    `json:"max_context_length"`
		} `json:"data"`
	}
	getNative(ctx, s, "/api/v0/models", nil, nil, &list)
	for _, m := range list.Data {
		if i := slices.IndexFunc(entries, func(e listedModel) bool { return e.ID == m.ID }); i >= 0 {
			entries[i].ContextWindow, entries[i].Images = max(cmp.Or(m.Loaded, min(m.Max, localWindow)), 0), m.Type == "vlm"
		}
	}
}
