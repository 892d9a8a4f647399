package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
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
	l.models, l.err = (&server{r.client, t}).models(limited)
	l.err = cmp.Or(l.err, limited.Err())
	fresh := hostedFresh
	if t.Local() {
		fresh = localFresh
	}
	if l.err != nil {
		r.log.Info("could not list models", zap.String("provider", e.id), zap.Error(t.Explain(l.err)))
		if fresh = failedFresh; old != nil && len(old.models) > 0 {
			// A busy server's models have not changed, and a guess at their windows could start a compaction.
			l.models = old.models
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
	client *wire.Client
	target *wire.Target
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
			Capabilities     struct {
				Vision bool  `json:"vision"`
				Tools  *bool `json:"function_calling"`
			} `json:"capabilities"`
		} `json:"data"`
	}
	if err := wire.Fetch(ctx, s.client, s.target, s.target.URL("/models", nil), s.target.Bearer(), nil, &list); err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	owner := ""
	for _, m := range list.Data {
		if m.ID != "" && !strings.Contains(strings.ToLower(m.ID), "embed") && or(m.Capabilities.Tools, true) {
			window := max(cmp.Or(m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContextLength), 0)
			entries, owner = append(entries, catalog.Entry{ID: m.ID, ContextWindow: window, Images: m.Capabilities.Vision}), m.OwnedBy
		}
	}
	// These three tell the context size that a model runs with, which is mostly far below its maximum, in an API of their
	// own. The owner gives them away under any provider name.
	switch preset := s.target.Preset; {
	case preset == "llamacpp" || owner == "llamacpp":
		s.llamaCpp(ctx, entries)
	case preset == "lmstudio" || owner == "organization_owner":
		s.lmStudio(ctx, entries)
	case preset == "ollama" || owner == "library":
		entries = s.ollama(ctx, entries)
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
		entries[i].ContextWindow, entries[i].Images = max(props.Settings.Context, 0), props.Modalities.Vision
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

func (s *server) ollama(ctx context.Context, entries []catalog.Entry) []catalog.Entry {
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	native(ctx, s, "/api/ps", nil, nil, &running)
	loaded := map[string]int{}
	for _, m := range running.Models {
		loaded[m.Name] = m.Context
	}
	var usable []catalog.Entry
	for _, e := range entries {
		var show struct {
			Parameters   string         `json:"parameters"`
			Capabilities []string       `json:"capabilities"`
			Info         map[string]int `json:"model_info"`
		}
		native(ctx, s, "/api/show", nil, wire.Body{wire.Encode(map[string]string{"model": e.ID})}, &show)
		set, trained := 0, 0
		if fields := strings.Fields(show.Parameters); slices.Contains(fields[:max(len(fields)-1, 0)], "num_ctx") {
			set, _ = strconv.Atoi(fields[slices.Index(fields, "num_ctx")+1])
		}
		for key, n := range show.Info {
			if strings.HasSuffix(key, ".context_length") {
				trained = max(trained, n)
			}
		}
		e.ContextWindow = max(cmp.Or(loaded[e.ID], set, min(trained, localWindow)), 0)
		e.Images, e.Reasons = slices.Contains(show.Capabilities, "vision"), slices.Contains(show.Capabilities, "thinking")
		if len(show.Capabilities) == 0 || slices.Contains(show.Capabilities, "completion") {
			usable = append(usable, e)
		}
	}
	return usable
}
