package provider

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/model/catalog"
	"bulkhead/engine/internal/model/wire"
)

// The defaults for a model that neither the settings, the catalog nor its server describe. Local servers get the smaller
// window: if the guess is too large, a hosted server reports an overflow, but a local one may truncate in silence.
const (
	hostedWindow = 128_000
	localWindow  = 32_768
	usualOutput  = 16_384
)

// names returns the models that settings list.
func (e *endpoint) names() []string { return slices.Sorted(maps.Keys(e.Models)) }

// describe returns the target for a model, from settings, the catalog and what the provider has listed.
func (e *endpoint) describe(name string, listed *listing) *wire.Target {
	t := e.target()
	own := listed.find(name)
	entry, set := e.entry(name, own), e.Models[name]
	window := hostedWindow
	if t.Local() {
		window = localWindow
	}
	info := model.Info{
		ID: e.id + "/" + name, Name: cmp.Or(set.Name, entry.Name, name),
		ContextWindow: cmp.Or(set.ContextWindow, entry.ContextWindow, window),
		Images:        or(set.Images, entry.Images),
		Patches:       or(set.Patches, trainedOnPatches(name)),
		Price:         entry.Price,
	}
	info.MaxOutput = cmp.Or(set.MaxOutput, min(entry.MaxOutput, info.ContextWindow/2), min(usualOutput, max(info.ContextWindow/4, 1)))
	// Most servers that copy the chat API take no documents. OpenRouter turns them into text where the model does not.
	info.PDFs = or(set.PDFs, info.Images && !own.textOnly && (e.API != apiChat || e.preset.id == "openrouter"))
	if or(set.Reasoning, entry.Reasons) {
		info.Efforts = entry.Efforts
		if len(info.Efforts) == 0 {
			info.Efforts = []string{"low", "medium", "high"}
		}
	}
	if p := set.Price; p != nil {
		info.Price = model.Price{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
	}
	if own.noTools {
		info.Warning = info.ID + " cannot read or change files, since its chat template has no place for tools. " +
			"Choose a model that takes tools, or give the server another template for this one."
	}
	t.Model, t.Info, t.OneCall, t.TextResults = name, info, own.oneCall, own.textOnly
	t.GuessedOutput = set.MaxOutput == 0 && entry.MaxOutput == 0
	t.Budgeted = len(entry.Efforts) == 0
	return t
}

func (e *endpoint) entry(name string, listed listedModel) catalog.Entry {
	if entry, ok := catalog.Find(e.preset.id, name); ok {
		return entry
	}
	own := listed.Entry
	// A gateway, or a deployment at Azure, mostly keeps the maker's name for a model.
	for _, maker := range []string{"anthropic", "openai", "gemini", "xai", "deepseek"} {
		if entry, ok := catalog.Find(maker, name[strings.LastIndexByte(name, '/')+1:]); ok && !e.preset.local {
			entry.ContextWindow = cmp.Or(own.ContextWindow, entry.ContextWindow)
			return entry
		}
	}
	if e.preset.id != "" && e.API != apiChat && own.ContextWindow == 0 {
		// A model newer than the catalog.
		own.Images = true
	}
	return own
}

// trainedOnPatches is true of GPT-5 and later, and of the Codex models.
func trainedOnPatches(name string) bool {
	_, version, _ := strings.Cut(name, "gpt-")
	return strings.Contains(name, "codex") || version != "" && version[0] >= '5' && version[0] <= '9'
}

func or(set *bool, otherwise bool) bool {
	if set != nil {
		return *set
	}
	return otherwise
}
