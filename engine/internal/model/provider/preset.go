package provider

import (
	"net/url"
	"strings"
)

// preset is a provider that needs no settings.
type preset struct {
	id, name, api, baseURL string
	// keyVars hold the key, and urlVar another address.
	keyVars []string
	urlVar  string
	// model is the default of a provider that the catalog lacks.
	model string
	// local is for a server on the user's machine, which needs no key and is contacted only once it is named.
	local bool
}

// presets lists the built-in providers. When several have a key, the first is the default.
func presets() []preset {
	keys := func(names ...string) []string { return names }
	return []preset{
		{id: "anthropic", name: "Anthropic", api: apiAnthropic, baseURL: "https://api.anthropic.com", keyVars: keys("ANTHROPIC_API_KEY"), urlVar: "ANTHROPIC_BASE_URL"},
		{id: "openai", name: "OpenAI", api: apiResponses, baseURL: "https://api.openai.com/v1", keyVars: keys("OPENAI_API_KEY"), urlVar: "OPENAI_BASE_URL"},
		{id: "gemini", name: "Google Gemini", api: apiGemini, baseURL: "https://generativelanguage.googleapis.com", keyVars: keys("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"), urlVar: "GOOGLE_GEMINI_BASE_URL"},
		{id: "openrouter", name: "OpenRouter", api: apiChat, baseURL: "https://openrouter.ai/api/v1", keyVars: keys("OPENROUTER_API_KEY")},
		{id: "azure", name: "Azure OpenAI", api: apiResponses, keyVars: keys("AZURE_OPENAI_API_KEY"), urlVar: "AZURE_OPENAI_ENDPOINT"},
		{id: "xai", name: "xAI", api: apiChat, baseURL: "https://api.x.ai/v1", keyVars: keys("XAI_API_KEY")},
		{id: "deepseek", name: "DeepSeek", api: apiChat, baseURL: "https://api.deepseek.com/v1", keyVars: keys("DEEPSEEK_API_KEY")},
		{id: "mistral", name: "Mistral", api: apiChat, baseURL: "https://api.mistral.ai/v1", keyVars: keys("MISTRAL_API_KEY"), model: "mistral-medium-latest"},
		{id: "groq", name: "Groq", api: apiChat, baseURL: "https://api.groq.com/openai/v1", keyVars: keys("GROQ_API_KEY")},
		{id: "ollama", name: "Ollama", api: apiChat, baseURL: "http://127.0.0.1:11434/v1", urlVar: "OLLAMA_HOST", local: true},
		{id: "lmstudio", name: "LM Studio", api: apiChat, baseURL: "http://127.0.0.1:1234/v1", local: true},
		{id: "llamacpp", name: "llama.cpp", api: apiChat, baseURL: "http://127.0.0.1:8080/v1", local: true},
	}
}

// KeyVars returns the variables from which built-in providers take their keys.
func KeyVars() []string {
	var names []string
	for _, p := range presets() {
		names = append(names, p.keyVars...)
	}
	return names
}

// complete returns the API's base URL for an address in the form that the provider's own tools take, such as OLLAMA_HOST.
func (p *preset) complete(address, api string) string {
	bare := !strings.Contains(address, "://")
	if bare && p.local {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	switch path := strings.Trim(u.Path, "/"); {
	case p.id == "azure" && (path == "" || path == "openai" || path == "openai/responses" ||
		api == apiResponses && strings.HasPrefix(path, "openai/deployments/")):
		// Azure's portal shows the whole URL of a call to an older, dated API.
		query := u.Query()
		query.Del("api-version")
		u.Path, u.RawQuery = "/openai/v1", query.Encode()
	case path != "":
		return address
	case p.local:
		// OLLAMA_HOST is also where the server listens, so it may be just a port, or every interface.
		if u.Hostname() == "" || u.Hostname() == "0.0.0.0" {
			u.Host = "127.0.0.1" + strings.TrimPrefix(u.Host, "0.0.0.0")
		}
		if usual, err := url.Parse(p.baseURL); err == nil && bare && u.Port() == "" {
			u.Host += ":" + usual.Port()
		}
		u.Path = "/v1"
	}
	return u.String()
}
