package engine

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/provider"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/window"
	"bulkhead/internal/config"
)

// Model describes a model that can be used.
type Model struct {
	// ID is "provider/model".
	ID            string `json:"id"`
	Name          string `json:"name"`
	ContextWindow int    `json:"contextWindow"`
	Images        bool   `json:"images,omitempty"`
	// Efforts lists the levels of reasoning that it takes, weakest first.
	Efforts []string `json:"efforts,omitempty"`
	// InputPrice and OutputPrice are in US dollars for a million tokens.
	InputPrice  float64 `json:"inputPrice,omitempty"`
	OutputPrice float64 `json:"outputPrice,omitempty"`
}

// Provider describes a source of models. It holds no secret.
type Provider struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// API is the wire API that it speaks, as settings name it, such as openai-chat.
	API     string `json:"api"`
	BaseURL string `json:"baseURL"`
	// KeyVar is the variable that usually holds its key.
	KeyVar string `json:"keyVar,omitempty"`
	// Source says where its key or address comes from: environment, stored, settings, editor, or nowhere when empty.
	Source   string `json:"source,omitempty"`
	Usable   bool   `json:"usable"`
	Disabled bool   `json:"disabled,omitempty"`
}

// Route sends a provider's requests elsewhere, or disables the provider, for as long as the Engine lives.
type Route struct {
	API, BaseURL string
	Headers      map[string]string
	Disabled     bool
}

func modelOf(info model.Info) Model {
	return Model{
		ID: info.ID, Name: info.Name, ContextWindow: info.ContextWindow, Images: info.Images, Efforts: info.Efforts,
		InputPrice: info.Price.Input, OutputPrice: info.Price.Output,
	}
}

// Models lists the models that a session in dir can use. An empty dir means the user's settings alone.
func (e *Engine) Models(ctx context.Context, dir string) []Model {
	infos := e.providers.Models(ctx, e.settings.Load(dir))
	models := make([]Model, len(infos))
	for i, info := range infos {
		models[i] = modelOf(info)
	}
	return models
}

// DefaultModel returns the model that a new session in dir would use, or ErrNoModel with what to set.
func (e *Engine) DefaultModel(ctx context.Context, dir string) (Model, error) {
	return describeModel(e.openModel(ctx, e.settings.Load(dir), "", ""))
}

// Model returns the model that the session's next turn would use.
func (s *Session) Model(ctx context.Context) (Model, error) {
	s.project.Reload()
	return describeModel(s.openModel(ctx))
}

func describeModel(m *provider.Model, err error) (Model, error) {
	if err != nil {
		return Model{}, err
	}
	return modelOf(m.Info), nil
}

// openModel opens the model that is chosen for the session. Its tools depend on the model, so its view is told.
func (s *Session) openModel(ctx context.Context) (*provider.Model, error) {
	m, err := s.engine.openModel(ctx, s.project.Settings(), s.record.Choices().Config.Model, s.id)
	if err != nil {
		return nil, err
	}
	s.views.SetModel(view.Model{Patches: m.Info.Patches, Small: window.Small(m.Info)})
	return m, nil
}

// openModel opens the model of that id, or the default for none.
func (e *Engine) openModel(ctx context.Context, settings *config.Settings, id, session string) (m *provider.Model, err error) {
	if id == "" {
		id, err = e.providers.Default(ctx, settings)
	}
	if err == nil {
		m, err = e.providers.Open(ctx, settings, id, session)
	}
	if err == nil || ctx.Err() != nil {
		return m, ctx.Err()
	}
	// A model is often missing because the settings that name it were not taken in.
	text := err.Error()
	for _, problem := range settings.Problems {
		text += "\n" + problem.String()
	}
	if settings.Untrusted != nil {
		text += "\nIf this project's settings name the model, run `bulkhead trust` in it first."
	}
	return nil, errs.New(ErrNoModel, "%s", text)
}

// Providers lists the built-in providers and those in the user's settings.
func (e *Engine) Providers() []Provider {
	var list []Provider
	for _, p := range e.providers.Providers(e.settings.Load("")) {
		list = append(list, Provider{
			ID: p.ID, Name: p.Name, API: p.API, BaseURL: p.BaseURL, KeyVar: p.KeyVar, Source: p.Source,
			Usable: p.Usable, Disabled: p.Disabled,
		})
	}
	return list
}

func (e *Engine) checkProvider(id string) error {
	if !slices.ContainsFunc(e.Providers(), func(p Provider) bool { return p.ID == id }) {
		return errs.New(ErrInvalid, `there is no provider %.100q: choose a built-in one, or add it under "providers" in %s`,
			id, e.paths.ConfigFile)
	}
	return nil
}

// SetRoute replaces how one of Providers is reached. Nothing of it is stored.
func (e *Engine) SetRoute(id string, r Route) error {
	if err := e.checkProvider(id); err != nil {
		return err
	}
	if !r.Disabled {
		if !slices.Contains(provider.APIs(), r.API) {
			return errs.New(ErrInvalid, "there is no API %.100q: use one of %s", r.API, strings.Join(provider.APIs(), ", "))
		}
		if u, err := url.Parse(r.BaseURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errs.New(ErrInvalid, "the provider's base URL must start with http:// or https://")
		}
	}
	e.providers.Override(id, config.Provider{API: r.API, BaseURL: r.BaseURL, Headers: r.Headers, Disabled: r.Disabled})
	return nil
}

// SetKey stores the key of one of Providers where only the user can read it. An empty key removes it.
func (e *Engine) SetKey(id, key string) error {
	if key == "" {
		return e.keys.Delete(id)
	}
	if err := e.checkProvider(id); err != nil {
		return err
	}
	return e.keys.Set(id, key)
}
