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
	// A local server's answers change as models are loaded.
	localFresh  = 10 * time.Second
	hostedFresh = time.Hour
	failedFresh = 10 * time.Second
)

// listing is what a provider said of its models. It is not changed once stored.
type listing struct {
	// of identifies the address and key that were asked.
	of     string
	until  time.Time
	models []catalog.Entry
	// ollama says that the server is an Ollama, whatever the provider is called.
	ollama bool
	err    error
}

// list returns a provider's own list of models, from the cache while that is fresh.
func (r *Registry) list(ctx context.Context, e *endpoint) *listing {
	if e.API != apiChat && e.API != apiResponses {
		return &listing{}
	}
	t := e.target()
	l := &listing{of: wire.Digest(fmt.Sprint(t.BaseURL, t.APIKey, t.Headers), 26)}
	r.mu.Lock()
	old := r.listings[e.id]
	r.mu.Unlock()
	if old != nil && old.of != l.of {
		old = nil
	}
	if old != nil && time.Now().Before(old.until) {
		return old
	}
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	s := &server{client: r.client, target: t}
	l.models, l.err = s.models(limited)
	l.ollama, l.err = s.isOllama, cmp.Or(l.err, limited.Err())
	fresh := hostedFresh
	if t.Local() {
		fresh = localFresh
	}
	if l.err != nil {
		r.log.Info("could not list models", zap.String("provider", e.id), zap.Error(t.Explain(l.err)))
		if fresh = failedFresh; old != nil && len(old.models) > 0 {
			// A busy server's models have not changed, and a guess at their windows could start a compaction.
			l.models, l.ollama = old.models, old.ollama
		}
	}
	if l.until = time.Now().Add(fresh); ctx.Err() == nil {
		r.mu.Lock()
		r.listings[e.id] = l
		r.mu.Unlock()
	}
	return l
}

// server asks an OpenAI-compatible server about its models.
type server struct {
	client   *wire.Client
	target   *wire.Target
	isOllama bool
}

func (s *server) models(ctx context.Context) ([]catalog.Entry, error) {
	var list struct {
		Data []struct {
			ID               string `json:"id"`
			OwnedBy          string `json:"owned_by"`
			ContextLength    int    `json:"context_length"`
			ContextWindow    int    `json:"context_window"`
			MaxContextLength int    `json:"max_context_length"`
			MaxModelLen      int    `json:"max_model_len"`
			Meta             struct {
				Context int `json:"n_ctx"`
			} `json:"meta"`
			Capabilities struct {
				Vision bool  `json:"vision"`
				Tools  *bool `json:"function_calling"`
			} `json:"capabilities"`
		} `json:"data"`
	}
	if err := wire.Fetch(ctx, s.client, s.target, s.target.URL("/models", nil), s.target.Bearer(), nil, &list); err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	owners := map[string]bool{}
	for _, m := range list.Data {
		owners[m.OwnedBy] = true
		if m.ID != "" && !strings.Contains(strings.ToLower(m.ID), "embed") && or(m.Capabilities.Tools, true) {
			window := max(cmp.Or(m.Meta.Context, m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContextLength), 0)
			entries = append(entries, catalog.Entry{ID: m.ID, ContextWindow: window, Images: m.Capabilities.Vision})
		}
	}
	// These three tell the context size that a model runs with, which is mostly far below its maximum, in an API of their
	// own. The owner gives them away under any provider name.
	switch preset := s.target.Preset; {
	case preset == "llamacpp" || owners["llamacpp"]:
		s.llamaCpp(ctx, entries)
	case preset == "lmstudio" || owners["organization_owner"]:
		s.lmStudio(ctx, entries)
	case preset == "ollama" || owners["library"]:
		entries, s.isOllama = s.ollama(ctx, entries), true
	}
	return entries, nil
}

// native asks the server's own API, which lies beside /v1. Without an answer, the list is just less exact.
func native[T any](ctx context.Context, s *server, path string, query url.Values, body wire.Body, out *T) {
	root := *s.target
	root.BaseURL = strings.TrimSuffix(strings.TrimRight(root.BaseURL, "/"), "/v1")
	_ = wire.Fetch(ctx, s.client, &root, root.URL(path, query), root.Bearer(), body, out)
}

func (s *server) llamaCpp(ctx context.Context, entries []catalog.Entry) {
	for i := range entries {
		var props struct {
			Settings struct {
				Context int `json:"n_ctx"`
			} `json:"default_generation_settings"`
			Modalities struct {
				Vision bool `json:"vision"`
			} `json:"modalities"`
		}
		// A server with several models would load the one that it is asked about.
		native(ctx, s, "/props", url.Values{"model": {entries[i].ID}, "autoload": {"false"}}, nil, &props)
		entries[i].ContextWindow, entries[i].Images = cmp.Or(max(props.Settings.Context, 0), entries[i].ContextWindow), props.Modalities.Vision
	}
}

func (s *server) lmStudio(ctx context.Context, entries []catalog.Entry) {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			Type   string `json:"type"`
			Loaded int    `json:"loaded_context_length"`
			Max    int    `json:"max_context_length"`
		} `json:"data"`
	}
	native(ctx, s, "/api/v0/models", nil, nil, &list)
	for _, m := range list.Data {
		if i := slices.IndexFunc(entries, func(e catalog.Entry) bool { return e.ID == m.ID }); i >= 0 {
			entries[i].ContextWindow, entries[i].Images = max(cmp.Or(m.Loaded, min(m.Max, localWindow)), 0), m.Type == "vlm"
		}
	}
}
