package wire

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"bulkhead/engine/internal/model"
)

// Target is one model at one endpoint.
type Target struct {
	// Provider is the provider's name in settings, and Preset the same if it is a built-in one.
	Provider, Preset string
	BaseURL, APIKey  string
	// Headers are those that Transport adds. They may hold secrets, so messages mask them.
	Headers map[string]string
	// Transport returns the provider's own transport, given the shared one.
	Transport func(shared http.RoundTripper) http.RoundTripper
	// KeyHelp says where the key came from and how to change it.
	KeyHelp string
	// Model is the provider's name for the model.
	Model string
	Info  model.Info
	// GuessedOutput says that Info.MaxOutput is not known, so a request should name no limit if it can.
	GuessedOutput bool
	// Budgeted says that the model takes its effort as a number of tokens, not as a level.
	Budgeted bool
	// OneCall says that the model's chat template has room for only one call in a message.
	OneCall bool
	// TextResults says that the server drops or refuses media in a result, whatever the API allows.
	TextResults bool
	// Session lets a provider send related requests to the same cache.
	Session string
	// Stall is how long the provider may stay silent.
	Stall time.Duration
}

// URL returns the base URL with path added, keeping any query that the base has. A base that already ends with the
// path, or with its version, is a common slip and is not doubled.
func (t *Target) URL(path string, query url.Values) string {
	u, err := url.Parse(t.BaseURL)
	if err != nil {
		return t.BaseURL
	}
	base := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path)
	if strings.HasPrefix(path, "/v1/") {
		base = strings.TrimSuffix(base, "/v1")
	}
	u.Path, u.RawPath = base+path, ""
	if len(query) > 0 {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query.Encode(), "&")
	}
	return u.String()
}

// RootURL is URL for a local server's own API, which lies beside /v1.
func (t *Target) RootURL(path string, query url.Values) string {
	root := Target{BaseURL: t.BaseURL}
	if u, err := url.Parse(t.BaseURL); err == nil {
		u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
		root.BaseURL = u.String()
	}
	return root.URL(path, query)
}

// Bearer returns the header that carries the key to OpenAI's APIs and the servers that copy them.
func (t *Target) Bearer() http.Header {
	header := http.Header{}
	switch {
	case t.APIKey == "":
	case t.Preset == "azure":
		header.Set("Api-Key", t.APIKey)
	default:
		header.Set("Authorization", "Bearer "+t.APIKey)
	}
	return header
}

// Local reports whether the endpoint is on this machine or its network.
func (t *Target) Local() bool {
	u, err := url.Parse(t.BaseURL)
	if err != nil {
		return false
	}
	host := u.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || host == "host.docker.internal"
}

// PublicURL returns a URL without credentials or a query.
func PublicURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host + u.Path
}
