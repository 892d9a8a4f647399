package provider

import (
	"bulkhead/engine/internal/model/anthropic"
	"bulkhead/engine/internal/model/gemini"
	"bulkhead/engine/internal/model/openaichat"
	"bulkhead/engine/internal/model/openairesponses"
	"bulkhead/engine/internal/model/wire"
)

//go:generate go run generate.go

// The wire APIs that presets and quirks refer to.
const (
	apiChat      = "openai-chat"
	apiResponses = "openai-responses"
	apiAnthropic = "anthropic"
	apiGemini    = "gemini"
)

// api is a wire API: its name in settings, and its adapter.
type api struct {
	name    string
	dialect func(*wire.Target) wire.Dialect
}

// apis is the one list of wire APIs. After a change, run go generate, which copies the names for package config.
func apis() []api {
	return []api{
		{apiAnthropic, anthropic.New},
		{apiChat, openaichat.New},
		{apiResponses, openairesponses.New},
		{apiGemini, gemini.New},
	}
}

// APIs returns the names of the wire APIs.
func APIs() (names []string) {
	for _, a := range apis() {
		names = append(names, a.name)
	}
	return names
}

// dialectOf returns the adapter of an API, or nil.
func dialectOf(name string) func(*wire.Target) wire.Dialect {
	for _, a := range apis() {
		if a.name == name {
			return a.dialect
		}
	}
	return nil
}
