package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

const (
	optionMode   = "mode"
	optionModel  = "model"
	optionEffort = "effort"
	// defaultEffort stands for the engine's empty effort, since an option must have a value.
	defaultEffort = "default"
)

// configOption is a picker. The SDK's type encodes its whole list of models several times over.
type configOption struct {
	Type     string   `json:"type"`
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Category string   `json:"category"`
	Current  string   `json:"currentValue"`
	Choices  []choice `json:"options"`
}

type choice struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

func (a *agent) optionsOf(ctx context.Context, s *engine.Session) attachResult {
	model, _ := s.Model(ctx) // A session without one can still be read, and be given one.
	return pickers(s.Config(), model, a.engine.Models(ctx, s.Info().Cwd))
}

func pickers(config engine.Config, model engine.Model, models []engine.Model) attachResult {
	modes := engine.Modes()
	mode := configOption{"select", optionMode, "Mode", "mode", cmp.Or(config.Mode, modes[0].ID), nil}
	result := attachResult{Modes: sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(mode.Current)}}
	for _, m := range modes {
		mode.Choices = append(mode.Choices, choice{m.ID, m.Name, m.Description})
		result.Modes.AvailableModes = append(result.Modes.AvailableModes,
			sdk.SessionMode{Id: sdk.SessionModeId(m.ID), Name: m.Name, Description: &m.Description})
	}
	result.ConfigOptions = []configOption{mode}
	if model.ID = cmp.Or(model.ID, config.Model); model.ID != "" {
		result.ConfigOptions = append(result.ConfigOptions, modelPicker(model, models))
	}
	if len(model.Efforts) > 0 {
		result.ConfigOptions = append(result.ConfigOptions, effortPicker(config.Effort, model.Efforts))
	}
	return result
}

// picked returns the current value of each picker.
func (r attachResult) picked() map[string]string {
	values := map[string]string{}
	for _, picker := range r.ConfigOptions {
		values[picker.ID] = picker.Current
	}
	return values
}

func modelPicker(current engine.Model, models []engine.Model) configOption {
	if !slices.ContainsFunc(models, func(m engine.Model) bool { return m.ID == current.ID }) {
		models = append([]engine.Model{current}, models...)
	}
	picker := configOption{"select", optionModel, "Model", "model", current.ID, make([]choice, len(models))}
	for i, m := range models {
		about := m.ID
		if m.ContextWindow >= 1000 {
			about += fmt.Sprintf(", %dk tokens", m.ContextWindow/1000)
		}
		if m.InputPrice > 0 {
			about += fmt.Sprintf(", $%.4g in and $%.4g out per million", m.InputPrice, m.OutputPrice)
		}
		picker.Choices[i] = choice{m.ID, cmp.Or(m.Name, m.ID), about}
	}
	return picker
}

func effortPicker(current string, levels []string) configOption {
	picker := configOption{"select", optionEffort, "Effort", "thought_level", defaultEffort, []choice{{Value: defaultEffort, Name: "Default"}}}
	for _, level := range levels {
		if level == "" || level == defaultEffort {
			continue
		}
		picker.Choices = append(picker.Choices, choice{Value: level, Name: strings.ToUpper(level[:1]) + level[1:]})
		if level == current {
			picker.Current = level
		}
	}
	return picker
}

// optionValue is a choice in a picker.
type optionValue struct {
	ConfigID string          `json:"configId"`
	Value    json.RawMessage `json:"value"`
}

func (o optionValue) patch() (engine.ConfigPatch, error) {
	value := unquote(o.Value)
	switch {
	case o.ConfigID != optionMode && o.ConfigID != optionModel && o.ConfigID != optionEffort:
		return engine.ConfigPatch{}, invalid("There is no option %.100q. The options are mode, model and effort.", o.ConfigID)
	case value == "":
		return engine.ConfigPatch{}, invalid("The value of %s must be one of its choices, as a string.", o.ConfigID)
	case o.ConfigID == optionMode:
		return engine.ConfigPatch{Mode: &value}, nil
	case o.ConfigID == optionModel:
		return engine.ConfigPatch{Model: &value}, nil
	case value == defaultEffort:
		return engine.ConfigPatch{Effort: new("")}, nil
	}
	return engine.ConfigPatch{Effort: &value}, nil
}

func checkInitialOptions(options []optionValue) error {
	seen := map[string]bool{}
	for _, o := range options {
		if o.ConfigID == "" || o.Value == nil || seen[o.ConfigID] {
			return invalid(`Each entry of "configOptions" needs a "value", and a "configId" that no other has.`)
		}
		seen[o.ConfigID] = true
	}
	return nil
}

func (a *agent) choose(r *request, o optionValue) (*engine.Session, error) {
	s, err := a.session(r)
	if err != nil {
		return nil, err
	}
	patch, err := o.patch()
	if err != nil {
		return nil, err
	}
	return s, s.Configure(r.ctx, patch)
}

// optionList is the result of session/set_config_option and, with a Kind, the update that says the same.
type optionList struct {
	Kind          string         `json:"sessionUpdate,omitempty"`
	ConfigOptions []configOption `json:"configOptions"`
}

func (a *agent) setOption(r *request, o optionValue) (any, error) {
	s, err := a.choose(r, o)
	if err != nil {
		return nil, err
	}
	return optionList{ConfigOptions: a.optionsOf(r.ctx, s).ConfigOptions}, nil
}

func (a *agent) setMode(r *request, p struct{ ModeID json.RawMessage }) (any, error) {
	_, err := a.choose(r, optionValue{optionMode, p.ModeID})
	return empty{}, err
}

// sessionOptions opens and changes nothing.
func (a *agent) sessionOptions(r *request, p attachParams) (any, error) {
	if err := checkFolders(p.Cwd, p.AdditionalDirs); err != nil {
		return nil, err
	}
	var config engine.Config
	if r.session != "" {
		var err error
		if config, err = a.engine.Config(r.ctx, r.session); err != nil {
			return nil, err
		}
	}
	r.stepAside()
	models := a.engine.Models(r.ctx, p.Cwd)
	var model engine.Model
	if i := slices.IndexFunc(models, func(m engine.Model) bool { return m.ID == config.Model }); i >= 0 {
		model = models[i]
	} else if config.Model == "" {
		var err error
		if model, err = a.engine.DefaultModel(r.ctx, p.Cwd); err != nil && r.session == "" {
			return nil, err
		}
	}
	return pickers(config, model, models), nil
}
