package provider

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
)

// llamaCpp adds what llama.cpp says of each model that is loaded.
func (s *server) llamaCpp(ctx context.Context, models []listedModel) {
	for i := range models {
		m := &models[i]
		var props struct {
			Settings struct {
				Context int `json:"n_ctx"`
			} `json:"default_generation_settings"`
			Modalities struct {
				Vision bool `json:"vision"`
			} `json:"modalities"`
			Template struct {
				Tools    *bool `json:"supports_tools"`
				Parallel *bool `json:"supports_parallel_tool_calls"`
			} `json:"chat_template_caps"`
		}
		// A router would load the model that it is asked about.
		getNative(ctx, s, "/props", url.Values{"model": {m.ID}, "autoload": {"false"}}, nil, &props)
		m.ContextWindow, m.Images = cmp.Or(max(props.Settings.Context, 0), m.ContextWindow), m.Images || props.Modalities.Vision
		m.noTools, m.oneCall = !or(props.Template.Tools, true), !or(props.Template.Parallel, true)
		m.textOnly, m.anyName = true, len(models) == 1 && !m.routed
	}
}

// slotSize returns the context of one request from the arguments with which llama.cpp's router will start a model, or
// zero if they do not say.
func slotSize(args []string) int {
	number := func(flag string) (n int) {
		if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
			n, _ = strconv.Atoi(args[i+1])
		}
		return n
	}
	if slices.Contains(args, "--kv-unified") {
		return number("--ctx-size")
	}
	return number("--ctx-size") / max(number("--parallel"), 1)
}
