package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/catalog"
	"bulkhead/engine/internal/model/wire"
)

// ollama returns the entries that can chat, with their windows and abilities.
func (s *server) ollama(ctx context.Context, entries []catalog.Entry) []catalog.Entry {
	loaded := s.loaded(ctx)
	var usable []catalog.Entry
	for _, e := range entries {
		var show struct {
			Parameters   string         `json:"parameters"`
			Capabilities []string       `json:"capabilities"`
			Info         map[string]int `json:"model_info"`
		}
		native(ctx, s, "/api/show", nil, naming(e.ID), &show)
		set, trained := 0, 0
		if fields := strings.Fields(show.Parameters); slices.Contains(fields[:max(len(fields)-1, 0)], "num_ctx") {
			set, _ = strconv.Atoi(fields[slices.Index(fields, "num_ctx")+1])
		}
		for key, n := range show.Info {
			if strings.HasSuffix(key, ".context_length") {
				trained = max(trained, n)
			}
		}
		window := cmp.Or(set, localWindow)
		if trained > 0 && (trained < window || inCloud(e.ID)) {
			window = trained
		}
		e.ContextWindow = max(cmp.Or(loaded[strings.ToLower(e.ID)], window), 0)
		e.Images, e.Reasons = slices.Contains(show.Capabilities, "vision"), slices.Contains(show.Capabilities, "thinking")
		if len(show.Capabilities) == 0 || slices.Contains(show.Capabilities, "completion") {
			usable = append(usable, e)
		}
	}
	return usable
}

// loaded returns the context size of each model that is in memory, by each of its names in lower case.
func (s *server) loaded(ctx context.Context) map[string]int {
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	native(ctx, s, "/api/ps", nil, nil, &running)
	sizes := map[string]int{}
	for _, m := range running.Models {
		name := strings.ToLower(m.Name)
		sizes[name], sizes[strings.TrimSuffix(name, ":latest")] = m.Context, m.Context
	}
	return sizes
}

// inCloud reports whether Ollama only passes a model's requests on. Such a model is never loaded, and has its whole
// window.
func inCloud(name string) bool {
	return strings.HasSuffix(name, ":cloud") || strings.HasSuffix(name, "-cloud")
}

func naming(name string) wire.Body { return wire.Body{wire.Encode(map[string]string{"model": name})} }

// untruncated keeps from Ollama a request that is too long for it, whose oldest messages it would drop without a word.
// Ollama chooses a context size only as it loads a model, and on most machines that is 4,096 tokens.
type untruncated struct {
	model.Conversation
	server *server
}

func (c untruncated) Step(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	window := c.window(ctx)
	fixed, need := tokens(req)
	if window <= 0 || need <= window {
		return c.Conversation.Step(ctx, req, emit)
	}
	kind := model.Overflow
	if fixed > window {
		// No compaction could help.
		kind = model.Permanent
	}
	return model.Reply{Message: model.Message{Role: model.Assistant}}, &model.Error{Kind: kind, Message: fmt.Sprintf(
		"Ollama runs %s with a context of %d tokens, and the conversation needs about %d. Give it %d or more: in the "+
			"settings of its app, or by starting it with OLLAMA_CONTEXT_LENGTH.", c.server.target.Model, window, need, max(2*window, localWindow))}
}

// window loads the model, as the request itself would, and returns its context size. It is zero if Ollama does not say.
func (c untruncated) window(ctx context.Context) int {
	t := c.server.target
	ctx, cancel := context.WithTimeout(ctx, t.Stall)
	defer cancel()
	name := strings.ToLower(t.Model)
	if size, ok := c.server.loaded(ctx)[name]; ok {
		return size
	}
	native(ctx, c.server, "/api/generate", nil, naming(t.Model), new(struct{}))
	return c.server.loaded(ctx)[name]
}

// tokens estimates a request without its messages, and with them.
func tokens(req model.Request) (fixed, all int) {
	head := []model.Part{model.Text(req.System)}
	for _, t := range req.Tools {
		head = append(head, model.Text(t.Description+string(t.Schema)))
	}
	fixed = model.Tokens(head)
	all = fixed
	for _, m := range req.Messages {
		all += model.Tokens(m.Parts)
	}
	return fixed, all
}
