package acp

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	"bulkhead/engine"
	"bulkhead/internal/config"
)

// protocol returns ACP's name for one of our APIs. For those that ACP has no name for, it keeps names with an underscore.
func protocol(api string) sdk.UnstableLlmProtocol {
	switch {
	case api == "anthropic":
		return "anthropic"
	case strings.HasPrefix(api, "openai-"):
		return "openai"
	}
	return sdk.UnstableLlmProtocol("_" + api)
}

func supportedProtocols() (protocols []sdk.UnstableLlmProtocol) {
	for _, api := range config.APIs() {
		if !slices.Contains(protocols, protocol(api)) {
			protocols = append(protocols, protocol(api))
		}
	}
	return protocols
}

func providerName(p engine.Provider) string { return cmp.Or(p.Name, p.ID) }

func (a *agent) listProviders(*rpc.Request) (any, error) {
	list := sdk.UnstableListProvidersResponse{Providers: []sdk.UnstableProviderInfo{}}
	for _, p := range a.engine.Providers() {
		info := sdk.UnstableProviderInfo{
			ProviderId: sdk.UnstableProviderId(p.ID),
			Supported:  supportedProtocols(),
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
	apis := append([]string{current.API}, config.APIs()...)
	i := slices.IndexFunc(apis, func(api string) bool { return api != "" && protocol(api) == p.ApiType })
	if i < 0 {
		return nil, invalid(`The apiType %.100q is not supported. Use one of %q.`, p.ApiType, supportedProtocols())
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
