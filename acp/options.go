package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

func (a *agent) pickersOf(ctx context.Context, s *engine.Session) v1.Pickers {
	model, _ := s.Model(ctx) // A session without one can still be read, and be given one.
	return v1.NewPickers(s.Config(), model, a.engine.Models(ctx, s.Info().Cwd))
}

// optionPatch turns a choice in a picker into a change of the session.
func optionPatch(id, value string) (engine.ConfigPatch, error) {
	switch {
	case id != v1.OptionMode && id != v1.OptionModel && id != v1.OptionEffort:
		return engine.ConfigPatch{}, invalid("There is no option %.100q. The options are mode, model and effort.", id)
	case value == "":
		return engine.ConfigPatch{}, invalid("The value of %s must be one of its choices, as a string.", id)
	case id == v1.OptionMode:
		return engine.ConfigPatch{Mode: &value}, nil
	case id == v1.OptionModel:
		return engine.ConfigPatch{Model: &value}, nil
	case value == v1.DefaultEffort:
		return engine.ConfigPatch{Effort: new("")}, nil
	}
	return engine.ConfigPatch{Effort: &value}, nil
}

func (a *agent) choose(r *rpc.Request, id, value string) (*engine.Session, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	patch, err := optionPatch(id, value)
	if err != nil {
		return nil, err
	}
	return s, s.Configure(r.Context(), patch)
}

// setOption takes only the request's variant for pickers, since we offer no boolean option.
func (a *agent) setOption(r *rpc.Request, p sdk.SetSessionConfigOptionValueId) (any, error) {
	s, err := a.choose(r, string(p.ConfigId), string(p.Value))
	if err != nil {
		return nil, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: a.pickersOf(r.Context(), s).Options}, nil
}

func (a *agent) setMode(r *rpc.Request, p sdk.SetSessionModeRequest) (any, error) {
	_, err := a.choose(r, v1.OptionMode, string(p.ModeId))
	return sdk.SetSessionModeResponse{}, err
}

// sessionOptions opens and changes nothing.
func (a *agent) sessionOptions(r *rpc.Request, p sdk.UnstableSessionOptionsRequest) (any, error) {
	if err := checkFolders(p.Cwd, p.AdditionalDirectories); err != nil {
		return nil, err
	}
	var config engine.Config
	var err error
	if r.Session != "" {
		config, err = a.engine.Config(r.Context(), r.Session)
		if err != nil {
			return nil, err
		}
	}
	r.LeaveQueue()
	models := a.engine.Models(r.Context(), p.Cwd)
	var model engine.Model
	if i := slices.IndexFunc(models, func(m engine.Model) bool { return m.ID == config.Model }); i >= 0 {
		model = models[i]
	} else if config.Model == "" {
		model, err = a.engine.DefaultModel(r.Context(), p.Cwd)
		if err != nil && r.Session == "" {
			return nil, err
		}
	}
	pickers := v1.NewPickers(config, model, models)
	return sdk.UnstableSessionOptionsResponse{Modes: pickers.Modes, ConfigOptions: pickers.Options}, nil
}
