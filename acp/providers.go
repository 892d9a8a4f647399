package acp

import (
	"cmp"
	"net/url"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	"bulkhead/engine"
)

// protocol returns ACP's name for one of our APIs. It has none for Gemini, and keeps names with an underscore for
// such cases.
func protocol(api string) sdk.UnstableLlmProtocol {
	switch api {
	case "anthropic":
		return "anthropic"
	case "gemini":
		return "_gemini"
	}
	return "openai"
}

func providerName(p engine.Provider) string { return cmp.Or(p.Name, p.ID) }

func (a *agent) listProviders(*rpc.Request) (any, error) {
	list := sdk.UnstableListProvidersResponse{Providers: []sdk.UnstableProviderInfo{}}
	for _, p := range a.engine.Providers() {
		info := sdk.UnstableProviderInfo{
			ProviderId: sdk.UnstableProviderId(p.ID),
			Supported:  []sdk.UnstableLlmProtocol{"anthropic", "openai", "_gemini"},
		}
		if !p.Disabled {
			info.Current = &sdk.UnstableProviderCurrentConfig{ApiType: protocol(p.API), BaseUrl: p.BaseURL}
		}
		list.Providers = append(list.Providers, info)
	}
	return list, nil
}

func (a *agent) provider(id sdk.UnstableProviderId) (engine.Provider, bool) {
	all := a.engine.Providers()
	if i := slices.IndexFunc(all, func(p engine.Provider) bool { return p.ID == string(id) }); i >= 0 {
		return all[i], true
	}
	return engine.Provider{}, false
}

func (a *agent) setProvider(_ *rpc.Request, p sdk.UnstableSetProviderRequest) (any, error) {
	current, known := a.provider(p.ProviderId)
	if !known {
		return nil, invalid("There is no provider %.100q. providers/list names them all.", p.ProviderId)
	}
	// "openai" names two APIs, so a provider that speaks either keeps its own.
	apis := []string{current.API, "openai-chat", "anthropic", "gemini"}
	i := slices.IndexFunc(apis, func(api string) bool { return api != "" && protocol(api) == p.ApiType })
	if i < 0 {
		return nil, invalid(`The apiType %.100q is not supported. Use "anthropic", "openai" or "_gemini".`, p.ApiType)
	}
	if u, err := url.Parse(p.BaseUrl); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, invalid(`"baseUrl" must be an http or https URL.`)
	}
	return sdk.UnstableSetProviderResponse{}, a.engine.SetRoute(current.ID, engine.Route{API: apis[i], BaseURL: p.BaseUrl, Headers: p.Headers})
}

func (a *agent) disableProvider(_ *rpc.Request, p sdk.UnstableDisableProviderRequest) (any, error) {
	if p.ProviderId == "" {
		return nil, invalid(`providers/disable needs a "providerId".`)
	}
	current, known := a.provider(p.ProviderId)
	if !known {
		return sdk.UnstableDisableProviderResponse{}, nil
	}
	return sdk.UnstableDisableProviderResponse{}, a.engine.SetRoute(current.ID, engine.Route{Disabled: true})
}
