package v1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

// The ids of the config options.
const (
	OptionMode   = "mode"
	OptionModel  = "model"
	OptionEffort = "effort"
)

// DefaultEffort stands for the engine's empty effort, since an option must have a value.
const DefaultEffort = "default"

// Pickers is a session's choices as an editor shows them. The mode is in both fields, since editors read either.
type Pickers struct {
	Modes   *sdk.SessionModeState
	Options []sdk.SessionConfigOption
}

// NewPickers returns the pickers of a session that uses model, and may choose among models.
func NewPickers(config engine.Config, model engine.Model, models []engine.Model) Pickers {
	modes := engine.Modes()
	current := cmp.Or(config.Mode, modes[0].ID)
	p := Pickers{Modes: &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(current)}}
	var choices []sdk.SessionConfigSelectOption
	for _, m := range modes {
		choices = append(choices, choice(m.ID, m.Name, m.Description))
		p.Modes.AvailableModes = append(p.Modes.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(m.ID), Name: m.Name, Description: &m.Description})
	}
	p.Options = append(p.Options, picker(OptionMode, "Mode", sdk.SessionConfigOptionCategoryMode, current, choices))
	model.ID = cmp.Or(model.ID, config.Model)
	if model.ID != "" {
		p.Options = append(p.Options, modelPicker(model, models))
	}
	if len(model.Efforts) > 0 {
		p.Options = append(p.Options, effortPicker(config.Effort, model.Efforts))
	}
	return p
}

// values returns the current value of each picker, by its id.
func (p Pickers) values() map[sdk.SessionConfigId]sdk.SessionConfigValueId {
	values := map[sdk.SessionConfigId]sdk.SessionConfigValueId{}
	for _, option := range p.Options {
		values[option.Select.Id] = option.Select.CurrentValue
	}
	return values
}

func picker(id sdk.SessionConfigId, name string, category sdk.SessionConfigOptionCategory, current string,
	choices sdk.SessionConfigSelectOptionsUngrouped,
) sdk.SessionConfigOption {
	return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
		Id: id, Name: name, Category: &category,
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &choices},
	}}
}

func choice(value, name, description string) sdk.SessionConfigSelectOption {
	return sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(value), Name: name, Description: Optional(description)}
}

func modelPicker(current engine.Model, models []engine.Model) sdk.SessionConfigOption {
	if !slices.ContainsFunc(models, func(m engine.Model) bool { return m.ID == current.ID }) {
		models = append([]engine.Model{current}, models...)
	}
	choices := make([]sdk.SessionConfigSelectOption, len(models))
	for i, m := range models {
		about := m.ID
		if m.ContextWindow >= 1000 {
			about += fmt.Sprintf(", %dk tokens", m.ContextWindow/1000)
		}
		if m.InputPrice > 0 {
			about += fmt.Sprintf(", $%.4g in and $%.4g out per million", m.InputPrice, m.OutputPrice)
		}
		choices[i] = choice(m.ID, cmp.Or(m.Name, m.ID), about)
	}
	return picker(OptionModel, "Model", sdk.SessionConfigOptionCategoryModel, current.ID, choices)
}

func effortPicker(chosen string, levels []string) sdk.SessionConfigOption {
	current, choices := DefaultEffort, []sdk.SessionConfigSelectOption{choice(DefaultEffort, "Default", "")}
	for _, level := range levels {
		if level == "" || level == DefaultEffort {
			continue
		}
		choices = append(choices, choice(level, strings.ToUpper(level[:1])+level[1:], ""))
		if level == chosen {
			current = level
		}
	}
	return picker(OptionEffort, "Effort", sdk.SessionConfigOptionCategoryThoughtLevel, current, choices)
}
