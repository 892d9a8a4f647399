package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/ollama"
	"bulkhead/engine/internal/model/wire"
)

// ollamaDefault is the context size that Ollama chooses on most machines. Tools and instructions fill half of it.
const ollamaDefault = 4096

// description is Ollama's description of a model.
type description struct {
	// set is the context size in its Modelfile, and trained the most that it can take.
	set, trained int
	capabilities []string
}

// ollama returns the models that can chat, with their windows and abilities.
func (s *server) ollama(ctx context.Context, models []listedModel) []listedModel {
	loaded := s.loaded(ctx)
	if i := slices.IndexFunc(models, func(m listedModel) bool { return sameAtOllama(m.ID, s.wanted) }); i >= 0 {
		s.show(ctx, &models[i])
	}
	var usable []listedModel
	for _, m := range models {
		s.show(ctx, &m)
		about := cmp.Or(m.description, &description{})
		window := cmp.Or(loaded[ollamaName(m.ID)], about.set)
		if window <= 0 || window <= ollamaDefault && s.api == apiChat {
			window = localWindow
		}
		if about.trained > 0 && (about.trained < window || inCloud(m.ID)) {
			window = about.trained
		}
		can := func(what string) bool { return slices.Contains(about.capabilities, what) }
		m.ContextWindow, m.Images, m.Reasons = window, can("vision"), can("thinking")
		m.textOnly, m.noTools = true, can("completion") && !can("tools")
		if len(about.capabilities) == 0 || can("completion") {
			usable = append(usable, m)
		}
	}
	return usable
}

// show sets m.shown if it can. Ollama reads the model's file to answer, so it is asked only about a new model.
func (s *server) show(ctx context.Context, m *listedModel) {
	if old := s.before.find(m.ID); m.description == nil && old.created == m.created {
		m.description = old.description
	}
	if m.description != nil {
		return
	}
	var answer struct {
		Parameters   string         `json:"parameters"`
		Capabilities []string       `json:"capabilities"`
		Info         map[string]int `json:"model_info"`
	}
	getNative(ctx, s, "/api/show", nil, naming(m.ID), &answer)
	if len(answer.Info)+len(answer.Capabilities) == 0 {
		return
	}
	m.description = &description{capabilities: answer.Capabilities}
	fields := strings.Fields(answer.Parameters)
	if i := slices.Index(fields, "num_ctx"); i >= 0 && i+1 < len(fields) {
		m.description.set, _ = strconv.Atoi(fields[i+1])
	}
	for key, n := range answer.Info {
		if strings.HasSuffix(key, ".context_length") {
			m.description.trained = max(m.description.trained, n)
		}
	}
}

// loaded returns the context size of each model that is in memory, by its ollamaName. It is nil if Ollama does
// not answer.
func (s *server) loaded(ctx context.Context) map[string]int {
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	getNative(ctx, s, "/api/ps", nil, nil, &running)
	if running.Models == nil {
		return nil
	}
	sizes := map[string]int{}
	for _, m := range running.Models {
		sizes[ollamaName(m.Name)] = m.Context
	}
	return sizes
}

func ollamaName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ":latest") }

func sameAtOllama(a, b string) bool { return ollamaName(a) == ollamaName(b) }

// inCloud reports whether Ollama only passes a model's requests on. Such a model is never loaded, and has its whole
// window.
func inCloud(name string) bool {
	return strings.HasSuffix(name, ":cloud") || strings.HasSuffix(name, "-cloud")
}

func naming(name string) wire.Body { return wire.Body{wire.Encode(map[string]string{"model": name})} }

// ollamaConversation gives a model at Ollama a context that an agent can work in, and sends no request that is too long for it.
type ollamaConversation struct {
	server *server
	// compatible is the conversation in the provider's API. If that is openai-chat and Ollama's own API answers, own and
	// dialect are used instead.
	compatible, own model.Conversation
	dialect         *ollama.Dialect
	// window is the context size from settings, or zero.
	window int
}

func newOllamaConversation(m *Model, compatible model.Conversation) *ollamaConversation {
	c := &ollamaConversation{server: &server{client: m.client, target: m.target}, compatible: compatible}
	if m.api == apiChat {
		c.dialect, c.window = ollama.New(m.target), m.window
		c.own = m.client.Converse(m.target, c.dialect)
	}
	return c
}

func (c *ollamaConversation) Step(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	t, conversation := c.server.target, c.compatible
	window, answers := c.size(ctx)
	advice := "in the settings of its app, or by starting it with OLLAMA_CONTEXT_LENGTH"
	if c.own != nil && answers {
		if c.window > 0 || window <= ollamaDefault {
			window = t.Info.ContextWindow
		}
		conversation, c.dialect.Context, advice = c.own, window, "with the model's contextWindow in settings"
	}
	// Older versions drop what does not fit even when told not to.
	fixed, need := tokens(req)
	if window <= 0 || need <= window {
		return conversation.Step(ctx, req, emit)
	}
	kind := model.Overflow
	if fixed > window {
		// No compaction could help.
		kind = model.Permanent
	}
	return model.Reply{Message: model.Message{Role: model.Assistant}}, &model.Error{Kind: kind, Message: fmt.Sprintf(
		"Ollama runs %s with a context of %d tokens, and the conversation needs about %d. Give it %d or more: %s.",
		t.Model, window, need, max(2*window, localWindow), advice)}
}

// size returns the context size that the model runs with, or zero if Ollama does not say, and whether its own API
// answers. Ollama tells the size that it was set up with only once it has loaded a model.
func (c *ollamaConversation) size(ctx context.Context) (size int, answers bool) {
	t := c.server.target
	ctx, cancel := context.WithTimeout(ctx, t.Stall)
	defer cancel()
	loaded := c.server.loaded(ctx)
	if size, ok := loaded[ollamaName(t.Model)]; ok || loaded == nil || c.window > 0 {
		return size, loaded != nil
	}
	getNative(ctx, c.server, "/api/generate", nil, naming(t.Model), new(struct{}))
	return c.server.loaded(ctx)[ollamaName(t.Model)], true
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
